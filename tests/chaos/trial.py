"""One fault run from start to end: warm up, strike in bursts, settle, and gather the history."""

import sys
import threading
import time
from contextlib import closing, suppress

from tests.chaos.evidence.gather import gather
from tests.chaos.evidence.history import Breach, History
from tests.chaos.faults.calm import CalmSpell, longest_stall
from tests.chaos.faults.cluster import LEASE, RETENTION, Cluster
from tests.chaos.faults.guards import break_guard
from tests.chaos.faults.nemesis import Nemesis
from tests.chaos.load.callers import AWAY, Callers
from tests.chaos.load.driver import Load
from tests.chaos.load.on_call import NEEDS_A_PERSON
from tests.chaos.load.subscriber import Subscriber
from tests.chaos.threads import Threads
from tests.harness.fleet import as_role

# How long nothing may improve before it counts as stuck. A slow machine still makes progress.
_TIMEOUT = 90
_LONGEST_SETTLING = 600
_BURST_SECONDS = 60
_WORTH_TELLING = 5
_BEAT = 0.02
_UNFINISHED = f"""
    select format('run %%s (%%s) is %%s', id, task, state) from taskcore.runs
    where finished_at is null and (trigger is distinct from 'cron' or time <= to_timestamp(%s))
    union all select format('run %%s needs a person', id) from ({NEEDS_A_PERSON}) r
    union all select format('timer %%s is not a run', key) from taskcore.timers where run_id is null
    union all select format('%%s is behind', task) from taskcore.schedules
              where done_to < to_timestamp(%s) and due_at <= to_timestamp(%s)
    union all select format('the graph has not seen run %%s', run_id) from taskcore.graph_events
    union all select format('the graph has not planned %%s', run_id) from taskcore.graph_requests
    union all select format('the end of run %%s is not published', run_id)
              from taskcore.outbox o join taskcore.runs r on r.id = run_id
              where trigger is distinct from 'cron' or time <= to_timestamp(%s)"""
_LAST_MESSAGE = """select from witness.changes
                   where subject = 'runs' and fields -> 'params' ->> 'label' = 'last'"""


class _Stuck(Exception):
    pass


class Trial:
    def __init__(self, folder, seed, guards=(), kinds=()):
        self._cluster = Cluster(folder)
        self._seed = seed
        self._guards = guards
        self._kinds = kinds
        self._history = History(retention=RETENTION)
        self._threads = Threads()
        self._load_over = threading.Event()

    def run(self, faults, seconds):
        """Strikes until `faults` have taken effect, or `seconds` have passed."""
        cluster, history = self._cluster, self._history
        with cluster:
            try:
                callers, subscriber, tellers = self._warm_up()
                self._strike(callers, faults, time.monotonic() + seconds)
                self._load_over.set()
                self._await("callers get an answer", lambda: [x for x in tellers if x.is_alive()])
                self._settle(callers, subscriber)
            except _Stuck:
                history.calm_at = history.calm_at or time.time()
            finally:
                self._load_over.set()
                self._threads.stopping.set()
            cluster.stop_services()
            self._read_logs()
            gather(history, cluster.fleet)
        return history

    def _warm_up(self):
        cluster, history, threads = self._cluster, self._history, self._threads
        cluster.prepare()
        if refusal := cluster.servers.postgres.disk.refusal:
            print(f"No disk will be full: this machine refuses a tmpfs. {refusal}", file=sys.stderr)
        history.applied_at = time.time()
        threads.start(self._note_lags)
        for guard in self._guards:
            break_guard(cluster.fleet, guard)
        servers = ("postgres", "rabbitmq")
        links = (as_role(cluster.link("callers", server).url, "caller") for server in servers)
        callers = cluster.enter_context(closing(Callers(*links, history)))
        subscriber = Subscriber(cluster.servers.rabbitmq, history)
        threads.start(subscriber.listen, threads.stopping)
        self._await("the subscriber connects", lambda: [] if subscriber.drained_at else ["not yet"])
        cluster.start_services()
        self._await("the services start", self._unready)

        self._load = Load(cluster, callers, history)
        tellers = self._load.start(threads, self._seed, self._load_over)
        return callers, subscriber, tellers

    def _note_lags(self):
        """The proxies are threads of this process, so they wait for the CPU as this one does."""
        due = time.time() + _BEAT
        while not self._threads.stopping.wait(_BEAT):
            if (now := time.time()) > due + _BEAT:
                self._history.lags.append((due, now))
            due = now + _BEAT

    def _strike(self, callers, faults, ends):
        cluster, history, threads = self._cluster, self._history, self._threads
        nemesis = Nemesis(cluster, history, self._seed, threads, self._kinds)
        while len(history.faults) < faults and time.monotonic() < ends:
            until = min(ends, time.monotonic() + _BURST_SECONDS)
            nemesis.strike_until(lambda count, at=until: count >= faults or time.monotonic() > at)
            threads.raise_errors()
            spell = CalmSpell(cluster, callers, history)
            breaches = spell.watch(longest_stall(LEASE), threads.stopping)
            threads.raise_errors()
            count = f"Seed {self._seed}: {len(history.faults)} faults so far"
            print(f"{count}. Last to move again: {spell.slowest}.", file=sys.stderr)
            if breaches:
                history.incidents += breaches
                raise _Stuck

    def _settle(self, callers, subscriber):
        fleet, history = self._cluster.fleet, self._history
        history.calm_at = time.time()

        def last_message():
            with suppress(*AWAY):
                callers.publish("order.placed", "last")
            return [] if fleet.sql(_LAST_MESSAGE) else ["the last message has started no run"]

        def unfinished():
            return [line for [line] in fleet.sql(_UNFINISHED, *[history.calm_at] * 4)]

        self._await("the services heal by themselves", self._unready)
        self._await("messages are taken in once the faults stop", last_message)
        self._await("everything finishes once the faults stop", unfinished)
        for promise, outstanding in self._load.last_waits():
            self._await(promise, outstanding)
        published_at = time.time()
        self._await("events arrive", lambda: ["behind"] * (subscriber.drained_at < published_at))

    def _unready(self):
        members = self._cluster.members
        if gone := [each.service.log_path.name for each in members if not each.is_alive]:
            self._history.incidents.append(Breach("no service ends by itself", ", ".join(gone)))
            raise _Stuck
        return [f"{each.name}: {why}" for each in members if (why := each.unreadiness())]

    def _await(self, promise, outstanding):
        """Waits until nothing is outstanding, or else records a breach and ends the run."""
        began = progressed = time.monotonic()
        seen, cleared = set(), set()
        while now := set(outstanding()):
            self._threads.raise_errors()
            seen |= now
            # What comes and goes counts only once.
            if seen - now - cleared:
                cleared |= seen - now
                progressed = time.monotonic()
            if time.monotonic() > min(progressed + _TIMEOUT, began + _LONGEST_SETTLING):
                self._history.incidents += [Breach(promise, str(each)) for each in now]
                raise _Stuck
            time.sleep(0.25)
        self._threads.raise_errors()
        if (seconds := time.monotonic() - began) > _WORTH_TELLING:
            print(f"Seed {self._seed}: waited {seconds:.0f}s until {promise}.", file=sys.stderr)

    def _read_logs(self):
        for service in self._cluster.fleet.services:
            if "Traceback" in (log := service.own_log):
                detail = f"{service.log_path.name}: {log[log.index('Traceback') :][:2000]}"
                self._history.incidents.append(Breach("a fault causes no traceback", detail))
