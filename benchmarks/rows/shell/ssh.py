"""Trivial jobs on one SSH host, against a shell loop over ssh."""

import shlex
import time

from benchmarks.ours.fleet import Fleet
from benchmarks.ours.shell import apply_jobs, start_host
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn, verify
from tests.harness.programs import program

COUNT = 200
AT_ONCE = 8


def _ours(turn: Turn) -> Figures:
    fleet, count = Fleet(turn), turn.scaled(COUNT)
    task = {"shell": 'echo "$n" >>done', "params": {"n": None}, "concurrency": AT_ONCE}
    apply_jobs(turn, start_host(turn), trivial=task)
    began = time.time()
    fleet.client.submit_many("trivial", [{"n": n} for n in range(count)])
    ended = turn.when(
        "the jobs",
        """select count(*) = %s from taskcore.runs
           where task = 'trivial' and state not in ('queued', 'scheduled', 'running')""",
        count,
    )
    return _figures(turn, count, ended - began)


def _loop(turn: Turn) -> Figures:
    sshd, count = start_host(turn), turn.scaled(COUNT)
    known = turn.folder / "known_hosts"
    known.write_text(f"[127.0.0.1]:{sshd.port} {sshd.host_key}\n")
    options = ["BatchMode=yes", "IdentityAgent=none", f"UserKnownHostsFile={known}"]
    ssh = [program("ssh"), "-nF", "none", "-i", str(sshd.key), *(f"-o{each}" for each in options)]
    job = shlex.join([*ssh, sshd.url, f"echo {{}} >>{shlex.quote(str(turn.folder))}/done"])
    began = time.time()
    turn.run("sh", "-c", f"seq 0 {count - 1} | xargs -P {AT_ONCE} -I{{}} {job}")
    return _figures(turn, count, time.time() - began)


def _figures(turn: Turn, count: int, seconds: float) -> Figures:
    done = sorted(map(int, (turn.folder / "done").read_text().split()))
    verify("Each job ran once", done == list(range(count)), True)
    return {"rate /s": count / seconds}


ROW = Row(
    "ssh",
    f"{COUNT} trivial jobs on one SSH host, {AT_ONCE} at once",
    {"Taskcore": _ours, "ssh loop": _loop},
    [Target("rate, to the loop", ("Taskcore", "rate /s"), ">=", 3, over=("ssh loop", "rate /s"))],
)
