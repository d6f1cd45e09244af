"""Verbs for applied tasks: their definitions, their ticks and the graph between them."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from taskcore.client.base import Base, R, verb
from taskcore.client.checks import checked_limit
from taskcore.model.records import EdgeFields, GraphFields, TaskFields, TickFields
from taskcore.model.task import Task
from taskcore.model.times import Instant, to_instant
from taskcore.scheduling.neighbours import neighbours
from taskcore.store.db.queries import Plan
from taskcore.store.tasks import tasks
from taskcore.store.tasks.search import TaskSearch

Row = Mapping[str, Any]


class TaskVerbs(Base[R]):
    @verb
    def task(self, task: str | Task) -> Plan[TaskFields]:
        """A task's applied definition."""
        return TaskFields((yield from self._definitions.get(task, None, fresh=True)).row)

    @verb
    def tasks(
        self, search: str | None = None, *, owner: str | None = None, tag: str | None = None
    ) -> Plan[list[TaskFields]]:
        """The applied definitions: all, or those that match each filter.

        `search` is text in the name, project, description, owner or tags, in any case.
        """
        found = yield from tasks.definitions(TaskSearch(search, owner, tag))
        return list(map(TaskFields, found))

    @verb
    def plan(
        self,
        *,
        start: Instant | None = None,
        end: Instant | None = None,
        task: str | Task | None = None,
        after: str | None = None,
        limit: int = 1_000,
    ) -> Plan[list[TickFields]]:
        """The ticks of the enabled tasks in a span: by default, the next 24 hours."""
        rows = [(yield from self.task(task))] if task else (yield from self.tasks())
        zone = (rows[0].timezone if task else None) or "UTC"
        first = to_instant(start, zone) if start else datetime.now(UTC)
        last = to_instant(end, zone) if end else first + timedelta(days=1)
        return list(islice(_ticks(rows, first, last, after), checked_limit(limit)))

    @verb
    def graph(self, task: str | Task | None = None) -> Plan[GraphFields]:
        """The `tasks` and the `edges` between them: all, or those connected to `task`."""
        rows = {row.name: row for row in (yield from self.tasks())}
        if task:
            rows = related((yield from self.task(task)).name, rows)
        return GraphFields(tasks=list(rows), edges=_edges(rows))

    @verb
    def enable(self, task: str | Task) -> Plan[TaskFields]:
        """Let a task's runs start again. Its schedule does not catch up."""
        yield from tasks.set_enabled((yield from self.task(task)).name, True)
        return (yield from self.task(task))

    @verb
    def disable(self, task: str | Task) -> Plan[TaskFields]:
        """Keep a task's ticks, timers and queued runs from starting. What is running goes on."""
        yield from tasks.set_enabled((yield from self.task(task)).name, False)
        return (yield from self.task(task))


def _ticks(
    tasks: Iterable[Row], first: datetime, last: datetime, after: str | None
) -> Iterator[TickFields]:
    """The ticks of the enabled tasks, in order. `after` is an earlier one's `cursor`."""
    seen_at, _, seen_task = (after or "").partition("/")
    seen = to_instant(seen_at, None) if after else first, seen_task
    first = max(first, seen[0])
    each = [_ticks_of(row, first, last) for row in tasks if row["schedule"] and row["enabled"]]
    for at, name, time in heapq.merge(*each):
        if (at, name) > seen:
            cursor = f"{at.isoformat().replace('+00:00', 'Z')}/{name}"
            yield TickFields(task=name, at=at.isoformat(), time=time.isoformat(), cursor=cursor)


def _ticks_of(
    task: Row, first: datetime, last: datetime
) -> Iterator[tuple[datetime, str, datetime]]:
    from taskcore.scheduling.schedule import Schedule

    schedule = Schedule.from_spec(task["schedule"])
    for tick in schedule.ticks(first - timedelta(microseconds=1), last):
        yield tick, task["name"], schedule.logical_time(tick)


def related(name: str, tasks: Mapping[str, Any]) -> dict[str, Any]:
    """The task, with all its upstream and downstream tasks."""
    near = neighbours(name, ((edge.upstream, edge.downstream) for edge in _edges(tasks)))
    return {each: row for each, row in tasks.items() if each in near}


def _edges(tasks: Mapping[str, Row]) -> list[EdgeFields]:
    return [
        EdgeFields(
            upstream=edge["task"], downstream=name, when=edge["when"], previous=edge["previous"]
        )
        for name, row in tasks.items()
        for edge in row["after"]
        if edge["task"] in tasks
    ]
