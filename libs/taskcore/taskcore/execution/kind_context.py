"""The `ctx` that a kind's `run` receives, and the outcome that comes of the call."""

import threading
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from taskcore.execution.attempt import Attempt
from taskcore.execution.context import Context
from taskcore.execution.masking import Mask
from taskcore.execution.outcome import (
    FAILED,
    IN_DOUBT,
    LATER,
    REJECTED,
    RETURNED,
    SKIPPED,
    SUCCEEDED,
    UNAVAILABLE,
    Outcome,
    outcome_of_error,
    stored_text,
    with_type,
)
from taskcore.model import sizes, subjects
from taskcore.model.errors import InvalidInput, TaskcoreError
from taskcore.model.exceptions import DELIBERATE, Fail, InDoubt, Later, Skip, Stopped, Unavailable
from taskcore.model.kind import Connection, Kind
from taskcore.model.sentences import Sentence, sentence_of
from taskcore.model.text import as_text
from taskcore.model.values import output_json

_ENDINGS = (
    (Fail | InvalidInput, REJECTED),
    (InDoubt, IN_DOUBT),
    (Unavailable, UNAVAILABLE),
    (TaskcoreError, FAILED),
)


class KindContext(Context):
    """`values` are those of the kind's keys, with templates rendered and secrets read.

    `is_old` says that release 0.1 applied what the task runs, and that nobody has edited it since.
    """

    is_old = False
    item: Any = None  # the element, in a task with `for_each`

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt)
        self.values: Mapping[str, Any] = {}
        self.connection: Connection | None = None
        self.mask = Mask()
        self.stopping = threading.Event()
        self._on_stop: list[Callable[[], object]] = []
        attempt.cancel = self._stop
        if attempt.halt is not None:
            self.stopping.set()

    @property
    def timeout(self) -> float | None:
        return self._attempt.run.task.options.timeout

    def on_stop(self, callback: Callable[[], object]) -> None:
        """Calls it once, in a thread of its own, when the run is stopped, paused or out of time."""
        self._on_stop.append(callback)
        if self.stopping.is_set():
            self._stop()

    def log(self, *values: object) -> None:
        super().log(self._masked(values[0] if len(values) == 1 else " ".join(map(as_text, values))))

    def step(self, weight: float = 1, message: object = None) -> None:
        super().step(weight, None if message is None else self._masked(message))

    def outdated(self, topic: str, message: str) -> None:
        """Says what is wrong with an old task, which goes on all the same."""
        self.log(message)

    def _masked(self, value: object) -> str:
        return self.mask.text(value if isinstance(value, Sentence) else as_text(value))

    def _stop(self) -> None:
        self.stopping.set()
        while True:
            try:
                callback = self._on_stop.pop()
            except IndexError:
                return
            threading.Thread(target=callback, name="on stop", daemon=True).start()


def call_kind(
    kind: Kind, attempt: Attempt, ctx: KindContext, prepare: Callable[[], None]
) -> list[Outcome]:
    """`prepare` fills in the context. Its errors end the attempt as the kind's own would."""
    outcomes = _outcomes(kind, attempt, ctx, prepare)
    if attempt.journal is None:
        return outcomes
    error = None if outcomes[0].kind in (SUCCEEDED, SKIPPED, LATER) else Fail(outcomes[0].error)
    return [ending] if (ending := attempt.journal.close(error)) else outcomes


def _outcomes(
    kind: Kind, attempt: Attempt, ctx: KindContext, prepare: Callable[[], None]
) -> list[Outcome]:
    run = attempt.run
    try:
        prepare()
        value = kind.run(ctx)
        result = None if value is None else output_json(value, subjects.RESULT, sizes.RESULT_BYTES)
        return [Outcome(run.id, run.attempt, SUCCEEDED, result and ctx.mask.json(result))]
    except Stopped:
        return attempt.each(FAILED, attempt.halt) if attempt.timed_out else attempt.each(RETURNED)
    except BaseException as error:
        if attempt.halt is not None and not isinstance(error, DELIBERATE):
            return attempt.interrupted()
        if isinstance(error, Skip | Later):
            error.args = (ctx.mask.text(sentence_of(error)),)
            return [outcome_of_error(run.id, run.attempt, error, run.task.options.timezone)]
        text = sentence_of(error) or type(error).__name__
        ending = next((ending for types, ending in _ENDINGS if isinstance(error, types)), None)
        if ending is None:
            ctx.log("".join(traceback.format_exception(error, limit=-20)).rstrip())
            text = with_type(error, sentence_of(error))
        # Masked before it is cut, so that no cut leaves part of a secret.
        text = stored_text(ctx.mask.text(text))
        wait = error.wait if isinstance(error, Unavailable) else 0.0
        return [Outcome(run.id, run.attempt, ending or FAILED, error=text, wait=wait)]
