"""Verbs that act on all the runs or timers that match.

Each first counts its targets, to the end of history. It then changes exactly those, by the rule of
the single action, in short transactions.
"""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any, Unpack

from taskcore.client.base import R, verb
from taskcore.client.records import read, with_code
from taskcore.client.run_actions import PAUSED, stop_reason
from taskcore.client.search.filters import (
    RunFilters,
    TimerFilters,
    checked_ids,
    run_search,
)
from taskcore.client.search.searches import SearchVerbs
from taskcore.model import subjects
from taskcore.model.errors import InvalidInput
from taskcore.model.records.bulk import MOST_TARGETS, BulkFields
from taskcore.model.sentences import from_json, sentence, to_json
from taskcore.model.states import ENDED, RUN_STATES
from taskcore.model.times import to_instant
from taskcore.model.values import checked_name, checked_tenant
from taskcore.store.bulk import bulk
from taskcore.store.bulk.bulk import Refusal
from taskcore.store.db.queries import Plan
from taskcore.store.search import runs

Counted = Mapping[str, Any] | None
_NAMED_LEFT_OUT = 100
_RECURRING_LEFT_OUT = to_json(
    sentence(
        "recurring_left_out",
        "The timer recurs, and a cancel would end all its ticks. A filter by time leaves such "
        "timers out.",
    )
)
_UNFINISHED = [state for state in RUN_STATES if state not in ENDED]
# With no state named, these are the only runs that each action can change.
_STATES_FOR = {"stop": _UNFINISHED, "pause": _UNFINISHED, "resume": ["paused", "running"]}


class BulkVerbs(SearchVerbs[R]):
    @verb
    def retry_many(
        self,
        *,
        all: bool = False,
        dry_run: bool = False,
        counted: Counted = None,
        **filters: Unpack[RunFilters],
    ) -> Plan[BulkFields]:
        """Retry the runs that match, but not those in doubt, replaced, stopped or skipped, unless
        that is the `state`. The filters are those of `runs`.

        A `dry_run` only counts. Pass its result as `counted`, and exactly those runs are retried.
        """
        return self._on_runs("retry", filters, dry_run, counted, everything=all)

    @verb
    def stop_many(
        self,
        *,
        reason: str | None = None,
        dry_run: bool = False,
        counted: Counted = None,
        **filters: Unpack[RunFilters],
    ) -> Plan[BulkFields]:
        """Stop the runs that match. The options are those of `retry_many`."""
        return self._on_runs("stop", filters, dry_run, counted, reason=stop_reason(reason))

    @verb
    def pause_many(
        self, *, dry_run: bool = False, counted: Counted = None, **filters: Unpack[RunFilters]
    ) -> Plan[BulkFields]:
        """Pause the runs that match. The options are those of `retry_many`."""
        return self._on_runs("pause", filters, dry_run, counted, reason=PAUSED)

    @verb
    def resume_many(
        self, *, dry_run: bool = False, counted: Counted = None, **filters: Unpack[RunFilters]
    ) -> Plan[BulkFields]:
        """Resume the runs that match, but a batch whose trial is over only if it is in `ids`.
        The options are those of `retry_many`."""
        return self._on_runs("resume", filters, dry_run, counted)

    @verb
    def unschedule_many(
        self, *, dry_run: bool = False, counted: Counted = None, **filters: Unpack[TimerFilters]
    ) -> Plan[BulkFields]:
        """Cancel the timers that match the filters of `timers`. The options are those of
        `retry_many`. A timer that is moved after it was counted stays. With `start` or `end`,
        recurring timers are left out."""
        _check_filters(filters, counted)
        left_out: list[Refusal] = []
        if counted is None:
            targets, left_out = yield from self._count_timers(filters)
            as_of = yield from bulk.now()
        else:
            given, as_of = _read_counted(counted, "unschedule")
            targets = list({tuple(t.values()): t for t in map(timer_target, given)}.values())
        tenant = checked_tenant(filters.get("tenant"))
        refused = [] if dry_run else (yield from bulk.cancel_timers(targets, tenant))
        return _report("unschedule", targets, as_of, left_out, refused)

    def _count_timers(self, filters: TimerFilters) -> Plan[tuple[list[Any], list[Refusal]]]:
        found = yield from self._find_timers(MOST_TARGETS + 1, count(), **filters)
        by_time = filters.get("start") is not None or filters.get("end") is not None
        targets, left_out = [], []
        for timer in _bounded(found):
            # A span of time matches one tick, but a cancel would end them all.
            if by_time and (timer["cron"] or timer["every"]):
                left_out.append({"targets": [timer_target(timer)], "reason": _RECURRING_LEFT_OUT})
            else:
                targets.append(timer_target(timer))
        return targets, _by_reason(left_out, _NAMED_LEFT_OUT)

    def _on_runs(
        self,
        action: str,
        filters: RunFilters,
        dry_run: bool,
        counted: Counted,
        everything: bool = False,
        reason: str | None = None,
    ) -> Plan[BulkFields]:
        _check_filters(filters, counted)
        left_out: list[Refusal] = []
        if counted is None:
            targets, left_out = yield from self._count_runs(action, filters, everything)
            as_of = yield from bulk.now()
        else:
            given, as_of = _read_counted(counted, action)
            targets = checked_ids(given)
        how = (action, everything, reason, checked_tenant(filters.get("tenant")), as_of)
        refused = [] if dry_run else (yield from bulk.act_on_runs(targets, *how))
        return _report(action, targets, as_of, left_out, refused)

    def _count_runs(
        self, action: str, filters: RunFilters, everything: bool
    ) -> Plan[tuple[list[int], list[Refusal]]]:
        """Oldest first, so that a parent comes before its children."""
        search, state = (yield from run_search(filters, self._definitions)), filters.get("state")
        if state is None and search.ids is None:
            search = search._replace(states=_STATES_FOR.get(action))
        targets: list[int] = []
        left_out: list[Refusal] = []
        before = None
        while True:
            part = yield from runs.step(search, before, runs.CANDIDATES)
            allowed, refused = yield from bulk.count_runs(
                part["found"], action, everything, state, picked=search.ids is not None
            )
            targets += allowed
            _bounded(targets)
            left_out = _by_reason(left_out + refused, _NAMED_LEFT_OUT)
            if (before := part["next"]) is None:
                return sorted(targets), left_out


def timer_target(timer: object) -> dict[str, str | None]:
    """What names a timer as it was counted."""
    if not isinstance(timer, Mapping):
        raise _not_counted()
    return {
        "task": checked_name(timer.get("task"), subjects.TASK),
        "key": checked_name(timer.get("key"), subjects.KEY),
        "tenant": checked_tenant(timer.get("tenant")),
        "at": to_instant(timer.get("at"), None).isoformat(),
    }


def _check_filters(filters: Mapping[str, object], counted: Counted) -> None:
    """An empty variable in a script must not widen an action to everything."""
    given = {name: value for name, value in filters.items() if value not in (None, {})}
    for name in (name for name, value in given.items() if value == ""):
        raise InvalidInput(sentence("filter_is_empty", "The filter {name} is empty.", name=name))
    if counted is None and not given:
        raise InvalidInput(
            sentence("bulk_needs_filter", "Give at least one filter, such as a task or a state.")
        )
    if counted is not None and given.keys() - {"tenant"}:
        raise InvalidInput(
            sentence("counted_with_filters", "Give either filters or `counted`, but not both.")
        )


def _read_counted(counted: object, action: str) -> tuple[list[Any], str]:
    if not (
        isinstance(counted, Mapping)
        and counted.get("action") == action
        and isinstance(counted.get("targets"), list)
    ):
        raise _not_counted()
    return _bounded(counted["targets"]), to_instant(counted.get("as_of"), None).isoformat()


def _not_counted() -> InvalidInput:
    return InvalidInput(
        sentence("not_counted", "`counted` must be what a dry run of the same action has returned.")
    )


def _bounded(targets: list[Any]) -> list[Any]:
    if len(targets) > MOST_TARGETS:
        raise InvalidInput(
            sentence(
                "too_many_targets",
                "More than {most:count} match, which is the most for one action. Narrow the "
                "filter, such as by time.",
                most=MOST_TARGETS,
            )
        )
    return targets


def _by_reason(refusals: Iterable[Refusal], named: int | None = None) -> list[Refusal]:
    """Merges those with one code and state. Each group has a `count`, and `named` targets."""
    groups: dict[object, Refusal] = {}
    for each in refusals:
        reason = each["reason"]
        kind = reason["code"], (reason.get("args") or {}).get("state")
        group = groups.setdefault(kind, {"count": 0, "targets": [], "reason": reason})
        group["count"] += each.get("count", len(each["targets"]))
        group["targets"] += each["targets"]
    return [group | {"targets": group["targets"][:named]} for group in groups.values()]


def _report(
    action: str, targets: list[Any], as_of: str, left_out: list[Refusal], refused: list[Refusal]
) -> BulkFields:
    unchanged = {_identity(target) for each in refused for target in each["targets"]}
    changed = [each for each in targets if _identity(each) not in unchanged] if refused else targets
    report = {"action": action, "count": len(changed), "targets": changed, "as_of": as_of}
    for name, groups in (("left_out", left_out), ("refused", _by_reason(refused))):
        report[name] = [each | with_code("reason", from_json(each["reason"])) for each in groups]
    return read(BulkFields, report)


def _identity(target: Any) -> object:
    return target if isinstance(target, int) else tuple(target.values())
