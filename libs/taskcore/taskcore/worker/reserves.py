"""Lets a slot perform several quick runs in a row, so that more of them share a round.

A round costs as much as dozens of quick runs. So while a task's runs are quick and more are due, a
worker claims more than it has slots for. The others are its *reserve*, and each starts when a slot
of that task is free. What has not started in time is handed back, for any worker to claim.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from taskcore.execution.outcome import RETURNED, UNAVAILABLE
from taskcore.model.options import OPTIONS
from taskcore.worker.connection_gate import GATE
from taskcore.worker.work_source import ClaimedAttempt, RunSource, WorkSource

MOST_RUNS_PER_SLOT = 8
# The reserve grows while all the runs of a claim end within half of this, and shrinks beyond it.
_AIM_SECONDS = 0.03
_LONGEST_SECONDS = 0.1
_LIMITS = [name for name, option in OPTIONS.items() if option.limits_starts]


@dataclass
class _Reserve:
    attempts: list[ClaimedAttempt]
    slots: int
    ends_at: float
    seen: int = 0  # how many of the source's finished attempts have been looked at


class Reserves:
    """With `most_per_slot` of 1 there are none. `start` is called with the attempts to start."""

    def __init__(
        self, most_per_slot: int, start: Callable[[WorkSource, list[ClaimedAttempt]], None]
    ) -> None:
        self._most_per_slot = most_per_slot
        self._start = start
        self._held: dict[RunSource, _Reserve] = {}

    def __contains__(self, source: WorkSource) -> bool:
        return source in self._held

    @property
    def next_at(self) -> float:
        """When one must be handed back."""
        return min([each.ends_at for each in self._held.values()]) if self._held else math.inf

    def runs_to_claim(self, source: RunSource, slots: int) -> int:
        """Call it while `finished` holds the attempts that have just ended."""
        if source.cursor is None or not (source.finished and self._may_reserve(source)):
            return slots
        took = time.monotonic() - min([attempt.claimed_at for attempt in source.finished])
        if took < _AIM_SECONDS / 2:
            source.per_slot = min(2 * source.per_slot, self._most_per_slot)
        elif took > _AIM_SECONDS:
            source.per_slot = max(1, int(source.per_slot * _AIM_SECONDS / took))
        return min(slots * source.per_slot, max(slots, source.fetch_size))

    def start(self, source: RunSource, attempts: list[ClaimedAttempt], slots: int) -> None:
        """Starts as many as there are `slots`, and holds the others."""
        if extra := attempts[slots:]:
            source.running.difference_update(extra)
            ends_at = time.monotonic() + _LONGEST_SECONDS
            self._held[source] = _Reserve(extra, len(source.running), ends_at)
        self._start(source, attempts[:slots])

    def advance(self, may_start: bool) -> None:
        """Fills the slots that have become free, or else hands the reserves back."""
        for source, reserve in list(self._held.items()):
            ended, reserve.seen = source.finished[reserve.seen :], len(source.finished)
            if not may_start or time.monotonic() >= reserve.ends_at or _any_refused(ended):
                self._hand_back(source)
            elif (free := reserve.slots - len(source.running)) > 0:
                starting, reserve.attempts = reserve.attempts[:free], reserve.attempts[free:]
                if not reserve.attempts:
                    del self._held[source]
                source.running.update(starting)
                self._start(source, starting)

    def attempts(self) -> Iterator[ClaimedAttempt]:
        return (attempt for reserve in self._held.values() for attempt in reserve.attempts)

    def _hand_back(self, source: RunSource) -> None:
        source.cursor, source.per_slot = None, 1  # they keep their places, behind the cursor
        for attempt in self._held.pop(source).attempts:
            attempt.outcomes = attempt.not_begun()
            source.finished.append(attempt)

    def _may_reserve(self, source: RunSource) -> bool:
        """A run that never began must not be left in doubt, nor count against a limit."""
        options = source.task.options
        return (
            self._most_per_slot > 1
            and source.has_handler
            and not (source.needs_connection or source.task.is_batch or GATE.usage)
            and options.on_crash != "fail"
            and not (source.claims_when_work_ends or any(getattr(options, x) for x in _LIMITS))
        )


def _any_refused(ended: Iterable[ClaimedAttempt]) -> bool:
    """Whether one could not begin, or found its service unavailable. The next would fare alike."""
    return any(x.kind in (RETURNED, UNAVAILABLE) for attempt in ended for x in attempt.outcomes)
