"""A batch's items in memory: which start next, and the outcome of each."""

import heapq
import math
from collections import deque
from collections.abc import Iterable
from uuid import uuid4

from taskcore.execution.outcome import FAILURES, IN_DOUBT, LATER, SKIPPED, SUCCEEDED, Outcome
from taskcore.local.memory.holds import Holds
from taskcore.local.memory.records import ItemRecord, from_json
from taskcore.local.memory.retries import HANDED_BACK, Retries, later_reason
from taskcore.model.entries import Entry, Faults, check_repeat
from taskcore.model.item import Item
from taskcore.model.options import Options
from taskcore.model.records import ItemCounts, Weight
from taskcore.model.sentences import reason


class Ledger:
    def __init__(self, options: Options, entries: Iterable[Entry] = ()) -> None:
        self.rows: dict[str, ItemRecord] = {}
        duplicates = bad_rows = 0
        faults = Faults()
        for given in faults.catching(entries):
            first = self.rows.get(given[1])
            entry = check_repeat(given, first.data_json, options.duplicates) if first else given
            if entry is None:
                duplicates += 1
                continue
            position, key, data, weight, _, skip_if_bad, fault = entry
            if fault is None:
                self.rows[key] = ItemRecord(position, key, data, weight)
            elif skip_if_bad:
                bad_rows += 1
                row = ItemRecord(position, key, data, weight, SKIPPED, error=fault)
                self.rows[f"\0{position}"] = row  # no real key has a NUL
            else:
                faults.add(fault)
        faults.check()
        self._bad_rows = bad_rows
        self.counts = ItemCounts.at_start(len(self.rows), duplicates, bad_rows)
        self.weight = Weight(done=0, total=sum(row.weight for row in self.rows.values()))
        self.holds = Holds()
        self._options = options
        self._retries = Retries(options)
        self._token = uuid4().hex
        self._fresh = deque(row for row in self.rows.values() if row.key)
        self._again: list[tuple[float, int, ItemRecord]] = []
        self._running: dict[int, ItemRecord] = {}

    @property
    def due_at(self) -> float:
        if self.holds.is_braked:
            return math.inf
        return -math.inf if self._has_fresh else self._again[0][0] if self._again else math.inf

    @property
    def is_held(self) -> bool:
        """Whether its brake or the end of its trial keeps the rest from starting."""
        return self.holds.is_braked or (bool(self._fresh) and self.due_at == math.inf)

    @property
    def _has_fresh(self) -> bool:
        return bool(self._fresh) and self.holds.has_room

    def claim(self, most: int, due_by: float) -> list[Item]:
        """New items go first, so that an item which is always handed back cannot block the rest."""
        items: list[Item] = []
        while len(items) < most and self.due_at <= due_by:
            if self._has_fresh:
                row = self._fresh.popleft()
                self.holds.count_start()
            else:
                row = heapq.heappop(self._again)[2]
            row.state = "running"
            row.attempt += 1
            self._running[row.position] = row
            item = Item(row.key, row.data, row.weight)
            item.id, item.attempt = row.position, row.attempt
            item.ledger_token, item.failure = self._token, None
            items.append(item)
        self.counts["running"] = len(self._running)
        return items

    def record(self, outcome: Outcome, now: float) -> None:
        row = self._running.pop(outcome.id)
        self.counts["running"] = len(self._running)
        row.error = outcome.error if outcome.kind == SUCCEEDED else outcome.error or row.error
        if outcome.kind == LATER:
            row.error = later_reason(outcome)
        if row.attempt == 1 and outcome.kind not in HANDED_BACK:
            self.holds.count_first_try(outcome.kind in FAILURES)
        if (delay := self._retries.delay_after(outcome)) is not None:
            row.state = "pending"
            row.attempt -= outcome.kind in HANDED_BACK
            heapq.heappush(self._again, (now + delay, row.position, row))
            return
        row.result = from_json(outcome.result)
        row.state = outcome.kind if outcome.kind in (SUCCEEDED, SKIPPED, IN_DOUBT) else "failed"
        self.counts[row.state] += 1
        self.counts["pending"] -= 1
        self.weight["done"] += row.weight
        if outcome.kind in (SUCCEEDED, SKIPPED) and self._options.keep == "failed":
            del self.rows[row.key]

    def result(self, run: int) -> dict[str, int]:
        return {"run": run} | {name: n for name, n in self.counts.items() if name != "running"}

    def fault(self) -> str | None:
        """Why the finished batch does not count as a success."""
        counts, tolerate = self.counts, self._options.tolerate
        good_rows = counts.total - self._bad_rows
        allowed = max(tolerate.items, math.floor(tolerate.share * good_rows + 1e-6))
        if not counts.in_doubt and counts.failed <= allowed:
            return None
        failed, in_doubt, total = counts.failed, counts.in_doubt, counts.total
        if not in_doubt:
            return reason("items_failed", failed=failed, total=total)
        if not failed:
            return reason("items_in_doubt", in_doubt=in_doubt, total=total)
        return reason("items_failed_and_in_doubt", failed=failed, in_doubt=in_doubt, total=total)
