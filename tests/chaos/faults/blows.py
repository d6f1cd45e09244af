"""The faults. Each heals what it did before it returns, and says whether it really took effect."""

import signal
import subprocess
import time
from contextlib import ExitStack, closing, suppress

import psutil
import psycopg

from taskcore.stack import programs
from taskcore.stack.processes import is_alive
from taskcore.stack.waiting import wait_until
from tests.chaos.evidence.history import Breach, Fault
from tests.chaos.faults.cluster import LEASE
from tests.chaos.load.install import apply
from tests.harness.standby import promote

_TIMEOUT = 120
_PUBLISH = b"\x00\x3c\x00\x28"  # AMQP's basic.publish
# By role, requests whose answer says that something has been committed.
_COMMITS = {
    "runner": [
        *[b"item_round", b"run_round", b"commit\0"] * 2,
        b"open_job",
        b"note_job",
        b"COMMIT",
    ],
    "runners": [b"call witness.post"],  # their link to the procedures' server
    "master": [b"COMMIT", b"COMMIT", b"advance_graph", b"recover_runner"],
    "scanner": [b"scan_timers"],
    "callers": [b"COMMIT", b"COMMIT", b"set_applied_timers", b"insert_runs", b"redo(", b"halt_run"],
}


class Blow:
    """One fault in the making: where it falls, its own dice, and its record."""

    def __init__(self, cluster, target, dice, fault, history):
        self._cluster = cluster
        self._target = target
        self._dice = dice
        self._fault = fault
        self._history = history

    def strike(self, act):
        """The fault counts only if it took effect."""
        if has_hit := act(self):
            self._fault.ended = time.time()
            self._history.faults.append(self._fault)
        return has_hit

    def kill(self):
        return self._end(signal.SIGKILL, -signal.SIGKILL)

    def terminate(self):
        return self._end(signal.SIGTERM, 0)

    def deploy(self):
        """Applies the other version of the code, and then replaces each runner in turn."""
        cluster = self._cluster
        version = 3 - cluster.version
        # An apply that fails may have committed, so it is repeated and not given up.
        if not wait_until(lambda: cluster.stopped or not apply(cluster, version).returncode, 180):
            raise AssertionError(apply(cluster, version).stderr)
        cluster.version = version
        for runner in [each for each in cluster.members if each.role == "runner"]:
            while runner.version != version and (runner.ending.locked() or runner.is_alive):
                fault = Fault("SIGTERM runner", runner.name, time.time())
                blow = Blow(cluster, runner, self._dice, fault, self._history)
                if not blow.strike(Blow.terminate):
                    time.sleep(0.2)
        return True

    def stop(self):
        if not self._is_at_work():
            return False
        service = self._target.service
        # A runner's workers stop with it, as on a frozen host, or else go on without heartbeats.
        workers = service.workers() if self._dice.random() < 0.6 else []
        return self._suspend([psutil.Process(service.process.pid), *workers])

    def kill_worker(self):
        return self._on_worker(lambda worker: worker.kill())

    def terminate_worker(self):
        return self._on_worker(lambda worker: worker.terminate())

    def stop_worker(self):
        return self._on_worker(lambda worker: self._suspend([worker]))

    def crash(self):
        return self._take_down("kill")

    def shut_down(self):
        return self._take_down("stop")

    def wipe(self):
        return self._take_down("wipe")

    def fail_over(self):
        primary, replica = self._cluster.servers.postgres, self._cluster.add_replica()
        self._dice.choice([primary.kill, primary.kill, primary.stop])()
        self._cluster.switch_to(replica)
        time.sleep(self._dice.choice([0, 1, LEASE + 1]))  # while the addresses lead to a standby
        promote(replica)
        return True

    def read_only(self):
        server = self._cluster.servers.postgres
        was_met = server.watch_log("25006")
        server.configure("default_transaction_read_only", "on")
        has_hit = self._last_once(was_met)
        server.configure("default_transaction_read_only", "off")
        return has_hit

    def fill_disk(self):
        server = self._cluster.servers.postgres
        if server.disk.refusal:
            return False
        was_met = server.watch_log("53100")
        has_hit = wait_until(server.disk.fill, 3) and self._last_once(was_met)
        server.disk.make_room()
        self._cluster.restart("postgres")  # it ends if it cannot write its write-ahead log
        return has_hit

    def take_connections(self):
        """Another application takes each one that is free, also those of links that are cut."""
        server = self._cluster.servers.postgres
        was_met = server.watch_log("53300")

        def take_all():
            with suppress(psycopg.OperationalError):
                while True:
                    taken.enter_context(closing(psycopg.connect(server.url_of("neighbour"))))

        with ExitStack() as taken:
            take_all()
            links = [proxy for (_, to), proxy in self._cluster.links.items() if to == "postgres"]
            some = self._dice.sample(links, self._dice.randint(1, len(links)))
            was_cut = sum(proxy.cut() for proxy in some)
            ends = time.monotonic() + self._dice.choice([1, 2, LEASE + 2])
            while time.monotonic() < ends:
                take_all()
                time.sleep(0.1)
        return was_met() or self._as_cut(was_cut)

    def memory_alarm(self):
        def set_limit(share, alarm):
            self._ask_rabbitmq(f"vm_memory_monitor set_vm_memory_high_watermark [{share}]")
            alarms = self._ask_rabbitmq("rabbit_alarm get_alarms")
            return alarms and ("memory" in alarms) == alarm

        raised = wait_until(lambda: set_limit(0.0, alarm=True), 20)
        # Some outlast the time for which a publisher waits for a confirm.
        time.sleep(self._dice.choice([1, 3, 11]))
        assert wait_until(lambda: set_limit(0.6, alarm=False), _TIMEOUT), "the alarm stays on"
        return raised

    def cut(self):
        proxy = self._cluster.links[self._target]
        proxy.refusing = True
        count = proxy.cut()
        time.sleep(self._outage(0, LEASE + 2))
        proxy.refusing = False
        return count > 0

    def freeze(self):
        proxy = self._cluster.links[self._target]
        before = proxy.times_held
        proxy.freeze()
        time.sleep(self._outage(0.7, LEASE + 2, 12))
        proxy.thaw()
        return proxy.times_held > before

    def lose_answer(self):
        proxy = self._cluster.links[self._target]
        before = proxy.answers_lost
        proxy.lose_answers(self._commit(), every=1)
        lost = wait_until(lambda: proxy.answers_lost > before, 1.5)
        proxy.lose_answers(b"", every=0)
        return lost

    def delay_request(self):
        return self._delay(self._commit(), cut_first=False)

    def delay_reconnection(self):
        return self._delay(b"reconnect_worker", cut_first=True)

    def _outage(self, short, *long):
        """Of a link, in seconds. Few outlast the lease, which costs a dozen new processes."""
        return self._dice.choice(long if self._dice.random() < 0.15 else [short, short, 1])

    def _last_once(self, was_met):
        if has_hit := wait_until(was_met, 3):
            time.sleep(self._dice.choice([0.5, 2, LEASE + 1]))
        return has_hit

    def _delay(self, request, cut_first):
        proxy = self._cluster.links[self._target]
        before, seconds = proxy.requests_late, self._dice.uniform(0.2, 1.5)
        proxy.delay_request(request, lambda: time.sleep(seconds))
        was_cut = cut_first and proxy.cut()
        wait_until(lambda: proxy.requests_late > before, 1.5)
        proxy.delay_request(None, None)
        is_late = wait_until(lambda: proxy.requests_late > before, seconds + 1)
        return is_late or self._as_cut(was_cut)

    def _as_cut(self, was_cut):
        """The fault has missed, but the checker must know of the connections that it has cut."""
        self._fault.kind = "database link cut"
        return bool(was_cut)

    def _commit(self):
        who, server = self._target
        return _PUBLISH if server == "rabbitmq" else self._dice.choice(_COMMITS[who.split()[0]])

    def _is_at_work(self):
        return self._target.is_alive and self._target.has_started

    def _end(self, number, expected):
        with self._target.ending:  # a deploy may be replacing it too
            return self._is_at_work() and self._replace(number, expected)

    def _replace(self, number, expected):
        member, service = self._target, self._target.service
        self._fault.pid = service.process.pid
        service.signal(number)
        wait_until(lambda: not member.is_alive, _TIMEOUT)
        if (code := service.process.poll()) != expected:
            detail = f"{service.log_path.name}: its exit code after {number.name} is {code}"
            breach = Breach("a service ends cleanly when it is told to", detail)
            self._history.incidents.append(breach)
            service.kill()
        time.sleep(self._dice.uniform(0, 1))
        member.start()
        wait_until(lambda: member.has_started or not member.is_alive, _TIMEOUT)
        return True

    def _suspend(self, processes):
        try:
            _signal(processes, signal.SIGSTOP)
            stopped = wait_until(lambda: processes[0].status() == psutil.STATUS_STOPPED, 10)
            time.sleep(LEASE + self._dice.uniform(1, 2.5))
            return stopped
        finally:
            _signal(processes, signal.SIGCONT)

    def _on_worker(self, act):
        try:
            workers = self._target.service.workers() if self._is_at_work() else []
            # One that has no connection yet is still importing.
            workers = [each for each in workers if is_alive(each) and each.net_connections()]
            if workers:
                worker = self._dice.choice(workers)
                self._fault.pid = worker.pid
                return act(worker) is not False
        except psutil.Error:  # the sockets of one that is just ending may be denied
            pass
        return False

    def _take_down(self, how):
        server = getattr(self._cluster.servers, self._target)
        was_up = server.pid is not None
        getattr(server, how)()
        went_down = was_up and server.pid is None
        time.sleep(self._dice.choice([0, 0, 1, LEASE + 1]))
        self._cluster.restart(self._target)
        return went_down

    def _ask_rabbitmq(self, call):
        broker = self._cluster.servers.rabbitmq
        identity = broker._identity()
        program = programs.rabbitmq(identity.series, fetch=False).erlang_bin / "erl_call"
        address = f"127.0.0.1:{identity.ports['distribution']}"
        return subprocess.run(
            [program, "-R", "-address", address, "-a", call],
            env={"HOME": str(broker.directory)},  # where its cookie is
            capture_output=True,
            text=True,
            timeout=_TIMEOUT,
        ).stdout


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
