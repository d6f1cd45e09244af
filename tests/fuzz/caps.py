"""Runs a function in a child process that the kernel holds to so much memory and CPU time."""

import multiprocessing
import resource
import signal
import traceback

from taskcore import InvalidInput

# A child of pytest itself would start with all of its threads' address space.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [
        "pydantic.main",
        "taskcore.definitions.task_files.reader",
        "taskcore.definitions.templates.rendering",
        "taskcore_runner.kinds.procedure.kind",
        "taskcore_runner.kinds.shell.kind",
        "tests.fuzz.limits",
    ]
)


def cap(pid, seconds, megabytes, memory=resource.RLIMIT_AS):
    resource.prlimit(pid, resource.RLIMIT_CPU, (seconds, seconds + 1))
    resource.prlimit(pid, memory, (megabytes * 2**20,) * 2)
    resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))


def refusal(function, *arguments, seconds=10, megabytes=512):
    """The text of its InvalidInput, or None if it returns. Anything else is an AssertionError."""
    ours, theirs = _processes.Pipe(duplex=False)
    child = _processes.Process(target=_run, args=(theirs, seconds, megabytes, function, arguments))
    with ours:
        with theirs:
            child.start()
        try:
            refused, fault = ours.recv()
        except EOFError:
            refused = fault = None
    child.join()
    assert child.exitcode != -signal.SIGXCPU, f"It took over {seconds} s of CPU time."
    assert not fault and not child.exitcode, fault or f"It ended with {child.exitcode}."
    return refused


def assert_holds(limit, *arguments, seconds=10, megabytes=512):
    """At the limit it works in `seconds`. Just past it and far past it, it names the cause."""
    caps = {"seconds": seconds, "megabytes": megabytes}
    assert refusal(limit.trial, limit.most, *arguments, **caps) is None
    for size in (limit.most + 1, limit.far):
        refused = refusal(limit.trial, size, *arguments, **caps) or "It was accepted."
        assert limit.words in refused and len(refused.splitlines()[0]) < 500, refused[:1000]


def _run(pipe, seconds, megabytes, function, arguments):
    cap(0, seconds, megabytes)
    try:
        function(*arguments)
        pipe.send((None, None))
    except InvalidInput as error:
        pipe.send((str(error), None))
    except Exception:
        pipe.send((None, traceback.format_exc(-8)))
