"""Reads the witness's tables and the handlers' records into a history."""

import math
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from tests.chaos.evidence.history import Event, Execution, Move, Policy, Run, Step, Work, Worker

_POLICIES = """
    select to_json(p) from (
        select name, kind, retries, on_crash, transactional, missed, overlap, serial, uses, per,
               concurrency * coalesce(chunk, 1) most_at_once, rate_starts, rate_seconds, schedule,
               job -> 'for_each' is not null for_each, coalesce(timeout, item_timeout) timeout,
               expires, window_opens is not null has_window, tenant_concurrency, tenant_rate_starts,
               tenant_rate_seconds, round(pause_on_failures * 100) brake, notify <> '{}' notifies,
               array(select upstream from taskcore.edges where downstream = name) after
        from taskcore.tasks) p"""
_BACKFILLED = {"hourly": "hour", "nightly": "day"}


def gather(history, fleet):
    history.policies = dict(_policy(**row) for [row] in fleet.sql(_POLICIES))
    history.shared_limits = dict(fleet.sql("select name, concurrency from taskcore.shared_limits"))
    runs = _replay(history, fleet.sql("select * from witness.changes order by number"))

    for run, item in fleet.sql("select * from witness.payments"):
        _work(runs[run], item).payments += 1
    for run, *debit in fleet.sql("select * from witness.debits"):
        runs[run].debits.append(tuple(debit))
    executions = (*_handlers(fleet), *_jobs(fleet.folder / "jobs.txt"), *_procedures(fleet))
    for run, item, execution in executions:
        (_work(runs[run], item).executions if run in runs else history.strays).append(execution)
    committed = {each for [each] in fleet.sql("select * from witness.commits")}
    for call in history.calls:
        if call.transaction and call.fate == "unknown":
            call.fate = "done" if call.transaction in committed else "undone"
            call.committed = math.inf
    # Ticks never cease, so those after the calm are left out.
    history.runs = [
        run
        for run in runs.values()
        if not history.policies[run.task].period or run.time <= history.calm_at
    ]


def _policy(name, per, schedule, **fields):
    grain = _BACKFILLED.get(name, None if per == "key" else per)
    period = int(schedule["every"] or 60) if schedule and not grain else None
    for rate in ("rate", "tenant_rate"):
        starts, seconds = fields.pop(f"{rate}_starts"), fields.pop(f"{rate}_seconds")
        fields[rate] = starts and (starts, seconds)
    return name, Policy(grain=grain, period=period, **fields)


def _replay(history, changes):
    runs, forgotten = {}, set()
    for _, at, began, xid, subject, action, row in changes:
        if subject in ("runs", "items"):
            state = "deleted" if action == "delete" else row["state"]
            in_doubt = "in_doubt" in (row["state"], row.get("end_reason"))
            move = Move(at, state, row["worker_id"], row["attempt"], xid, in_doubt, row["error"])
            move.code, move.began = _code(row), began
            code = row["message_code" if subject == "runs" else "error_code"]
            if code == "later" and state in ("scheduled", "queued", "pending"):
                move.postponed_until = _seconds(row["due_at"])
        match subject, action:
            case "runs", "insert":
                runs[row["id"]] = Run(
                    [move],
                    id=row["id"],
                    task=row["task"],
                    key=row["key"],
                    label=row["params"].get("label"),
                    tenant=row["tenant"],
                    params=row["params"],
                    time=_seconds(row["time"]),
                    replaces=row["replaces"],
                )
                if parent := row["parent"]:
                    above = runs[parent].ancestors if parent in runs else []
                    runs[row["id"]].ancestors = [parent, *above]
            case "runs", _:
                runs[row["id"]].result = row["result"]
                runs[row["id"]].moves.append(move)
                runs[row["id"]].finished_at = _seconds(row["finished_at"])
            case "items", _:
                # Retention unties a ledger from its run before it deletes the items.
                owner = row["run_id"] or next(
                    each["run_id"]
                    for *_, each in changes
                    if each.get("ledger_id") == row["ledger_id"] and each.get("run_id")
                )
                _work(runs[owner], row["key"]).moves.append(move)
            case "workers", "insert":
                runner = int(row["runner"].rpartition(":")[2])
                history.workers[row["id"]] = Worker(row["pid"], runner)
            case "workers", "delete":
                worker = history.workers[row["id"]]
                worker.released_in, worker.past_lease = xid, row["past_lease"]
            case "steps", _:
                runs[row["run_id"]].stored.setdefault(row["name"], (at, row["value"]))
            case "logs", _:
                runs[row["run_id"]].log.append(row["text"])
            # One that comes again after retention has deleted it is rightly listed again.
            case "rejected", "delete":
                forgotten.add(row["message_id"])
            case "rejected", _ if row["message_id"] not in forgotten:
                history.rejected.append(row["message_id"])
            case "tombstones", _:
                history.cancels.setdefault(row["key"], at)
            case "deliveries", _:
                history.sends.append((Path(row["receiver"]).stem, at))
            case "outbox", _:
                history.published.append(Event(row["run_id"], row["state"], began, at))
    return runs


def _code(row):
    """Of a run in doubt, that of the cause."""
    cause = row["error_code"] == "outcome_unknown" and row["error_args"]["cause"]
    return cause.get("code") if isinstance(cause, dict) else row["error_code"]


def _seconds(text):
    return datetime.fromisoformat(text).timestamp() if text else 0


def _work(run, item):
    return run if item is None else run.items.setdefault(item, Work())


def _handlers(fleet):
    executions = {}
    for line in fleet.effects("executions"):
        if "step" in line:
            _note_step(executions[line["id"]], line)
        elif "remark" in line:
            executions[line["id"]].remarks.append(line["remark"])
        elif "outcome" in line:
            execution = executions[line["id"]]
            execution.outcome, execution.ended = line["outcome"], line["at"]
        else:
            execution = executions[line["id"]] = Execution(
                line["at"], line["pid"], line["attempt"], token=line["token"]
            )
            execution.upstream = line["upstream"]
            execution.runner, execution.version = line["runner"], line["version"]
            yield line["run"], line["item"], execution


def _note_step(execution, line):
    """No handler takes two steps at once, so each line is about the latest."""
    steps, at = execution.steps, line["at"]
    match line["event"]:
        case "asked":
            facts = line["kind"], line["step"], at, execution.began, line["seconds"], line["count"]
            steps.append(Step(*facts))
        case "called":
            steps[-1].token, steps[-1].result = line["token"], line["value"]
        case "answered":
            steps[-1].answered, steps[-1].value = at, line["value"]
        case "suspended":
            steps[-1].suspended = True


def _procedures(fleet):
    for run, began, ended in fleet.sql("select run, began, ended from witness.postings"):
        yield run, None, Execution(began, outcome=ended and "ok", ended=ended or math.inf)


def _jobs(path):
    launches = defaultdict(list)
    for line in path.read_text().splitlines() if path.exists() else ():
        run, word = line.split()
        if word == "began":
            launches[run].append(Execution(0))
            yield int(run), None, launches[run][-1]
        else:
            launches[run][-1].outcome = "ok" if word == "ended" else word
