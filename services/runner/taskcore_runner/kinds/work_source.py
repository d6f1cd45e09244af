"""The work source for a task of an installed kind, such as a shell job or a procedure."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from taskcore.definitions.kinds import installed
from taskcore.execution.kind_context import call_kind
from taskcore.execution.notes import Notes
from taskcore.execution.outcome import UNFIT, Outcome
from taskcore.execution.ports import Store
from taskcore.model.exceptions import Stopped
from taskcore.model.sentences import sentence
from taskcore.model.task import Task
from taskcore.worker.work_source import ClaimedAttempt, RunSource
from taskcore_runner.kinds.context import RunnerContext
from taskcore_runner.kinds.for_each import call_for_each
from taskcore_runner.kinds.resources import WorkerResources

_KIND_MISSING = sentence("runner_lacks_kind", "Its task is now of a kind that this runner lacks.")


class _AnyParameters:
    """A run whose job has started must be claimed even if the definition has changed since."""

    def __init__(self) -> None:
        self.signature = ""
        self.accepted = None
        self.required: list[str] = []

    def read(self, as_json: str) -> Mapping[str, Any]:
        return json.loads(as_json)  # type: ignore[no-any-return]


class KindSource(RunSource):
    """It knows only what claims need. Each attempt reads the rest of the definition."""

    def __init__(
        self,
        resources: WorkerResources,
        name: str,
        priority: int,
        store: Store,
        on_note: Callable[[Notes], None],
    ) -> None:
        task = Task(lambda ctx: None, {"name": name, "priority": priority})
        super().__init__(task, store, _AnyParameters(), on_note)
        self._resources = resources

    async def call(self, attempt: ClaimedAttempt) -> list[Outcome]:
        resources, run = self._resources, attempt.run
        try:
            found = resources.retry_database(lambda: resources.store.find(run.id))
        except Stopped:
            return attempt.not_begun()
        kind = found and installed().kinds.get(found.kind)
        if not found or not kind:
            return attempt.each(UNFIT, _KIND_MISSING)
        # A job that began before its task got `for_each` goes on as a job.
        is_parent = found.is_for_each and (found.job is None or found.job.outcome_recorded)
        on_crash = "retry" if is_parent else found.on_crash
        options = {"timezone": found.timezone, "timeout": found.timeout, "on_crash": on_crash}
        run.task = Task(self.task.handler, {"name": self.task.name, **options})
        if found.timeout:
            resources.limit(attempt, found.timeout)
        if is_parent:
            return await call_for_each(attempt, found)
        ctx = RunnerContext(attempt, resources, kind, found)
        outcomes = call_kind(kind, attempt, ctx, ctx.begin)
        return attempt.each(UNFIT, ctx.waits_for) if ctx.waits_for else outcomes
