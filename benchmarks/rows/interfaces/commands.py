"""How quickly the command line answers."""

import statistics
import sys
import time

from benchmarks.ours.fleet import COMMAND, Fleet
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn, verify

SAMPLES = 5


def _commands(turn: Turn) -> Figures:
    run = Fleet(turn).client.submit("noop", {"count": 100}).wait(60)
    commands = {
        "import click ms": ((sys.executable, "-c", "import click"), ""),
        "--help ms": ((COMMAND, "--help"), "Usage:"),
        "show ms": ((COMMAND, "show", run.id), "succeeded"),
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(turn.scaled(SAMPLES)):
        for name, (command, expected) in commands.items():
            began = time.perf_counter()
            output = turn.run(*command)
            times[name].append((time.perf_counter() - began) * 1000)
            verify(f"{command} prints {expected!r}", expected in output, True)
    return {name: statistics.median(each) for name, each in times.items()}


_CLICK = ("Taskcore", "import click ms")

ROW = Row(
    "commands",
    'taskcore --help and show, against python -c "import click"',
    {"Taskcore": _commands},
    [
        Target("--help, to import click", ("Taskcore", "--help ms"), "<=", 4, over=_CLICK),
        Target("show, to import click", ("Taskcore", "show ms"), "<=", 10, over=_CLICK),
    ],
)
