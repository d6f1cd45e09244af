"""Records what code submits and schedules, in place of a server."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from taskcore.app import App
from taskcore.capturing import Capturing, NewRun, not_captured
from taskcore.model.errors import WrongState
from taskcore.model.records import RunFields, fields_of
from taskcore.model.task import Task
from taskcore.testing.captured_verbs import Arguments, CapturedVerbs
from taskcore.testing.engine import Engine
from taskcore.testing.inline import InlineRun, Run
from taskcore.testing.known_tasks import KnownTasks
from taskcore.testing.recording import Amendment, Recording, Signal, Timer

# Of runs that submit runs, which submit runs in turn.
_MOST_GENERATIONS = 1_000
_STARTING = ("submit", "move", "resume")
_open: list["Capture"] = []


@contextmanager
def capture(*known: App | Task | str, inline: bool = False, db: Any = None) -> Iterator["Capture"]:
    """In this block, every client of the process records its submits and timers, and sends none.

    A task that is submitted by name is looked for in `known`, and then among all that the process
    has declared. A name in `known` stands for a task whose code is elsewhere, and is not checked.
    With `inline`, a submit takes its run to its end. Transactional tasks then need `db`.
    """
    seen = Capture(KnownTasks(known), inline, db)
    _open.append(seen)
    Capturing.current = seen
    try:
        yield seen
    finally:
        _open.remove(seen)
        Capturing.current = _open[-1] if _open else None


class Capture:
    """What a `capture` block has seen."""

    def __init__(self, known: KnownTasks, inline: bool, db: Any) -> None:
        self._inline = inline
        self._seen = Recording()
        self._engine = Engine(known, self._seen, db)
        self._verbs = CapturedVerbs(self._seen, known, self._engine)

    @property
    def runs(self) -> list[Run]:
        """In the order of their submits."""
        with self._seen.settled():
            return [each.run for each in self._seen.runs.values()]

    @property
    def timers(self) -> list[Timer]:
        """Those that are still set, soonest first."""
        with self._seen.settled():
            return self._seen.soonest_first()

    @property
    def signals(self) -> list[Signal]:
        """In the order of their sending. A captured run that one names receives it."""
        with self._seen.settled():
            return list(self._seen.signals)

    @property
    def amendments(self) -> list[Amendment]:
        """One for each key, in order. Those of a captured run also change its items."""
        with self._seen.settled():
            return list(self._seen.amendments)

    def run(self, *, timers: bool = False) -> list[Run]:
        """Take the queued runs to their ends, and then the runs that they submit.

        With `timers`, the timers that are set now become runs first, however far off they are. Runs
        with a later start begin too, and a workflow that waits for a signal with a timeout times
        out. A recurring timer fires its next tick, and stays set.
        """
        return [self._engine.block(each, timers) for each in self._all_queued(timers)]

    async def run_async(self, *, timers: bool = False) -> list[Run]:
        """`run`, with async handlers on the caller's event loop."""
        return [await self._engine.on_this_loop(each, timers) for each in self._all_queued(timers)]

    def answer(self, verb: str, arguments: Arguments, new_run: NewRun) -> Any:
        answer, to_run = self._answer(verb, arguments)
        for each in to_run:
            self._engine.block(each)
        return _for_client(answer, new_run)

    async def answer_async(self, verb: str, arguments: Arguments, new_run: NewRun) -> Any:
        answer, to_run = self._answer(verb, arguments)
        for each in to_run:
            await self._engine.on_this_loop(each)
        return _for_client(answer, new_run)

    def _answer(self, verb: str, arguments: Arguments) -> tuple[Any, Iterable[InlineRun]]:
        method: Callable[[Arguments], Any] | None = getattr(self._verbs, verb, None)
        if method is None:
            raise not_captured(f"Client.{verb}")
        with self._seen.settled():
            answer = method(arguments)
        if verb == "signal" and self._inline:
            return answer, self._movable(False, begun_only=True)
        submitted = {"submit_many": answer}.get(verb, [answer] if verb in _STARTING else [])
        return answer, submitted if self._inline else []

    def _all_queued(self, timers: bool) -> Iterator[InlineRun]:
        if Capturing.current is not self:
            raise WrongState("Call this inside the block, or its handlers would reach a server.")
        with self._seen.settled():
            for timer in self.timers if timers else ():
                self._seen.fire(timer)
        yield from self._movable(timers)

    def _movable(self, times_out: bool, begun_only: bool = False) -> Iterator[InlineRun]:
        """The runs that can start or go on, until there is none."""
        for _ in range(_MOST_GENERATIONS):
            with self._seen.settled():
                runs = [x for x in self._seen.runs.values() if x.has_begun or not begun_only]
            has_moved = False
            for each in runs:
                if self._engine.can_move(each, times_out):
                    has_moved = True
                    yield each
            if not has_moved:
                return
        raise WrongState(f"Runs still submit runs after {_MOST_GENERATIONS:,} generations.")


def _for_client(answer: Any, new_run: NewRun) -> Any:
    """Runs as the calling client's own snapshots."""
    if isinstance(answer, list):
        return [_for_client(each, new_run) for each in answer]
    if not isinstance(answer, InlineRun):
        return answer
    fields = {name: getattr(answer.run, name, None) for name in fields_of(RunFields)}
    times = {name: at.isoformat() for name, at in fields.items() if isinstance(at, datetime)}
    return new_run(answer.run.id, fields | times)
