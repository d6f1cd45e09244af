"""What holds for every run, and for shell jobs and procedures."""

from itertools import pairwise

from taskcore.model.states import ENDED, MOVES
from tests.chaos.evidence.history import Breach
from tests.chaos.promises.attempts import claims_of

JOB_LOG = [f"line {number}" for number in range(1, 6)]
# The procedure lives on Taskcore's own server. These faults make it fail, with this SQLSTATE.
_REFUSALS = {
    "PostgreSQL read-only": "25006",
    "PostgreSQL failover": "25006",  # while the address leads to a standby
    "PostgreSQL disk full": "53100",
}


def runs_move_legally_and_end(history):
    for run in history.runs:
        for before, after in pairwise(run.moves):
            if after.state not in {"deleted", before.state, *MOVES[before.state]}:
                detail = f"{run} went from {before.state} to {after.state}"
                yield Breach("runs move only as the table allows", detail, run.id)
        if run.withdrawn:
            if run.first("running") < run.moves[-1].at or not run.label:
                yield Breach("only an unclaimed timer is withdrawn", str(run), run.id)
        elif run.last.state not in ENDED:
            detail = f"{run} is {run.last.state}"
            yield Breach("everything finishes once the faults stop", detail, run.id)
        elif run.first("deleted") < run.finished_at + history.retention:
            yield Breach("retention spares what is recent", str(run), run.id)
        moves = (move for work in (run, *run.items.values()) for move in work.moves)
        if any(move.state == "deleted" and move.in_doubt for move in moves):
            yield Breach("retention spares what is in doubt", str(run), run.id)


def jobs_launch_once(history):
    """No fault here ends a job or its spool, so one that was launched must be seen to its end."""
    for run in history.runs:
        policy = history.policies[run.task]
        if policy.kind != "shell" or (policy.for_each and not run.ancestors):
            continue
        # Each Later that was recorded accounts for one launch.
        laters = sum(claim.closed.postponed_until is not None for claim in claims_of(run))
        launches = [each.outcome for each in run.executions]
        outcomes, lines = launches[laters:], [x for x in run.log if x.startswith("line")]
        if launches[:laters] != ["later"] * laters:
            yield Breach("a postponed job is launched again", f"{run}: {launches}", run.id)
        elif len(outcomes) > 1:
            yield Breach("a job is launched at most once", str(run), run.id)
        elif run.last.state == "stopped":
            continue
        elif not outcomes and run.last.in_doubt:
            if sum(move.state == "running" for move in run.moves) < 2:
                yield Breach("a job is in doubt only after a crash", str(run), run.id)
        elif (outcomes, run.last.state) not in ((["ok"], "succeeded"), (["skipped"], "skipped")):
            detail = f"{run} is {run.last.state} ({run.last.error}), and its launches: {outcomes}"
            yield Breach("a job outlives its runner, and is re-attached", detail, run.id)
        elif lines != JOB_LOG * len(launches):
            yield Breach("a job's log has no gap and no repeat", f"{run}: {lines}", run.id)


def procedures_are_called_once(history):
    """No call fails of itself. Each run succeeds, crashes, is refused or is left in doubt."""
    for run in history.runs:
        policy = history.policies[run.task]
        if policy.kind != "procedure":
            continue
        endings = [claim.closed for claim in claims_of(run)]
        excused = sum(
            claim.closed.in_doubt or (policy.on_crash == "retry" and history.crashed(claim))
            for claim in claims_of(run)
        )
        if len(run.executions) > min(len(endings), excused + 1):
            detail = f"{run} made {len(run.executions)} calls, with {excused} in doubt or crashed"
            yield Breach(
                "a procedure is called again only after a doubt or a crash", detail, run.id
            )
        for claim in claims_of(run):
            end = claim.closed
            has_ended = any(call.ended <= end.at for call in run.executions)
            is_excused = (
                end.in_doubt or "Crashed 3" in (end.error or "") or _refused(history, claim)
            )
            if not {"succeeded": has_ended, "failed": is_excused}.get(end.state, True):
                detail = f"{run} is {end.state} ({end.error})"
                yield Breach("a procedure's outcome is the server's", detail, run.id)


def _refused(history, claim):
    return any(
        f"SQLSTATE {_REFUSALS[fault.kind]}" in (claim.closed.error or "")
        for fault in history.faults
        if fault.kind in _REFUSALS
        and fault.began < claim.closed.at
        and claim.taken.at < fault.ended
    )
