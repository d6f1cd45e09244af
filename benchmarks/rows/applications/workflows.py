"""Workflows: their checkpoints, their children, their wake-ups, and what sleeping ones cost."""

from benchmarks.ours import sleepers
from benchmarks.ours import workflows as ours
from benchmarks.peers.absurd import driver as absurd
from benchmarks.peers.dbos import driver as dbos
from benchmarks.row import Row, Target
from benchmarks.rows.runs import latency
from benchmarks.rows.scale import idle
from benchmarks.workloads import CHECKPOINTS

WORKFLOWS, PEER_WORKFLOWS = 10_000, 2_000
CHILDREN, PEER_CHILDREN = 10_000, 2_000

_CHECKPOINTS = Row(
    "checkpoints",
    f"{WORKFLOWS:,} workflows of {CHECKPOINTS} no-op checkpoints, to the last outcome",
    {
        "Taskcore": lambda turn: ours.checkpoints(turn, turn.scaled(WORKFLOWS)),
        "Absurd": lambda turn: absurd.checkpoints(turn, turn.scaled(PEER_WORKFLOWS)),
        "DBOS": lambda turn: dbos.checkpoints(turn, turn.scaled(PEER_WORKFLOWS)),
    },
    [
        Target(f"rate, to {peer}", ("Taskcore", "steps /s"), ">=", 5, over=(peer, "steps /s"))
        for peer in ("Absurd", "DBOS")
    ],
)

_CHILDREN = Row(
    "children",
    f"one parent starts {CHILDREN:,} children, and reads their results",
    {
        "Taskcore": lambda turn: ours.children(turn, turn.scaled(CHILDREN)),
        "DBOS": lambda turn: dbos.children(turn, turn.scaled(PEER_CHILDREN)),
    },
    [Target("rate, to DBOS", ("Taskcore", "children /s"), ">=", 50, over=("DBOS", "children /s"))],
)

_WAKE = Row(
    "wake",
    f"{latency.COUNT} signals, and as many ends of a last child: to the workflow going on",
    {
        "workflows": lambda turn: ours.wake_ups(turn, turn.scaled(latency.COUNT)),
        "submits": latency.ROW.sides["Taskcore"],
    },
    [
        Target(
            f"{cause}, to a submit",
            ("workflows", f"{cause} ms"),
            "<=",
            2,
            over=("submits", "median ms"),
        )
        for cause in ("signal", "child's end")
    ],
)

_SLEEPERS = idle.row_beside(
    "sleepers", f"{sleepers.COUNT:,} sleeping workflows", sleepers.template, ours.SOURCE
)

ROWS = (_CHECKPOINTS, _CHILDREN, _WAKE, _SLEEPERS)
