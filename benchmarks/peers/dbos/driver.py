"""DBOS's side of each workload."""

from benchmarks.hops import FLOWS, await_hops
from benchmarks.peers.peer import Peer
from benchmarks.punctuality import await_stamps, await_starts
from benchmarks.row import Figures
from benchmarks.stamps import read_stamps
from benchmarks.turn import Turn, verify
from benchmarks.workloads import CHECKPOINTS, length_of_greetings

_ALL_ENDED = """
    select not exists (select from dbos.workflow_status where status in ('ENQUEUED', 'PENDING'))
"""


def timers(turn: Turn, count: int, apart_ms: int) -> Figures:
    peer = Peer(turn, "dbos")
    figures = await_starts(turn, peer.times_while_working("set_and_work", count, apart_ms))
    _finish(turn, count)
    return figures


def paced(turn: Turn, count: int) -> list[float]:
    calls = Peer(turn, "dbos").times_while_working("pace", count)
    await_stamps(turn, count)
    _finish(turn, count + 1)
    return calls


def chain(turn: Turn, workflow: str, length: int) -> Figures:
    Peer(turn, "dbos").start("chain", workflow, length, FLOWS)
    figures = await_hops(turn, length, FLOWS)
    _finish(turn, FLOWS if workflow == "steps" else FLOWS * length)
    return figures


def checkpoints(turn: Turn, count: int) -> Figures:
    seconds = _queued(turn, 2, (16, 0.02), ("checkpoints", count))
    _finish(turn, count)
    verify("Steps", turn.value("select count(*) from dbos.operation_outputs"), count * CHECKPOINTS)
    return {"steps /s": count * CHECKPOINTS / seconds}


def children(turn: Turn, count: int) -> Figures:
    seconds = _queued(turn, 3, (64, 0.05), ("fan_out", count))
    _finish(turn, count + 1)
    sums = [total for total, _ in read_stamps(turn.folder, "fan_out")]
    verify("The children's results", sums, [length_of_greetings(count)])
    return {"children /s": count / seconds}


def _queued(
    turn: Turn, processes: int, settings: tuple[int, float], work: tuple[object, ...]
) -> float:
    """The seconds until all have ended. `settings` are the arguments of `program.work`."""
    peer = Peer(turn, "dbos")
    for _ in range(processes):  # one at a time, because the first makes the schema
        peer.start_workers(1, *settings)
    began = float(peer.run("enqueue", *work))
    return turn.when("the last outcome", _ALL_ENDED) - began


def _finish(turn: Turn, count: int) -> None:
    workflows = "select count(*) from dbos.workflow_status where status"
    turn.when("the last outcome", f"select ({workflows} = 'PENDING') = 0")
    verify("Workflows that succeeded", turn.value(f"{workflows} = 'SUCCESS'"), count)
