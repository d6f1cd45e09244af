"""Oban's side of each workload."""

from benchmarks.peers.peer import Peer
from benchmarks.punctuality import await_starts
from benchmarks.row import Figures
from benchmarks.turn import Turn, verify

_AT_ONCE = 500
_ALL_ENDED = """
    select not exists (
        select from oban_jobs where state in ('scheduled', 'available', 'executing'))
"""


def jobs(turn: Turn, count: int) -> Figures:
    began = float(_working(turn, processes=2).run("enqueue", count))
    return {"rate /s": count / (_finish(turn, count) - began)}


def paced(turn: Turn, count: int) -> list[float]:
    calls = _working(turn, processes=1).pace(count)
    _finish(turn, count)
    return calls


def timers(turn: Turn, count: int, apart_ms: int) -> Figures:
    # It finds a job that has fallen due only by polling, which it calls staging.
    peer = _working(turn, processes=1 if apart_ms else 2, staging_seconds=0.001)
    figures = await_starts(turn, peer.set_timers(count, apart_ms))
    _finish(turn, count)
    return figures


def _working(turn: Turn, processes: int, staging_seconds: float = 1) -> Peer:
    peer = Peer(turn, "oban")
    peer.run("install")
    peer.start_workers(processes, _AT_ONCE, staging_seconds)
    return peer


def _finish(turn: Turn, count: int) -> float:
    ended = turn.when("the last outcome", _ALL_ENDED)
    done = "select count(*) from oban_jobs where state = 'completed' and meta ? 'return'"
    verify("Jobs that succeeded", turn.value(done), count)
    return ended
