"""A worker process: it imports the tasks, and runs rounds for as long as its supervisor lives."""

import atexit
import ctypes
import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NoReturn, TypeVar

from taskcore.definitions import snapshots
from taskcore.definitions.sources import load_sources
from taskcore.execution import stalls
from taskcore.execution.hooks import BUILT_IN, StartHooks
from taskcore.execution.outcome import OutOfMemory, describe
from taskcore.execution.ports import GivenUp
from taskcore.execution.reporting import FAILURE_LOG
from taskcore.model.errors import InvalidInput
from taskcore.model.sentences import from_json, sentence
from taskcore.service.logs import configure_logs, enable_own_loggers
from taskcore.store.claims.rounds import WorkerStore
from taskcore.store.shell.jobs import JobStore
from taskcore.worker.event_loop import start_loop
from taskcore.worker.main_thread import MainThread
from taskcore.worker.rounds import Capacity, Rounds
from taskcore_runner.figures import summed
from taskcore_runner.kinds.resources import WorkerResources
from taskcore_runner.kinds.work_source import KindSource
from taskcore_runner.wire import Message, Wire

T = TypeVar("T")
_PR_SET_PDEATHSIG = 1
# Seconds to clean up when the process is wanted gone. Sentry waits as long to send its events.
_LEAST_CLEAN_UP = 2.0
_HALTED = sentence("halted", "Halted.")


def main(descriptor: int, sources: list[str]) -> NoReturn:
    if sys.platform == "linux":
        # Die with the supervisor. The kernel does this even while a handler holds the interpreter's
        # lock.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.set_inheritable(descriptor, False)
    wire = Wire(socket.socket(fileno=descriptor))
    configure_logs("worker", runs_application=True)
    messages = wire.receive()
    first = next(messages, None) or _exit(1)
    os.set_inheritable(first["lock_file"], False)
    if snapshot := first["snapshot"]:
        snapshots.import_from(snapshot)
    try:
        declared = load_sources(sources)
        for each in declared.values():
            each.parameters.prepare()
    except InvalidInput as error:
        wire.send({"invalid": str(error)}, wait=True)
        _exit(2)
    loop = start_loop()
    hooks = StartHooks(lambda: loop)
    try:
        # The built-in hooks come last, so that they find what the application has set up.
        hooks.start([*(each.task.hooks for each in declared.values()), BUILT_IN])
    except (Exception, SystemExit) as error:
        enable_own_loggers()
        logging.getLogger("taskcore").exception("An on_start hook failed.")
        wire.send({"invalid": f"An on_start hook failed: {describe(error)}"}, wait=True)
        _clean_up(hooks, _LEAST_CLEAN_UP)
        _exit(2)
    enable_own_loggers()
    queues = {name: d.task.options.queue for name, d in declared.items()}
    names = {
        name: {"accepted": d.parameters.accepted, "required": d.parameters.required}
        for name, d in declared.items()
    }
    isolated = [name for name, each in declared.items() if each.task.options.isolated]
    wire.send({"tasks": queues, "parameters": names, "isolated": isolated}, wait=True)

    start = next((message for message in messages if "worker" in message), None) or _exit(1)
    if "django" in sys.modules:
        from taskcore.django.workers.hooks import install

        install(loop, start["django_connections"], start["processes"], first["lock_file"])
    capacity = Capacity(**start["capacity"])
    jobs = JobStore(start["url"], start["worker"])
    resources = WorkerResources(
        jobs,
        capacity.grace,
        start["ephemeral"],
        lambda: rounds.draining,
        lambda *given: rounds.limit(*given),
    )
    main_thread = MainThread() if isolated and start["has_one_slot"] else None

    def tell_supervisor() -> None:
        if main_thread and main_thread.is_spent:
            _kill_children()
        wire.send(_report(rounds), wait=True)

    rounds: Rounds = Rounds(
        {name: (each.task, each.parameters) for name, each in declared.items()},
        WorkerStore(start["url"], start["worker"], start["queues"]),
        capacity,
        partial(KindSource, resources),
        tell_supervisor,
        loop,
        main_thread,
    )
    rounds.isolate(start["isolated"] + isolated)
    _drain_on_signals(rounds)
    threading.Thread(
        target=_follow_supervisor, args=(messages, wire, rounds), name="wire", daemon=True
    ).start()
    # Imported objects live for ever, and reference counts free a round's many short-lived ones. So
    # the garbage collector can skip the first, and run less often.
    gc.freeze()
    gc.set_threshold(20_000)
    run = partial(_run_until_drained, rounds, wire, main_thread)
    if main_thread:
        main_thread.serve(run)
    else:
        run()
    _clean_up(hooks, _LEAST_CLEAN_UP if rounds.hangs.has_any else capacity.grace)
    _exit(0)


def _run_until_drained(rounds: Rounds, wire: Wire, main_thread: MainThread | None) -> None:
    """Any other ending is that of the process, whichever thread this is."""
    try:
        rounds.run()
    except GivenUp:
        _exit(3)
    except BaseException:
        try:
            traceback.print_exc()
        finally:
            _exit(1)
    wire.send(_report(rounds), wait=True)
    if main_thread and rounds.hangs.has_any:
        FAILURE_LOG.flush()
        _exit(0)  # the call goes on, and only this stops it


def _kill_children() -> None:
    """So that none of them overlaps a retry. The supervisor kills the rest of the group later."""
    import psutil  # few workers need it

    for child in psutil.Process().children(recursive=True):
        with suppress(OSError, psutil.Error):
            if os.getpgid(child.pid) == os.getpid():
                child.kill()


def _clean_up(hooks: StartHooks, seconds: float) -> None:
    """A hook may wait for a handler that hangs, and this process must still end."""
    with suppress(RuntimeError):  # the system refuses another thread
        threading.Timer(seconds, _exit, [0]).start()
    FAILURE_LOG.flush()
    hooks.close()
    # `_exit` skips these. They send what Sentry, OpenTelemetry and log handlers still hold.
    atexit._run_exitfuncs()


def _drain_on_signals(rounds: Rounds) -> None:
    """A service manager may signal every process of the runner, not only its supervisor."""
    stops = signal.SIGTERM, signal.SIGINT
    usual = {stop: signal.signal(stop, lambda *_: rounds.drain()) for stop in stops}
    block = partial(signal.pthread_sigmask, signal.SIG_BLOCK, stops)
    unblock = partial(signal.pthread_sigmask, signal.SIG_UNBLOCK, stops)

    def restore() -> None:
        for stop, handler in usual.items():
            signal.signal(stop, handler)
        usual.clear()  # the child's own handlers are for its children too
        unblock()

    # A child that a handler forks must still end on these signals. They are blocked during the
    # fork, so that one which comes at once is not lost.
    os.register_at_fork(before=block, after_in_parent=unblock, after_in_child=restore)


def _follow_supervisor(messages: Iterator[Message], wire: Wire, rounds: Rounds) -> NoReturn:
    for message in messages:
        if backoff := message.get("backoff"):
            rounds.backoff.workers, rounds.backoff.alike = backoff
        if tasks := message.get("isolated"):
            rounds.isolate(tasks)
        if slots := message.get("slots"):
            rounds.resize(slots)
        if notifications := message.get("notifications"):
            rounds.notify(notifications)
        if work := message.get("work"):
            rounds.wake(work)
        for halt in message.get("halts", ()):
            reason = from_json(halt["reason"]) if halt["reason"] else _HALTED
            rounds.halt(halt["run"], halt["attempt"], reason)
        for batch, at in message.get("resumed", ()):
            rounds.resumed(batch, at)
        if message.get("drain"):
            rounds.drain()
        if message.get("report"):
            wire.send(_report(rounds), wait=True)
        if notifications and not rounds.busy:
            # It would not claim before then, and waking for each message costs more than the run.
            time.sleep(max(0, rounds.backoff.until - time.monotonic()))
    # The supervisor has gone, so end this process and those that its handlers started.
    os.killpg(0, signal.SIGKILL)
    _exit(1)


def _report(rounds: Rounds) -> Message:
    figures = summed(_taken(rounds.claims.recorded), _taken(rounds.claims.lateness))
    return {
        "busy": rounds.busy,
        "draining": rounds.draining,
        "is_safe_to_end": rounds.is_safe_to_end,
        "wants_replacing": rounds.wants_replacing,
        "raised_memory_error": OutOfMemory.was_raised,
        "hung_tasks": sorted(rounds.hangs.tasks),
        "stalls": [stall.to_json() for stall in stalls.current()],
        **figures,
    }


def _taken(queue: deque[T]) -> Iterator[T]:
    # Two threads may report at once.
    with suppress(IndexError):
        while True:
            yield queue.popleft()


def _exit(code: int) -> NoReturn:
    """Without waiting for threads: a handler that ignored its halt is still running."""
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    os._exit(code)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
