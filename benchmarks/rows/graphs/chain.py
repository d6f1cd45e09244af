"""How soon a task starts after the one that it waits for, with few tasks applied and with many."""

from benchmarks.hops import FLOWS, await_hops
from benchmarks.ours import driver as ours
from benchmarks.ours import graphs
from benchmarks.ours.fleet import Fleet
from benchmarks.peers.airflow import driver as airflow
from benchmarks.peers.dbos import driver as dbos
from benchmarks.peers.dramatiq import driver as dramatiq
from benchmarks.peers.pgqueuer import driver as pgqueuer
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn

LENGTH = 100
AIRFLOW_LENGTH = 30
CHAINS = 100
MANY = "many tasks"


def _length(turn: Turn, length: int = LENGTH) -> int:
    return turn.scaled(length, least=3)


def _ours(turn: Turn, chains: int) -> Figures:
    length = _length(turn)
    source = graphs.write_source(turn.folder, graphs.chains, length, chains)
    client = Fleet(turn, source=source).client
    for flows in range(1, FLOWS + 1):
        client.submit("chain0_0")
        figures = await_hops(turn, length, flows)
    ours.await_runs(turn, length * FLOWS)
    return figures


_FEW, _MANY = ("Taskcore", "hop ms"), (MANY, "hop ms")

ROW = Row(
    "chain",
    f"a chain of {LENGTH} no-op tasks, alone and among {LENGTH * CHAINS:,} tasks: each hop",
    {
        "Taskcore": lambda turn: _ours(turn, 1),
        MANY: lambda turn: _ours(turn, CHAINS),
        "DBOS": lambda turn: dbos.chain(turn, "queued_link", _length(turn)),
        "DBOS, steps": lambda turn: dbos.chain(turn, "steps", _length(turn)),
        "Airflow": lambda turn: airflow.chain(turn, _length(turn, AIRFLOW_LENGTH)),
    },
    [
        Target("hop, to Airflow", _FEW, "<=", 1 / 50, over=("Airflow", "hop ms")),
        Target("hop, to DBOS", _FEW, "<=", 1 / 6, over=("DBOS", "hop ms")),
        Target("many tasks: hop, to few", _MANY, "<=", 1.5, over=_FEW),
    ],
    context={
        "PgQueuer": lambda turn: pgqueuer.chain(turn, _length(turn)),
        "Dramatiq": lambda turn: dramatiq.chain(turn, _length(turn)),
    },
    once={"DBOS, steps", "Airflow"},
)
