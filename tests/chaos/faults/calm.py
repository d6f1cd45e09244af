"""The check for stalls: in a calm spell, all that was under way or due at its start must move."""

import time
from collections import defaultdict
from contextlib import suppress

from taskcore.store.claims import rounds, slot_connections
from taskcore_runner.kinds.procedure import calling
from taskcore_runner.kinds.shell import reconnect
from tests.chaos.evidence.history import Breach, Calm
from tests.chaos.load.callers import AWAY

# For a heartbeat, a master's sweep and the start of a worker process.
_SECONDS_TO_NOTICE = 5
# Each row is a kind of work, a group, and one thing that waits. A group has moved as soon as one of
# its things is gone. So each claim must end, but a task need only start one of its due runs.
_WAITING = """
    with due as (select to_timestamp(%s) at)
    select 'running runs', format('run %%s (%%s)', id, task), format('%%s %%s', attempt, worker_id)
    from taskcore.runs where state = 'running' and worker_id is not null
    union all select 'running items', format('item %%s of run %%s', i.key, r.id),
                     format('%%s %%s', i.attempt, i.worker_id)
    from taskcore.runs r join taskcore.items i using (ledger_id)
    where r.finished_at is null and i.state = 'running'
    union all select case when suspect then 'redos' else 'due runs' end, task,
                     format('%%s %%s', id, due_at)
    from taskcore.runs, due where state in ('queued', 'scheduled') and due_at <= at
    union all select 'batches', task, format('%%s %%s', r.id, c)
    from taskcore.runs r, taskcore.ledger_counts(r.ledger_id) c
    where r.state = 'running' and r.worker_id is null
    union all select 'timers', task || ' ' || key, due_at::text from taskcore.timers, due
    where run_id is null and due_at <= at
    union all select 'ticks', task, due_at::text from taskcore.schedules, due where due_at <= at
    union all select 'joins', 'ending of run ' || run_id, id::text from taskcore.graph_events
    union all select 'joins', 'plan of run ' || run_id, id::text from taskcore.graph_requests
    union all select 'workflows', 'wake-up of run ' || run_id, id::text from taskcore.wake_ups
    union all select 'workflows', 'timeout of run ' || run_id, wake_at::text
    from taskcore.suspensions, due where wake_at <= at
    union all select 'stops', 'run ' || run_id, '' from taskcore.stops
    union all select 'events', 'run ' || run_id, id::text from taskcore.outbox"""
_AT_WORK = """
    select split_part(n.name, ':', 2)::integer
    from taskcore.runners n join taskcore.workers w on w.runner_id = n.id
    join witness.changes c on c.fields ->> 'worker_id' = w.id::text
    where c.at > %s and c.fields ->> 'state' = 'running'"""
_HAS_RUN = "select from taskcore.runs where task = 'invoice' and params ->> 'label' = %s"


def longest_stall(lease):
    """The seconds within which work moves again, as docs/guarantees.md derives them."""
    pauses = slot_connections._LONGEST_BACKOFF, reconnect._LONGEST_PAUSE, calling._LONGEST_PAUSE
    return rounds._TIMEOUT + max(pauses) + lease + _SECONDS_TO_NOTICE


class CalmSpell:
    """Begins when it is made. The load goes on, and nothing is struck or restarted."""

    def __init__(self, cluster, callers, history):
        self._cluster = cluster
        self._callers = callers
        self._history = history
        self._record = Calm(time.time())
        self._label = f"calm {len(history.calms)}"
        self._is_sent = False
        self.slowest = ""  # in words
        history.calms.append(self._record)

    def watch(self, limit, stopping):
        """Returns as soon as everything has moved, or else the breaches after `limit` seconds."""
        began, stalls = self._record.began, self._record.stalls
        first = self._waiting()
        unmoved = set(first)
        while unmoved and time.time() < began + limit and not stopping.wait(0.3):
            now = self._waiting(unmoved)
            stalls |= {kind: time.time() - began for kind, _ in unmoved}
            self.slowest = f"{', '.join(min(unmoved))}, after {time.time() - began:.1f}s"
            unmoved = {group for group in unmoved if first[group] <= now[group]}
        self._record.ended = time.time()
        return [
            Breach(
                "work moves again once the faults end", f"{kind}, {name}: still after {limit:g}s"
            )
            for kind, name in sorted(unmoved)
        ]

    def _waiting(self, only=None):
        """By kind and group, the things that wait. The slow questions are asked `only` of these."""

        def is_wanted(kind, name=None):
            return only is None or any(x[0] == kind and name in (None, x[1]) for x in only)

        fleet, members, found = self._cluster.fleet, self._cluster.members, defaultdict(set)
        for kind, group, thing in fleet.sql(_WAITING, self._record.began):
            found[kind, group].add(thing)
        groups = [
            ("readiness", each.name)
            for each in members
            if is_wanted("readiness", each.name) and (only is None or each.unreadiness())
        ]
        if is_wanted("each runner's claims"):
            at_work = {pid for [pid] in fleet.sql(_AT_WORK, self._record.began)}
            idle = [x for x in members if x.role == "runner" and x.pid not in at_work]
            groups += [("each runner's claims", each.name) for each in idle]
        if is_wanted("messages") and not self._has_message_come():
            groups.append(("messages", self._label))
        if not any(map(self._is_answered, reversed(self._history.calls))):
            groups.append(("calls", "of the client"))
        for group in groups:
            found[group].add("")
        return found

    def _has_message_come(self):
        if not self._is_sent:
            with suppress(*AWAY):
                self._callers.publish("order.placed", self._label)
                self._is_sent = True
        return self._cluster.fleet.sql(_HAS_RUN, self._label)

    def _is_answered(self, call):
        return call.verb == "submit" and call.fate == "done" and call.began > self._record.began
