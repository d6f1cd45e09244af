"""The person on call, who steers the runs that need a person, and audits the counters."""

from contextlib import suppress

from tests.chaos.evidence.history import Breach
from tests.chaos.load.callers import AWAY

# Shell jobs are never launched again, and half of what is in doubt is left for retention to spare.
# A failed child is retried only with its parent, and a chore only by an action on many.
NEEDS_A_PERSON = """
    select r.id, r.task, r.state::text, doubt
    from taskcore.runs r join taskcore.tasks t on t.name = r.task
    left join taskcore.ledgers l on l.id = r.ledger_id,
    lateral (select coalesce(r.end_reason = 'in_doubt' or l.in_doubt > 0, false) doubt) d
    where r.state = 'paused' or (
        r.state = 'failed' and t.kind <> 'shell' and r.superseded is null and r.parent is null
        and r.task <> 'chore' and r.end_reason is distinct from 'final'
        and l.discarded is not true and not (doubt and mod(r.id, 2) = 0))"""
# A greeting may have a parameter that no runner's version of the code accepts.
_ENDLESS = """
    select id, task from taskcore.runs
    where task in ('endless_job', 'brood', 'greet') and finished_at is null and halt is null
      and created_at < now() - mod(id, 4) * interval '1s'"""
# So late that retention could have taken the run's children. An approval is never sent twice here,
# because that might make up for a lost wake-up.
_UNAPPROVED = """
    select id, key from taskcore.runs r
    where task = 'fulfil' and finished_at is null and (%s or created_at < now() - interval '30s')
      and not exists (select from taskcore.signals where run_id = r.id and name = 'approval')"""
_MISCOUNTED = """
    select r.id, counted, ledger
    from taskcore.runs r join taskcore.ledgers l on l.id = r.ledger_id and not l.discarded,
    lateral (select array[total, succeeded, skipped, failed, in_doubt, running] counted
             from taskcore.ledger_counts(r.ledger_id)) c,
    lateral (select array[count(*), count(*) filter (where state = 'succeeded'),
                          count(*) filter (where state = 'skipped'),
                          count(*) filter (where state = 'failed'),
                          count(*) filter (where state = 'in_doubt'),
                          count(*) filter (where state = 'running')] ledger
             from taskcore.items where ledger_id = r.ledger_id) i
    where counted <> ledger"""
_STALE_RESULTS = """
    select id, result from taskcore.runs
    where ledger_id is not null and result::jsonb is distinct from
        case when finished_at is not null then taskcore.batch_result(id, ledger_id)::jsonb end"""


def stay_on_call(fleet, callers, history, over):
    miscounted = set()
    while not over.wait(0.7):
        with suppress(*AWAY):
            for run, counted, ledger in fleet.sql(_MISCOUNTED):
                if run not in miscounted:
                    detail = f"{counted}, not {ledger} (total, and each state but pending)"
                    history.incidents.append(Breach("counters equal the ledger", detail, run))
                miscounted.add(run)
            for run, result in fleet.sql(_STALE_RESULTS):
                if run not in miscounted:
                    history.incidents.append(Breach("a batch's result is true", str(result), run))
                miscounted.add(run)
            for run, task in fleet.sql(_ENDLESS):
                callers.act("stop", task, run)
            for run, key in fleet.sql(_UNAPPROVED, bool(history.calm_at)):
                callers.signal("fulfil", key, "approval", run)
            for run, task, state, in_doubt in fleet.sql(NEEDS_A_PERSON):
                if state == "paused":
                    callers.act("resume", task, run)
                elif in_doubt:
                    callers.act("settle", task, run, "pending")
                else:
                    callers.act("retry", task, run)
