-- The usual round of a large batch, at a lower cost: it records successes, and refills the slots that
-- the worker already has. It gives taskcore.item_round's reply.
--
-- It changes nothing and returns null unless taskcore.share_slots would give the worker just those slots.
-- That is so when concurrency is the only limit, no other batch of the task is at work, no worker
-- waits, and this one could get no more than it had.
create or replace function taskcore.refill_slots(
    p_worker bigint, p_run bigint, p_in_use integer, p_want integer, p_per_slot integer,
    p_ids bigint[], p_attempts integer[], p_results text
) returns json language plpgsql as $$
declare
    b record;
    successes record;
    claim record;
    v_recorded integer;
    v_slots integer;
    v_count integer;
begin
    select r.ledger_id, r.attempt, t.concurrency, x.taken, x.had, x.workers, x.cursor into b
    from taskcore.runs r, taskcore.tasks t, taskcore.limits, taskcore.ledgers l,
         lateral (select sum(slots) taken, max(slots) filter (where worker_id = p_worker) had, count(*) workers,
                         max(cursor) as cursor, bool_and(run_id = p_run and owed = 0) is_undisputed
                  from taskcore.worker_counters where task = r.task and slots + owed > 0) x
    where r.id = p_run and t.name = r.task and limits.task = r.task and l.id = r.ledger_id
      and x.is_undisputed and x.cursor < r.ledger_id + {LEDGER_SPAN}
      and (r.state = 'running' and r.worker_id is null and r.halt is null and r.trial_end is null
           and r.pause_on_failures is null) is true
      and t.pause_on_failures is null and t.keep = 'all' and not {HAS_LIMITS_BUT_CONCURRENCY}
      and not limits.throttled and limits.circuit_open_until is null and not l.braked and l.withheld = 0;
    v_slots := least(p_want, b.had - p_in_use);
    if (v_slots > 0 and b.taken <= b.concurrency
        and (v_slots = p_want or (b.taken = b.concurrency and b.had >= b.concurrency / b.workers))) is not true
    then
        return null;
    end if;

    successes := taskcore.record_successes(p_worker, p_ids, p_attempts, p_results);
    v_recorded := coalesce(cardinality(successes.ids), 0);
    v_count := least(v_slots::bigint * p_per_slot, 1000000);
    claim := taskcore.claim_items(
        p_worker, false, false, b.ledger_id, b.ledger_id + {LEDGER_SPAN}, v_count, false, b.cursor);
    update taskcore.worker_counters
    set running = running - v_recorded + claim.got, succeeded = succeeded + v_recorded,
        weight_done = weight_done + successes.weight_done,
        first_tries = first_tries + coalesce(cardinality(successes.passed), 0),
        cursor = claim.cursor, slots = p_in_use + (claim.got + p_per_slot - 1) / p_per_slot,
        asked_at = clock_timestamp()
    where run_id = p_run and worker_id = p_worker;
    return json_build_object(
        'claimed', claim.claimed, 'probe', false, 'attempt', b.attempt, 'spent', claim.got < v_count,
        'wait', case when claim.got < v_count or b.taken < b.concurrency then 0 else 0.5 end);
end $$;
