-- Ends a batch if it is done, halted or out of time, once nothing is in flight. Pauses it if its brake
-- has tripped, or its trial is over. Anyone may call it.
create or replace function taskcore.conclude_batch(p_run bigint) returns void
language plpgsql {INDEXED} as $$
declare
    r taskcore.runs;
    s record;
    l record;
    v_soon timestamptz := clock_timestamp() + interval '1 minute';
begin
    -- Most calls end here, without a lock that would delay the rounds of other workers.
    select * into r from taskcore.runs where id = p_run;
    if r.state is distinct from 'running' or r.worker_id is not null or (
        (r.halt is not null or r.deadline is null or r.deadline > clock_timestamp())
        and exists (select from taskcore.worker_counters where run_id = p_run and running > 0)
        and not (select braked from taskcore.ledgers where id = r.ledger_id)
    ) then
        return;
    end if;

    r := taskcore.lock_run(p_run);
    if r.state <> 'running' or r.worker_id is not null then
        return;
    end if;
    if r.halt is null and r.deadline <= clock_timestamp() then
        update taskcore.runs
        set halt = 'timeout',
            halt_reason = taskcore.reason('timed_out', json_build_object('seconds', t.timeout))
        from taskcore.tasks t where id = p_run and t.name = task returning runs.* into r;
    end if;
    select * into s from taskcore.ledger_counts(r.ledger_id);
    select withheld, braked into l from taskcore.ledgers where id = r.ledger_id;
    if l.braked and r.halt is null and s.pending - s.running > l.withheld then
        perform taskcore.brake_batch(r);
    elsif s.running > 0 then
        return;
    elsif r.halt is not null or s.pending <= l.withheld then
        perform taskcore.close_batch(r);
    elsif r.trial_end is not null and l.withheld = 0 then
        perform taskcore.conclude_trial(r, s.pending);
    elsif exists (
        select from taskcore.items
        where suspect in (false, true) and ledger_id = r.ledger_id and due_at < v_soon
    ) then
        return;  -- The count below is costly, and this is called again soon.
    elsif s.pending - l.withheld > (
        select count(*) from taskcore.items
        where suspect in (false, true) and ledger_id = r.ledger_id and due_at is not null
    ) then
        perform taskcore.rewind_cursors(r);
    end if;
end $$;

-- The workers' cursors may pass items that another round locked and did not claim. Once one has
-- reached the end, this resets them all, so that the workers find such items.
create or replace function taskcore.rewind_cursors(r taskcore.runs) returns void
language plpgsql {INDEXED} as $$
begin
    update taskcore.worker_counters set cursor = 0
    where run_id = r.id
      and (select max(cursor) from taskcore.worker_counters where run_id = r.id) = r.ledger_id + {LEDGER_SPAN};
    if found then
        perform taskcore.notify_work(t, r.id) from taskcore.tasks t where name = r.task;
    end if;
end $$;

-- Pauses a locked, open batch although nobody has asked, and so alerts.
create or replace function taskcore.pause_batch(r taskcore.runs, p_alert_kind text, p_reason json)
returns void language sql {INDEXED} as $$
    select taskcore.sample_batch(r);
    update taskcore.runs set state = 'paused', deadline = null, halt_reason = p_reason where id = r.id;
    select taskcore.record_alert(
        p_alert_kind, r.id || ' ' || date_part('epoch', clock_timestamp()), r.task, r.id, p_reason);
    -- There may be room for another open batch now.
    select taskcore.notify_work(t) from taskcore.tasks t where name = r.task;
$$;

-- Why a batch has paused itself, or null if it has not. It is inlined.
create or replace function taskcore.own_pause(p_state taskcore.run_state, p_halt_reason json) returns json
language sql immutable as $$
    select case when p_state = 'paused' and p_halt_reason ->> 'code' in ('trial_is_over', 'too_many_failures')
                then p_halt_reason end
$$;

-- Ends a locked batch that has nothing in flight, on an exact count of its ledger. If that finds
-- items pending that it does not withhold, and it was not told to halt, it goes on instead.
create or replace function taskcore.close_batch(r taskcore.runs) returns void
language plpgsql {INDEXED} as $$
declare
    t taskcore.tasks;
    l taskcore.ledgers;
    c record;
    v_skipped integer;
    v_reason json;
begin
    select * into t from taskcore.tasks where name = r.task;
    select count(*) filter (where state = 'failed') failed,
           count(*) filter (where state = 'in_doubt') in_doubt,
           count(*) filter (where state in ('pending', 'running')) pending,
           coalesce(sum(weight) filter (where state in ('pending', 'running')), 0) weight_left
    into c from taskcore.items
    where id > r.ledger_id and id < r.ledger_id + {LEDGER_SPAN} and state <> 'succeeded';
    -- `keep` may have deleted the skipped items, so only the counters know how many there are.
    select skipped into v_skipped from taskcore.ledger_counts(r.ledger_id);
    perform taskcore.sample_batch(r) where r.finished_at is null;
    delete from taskcore.worker_counters where run_id = r.id;
    update taskcore.ledgers
    set skipped = v_skipped, failed = c.failed, in_doubt = c.in_doubt,
        succeeded = total - v_skipped - c.failed - c.in_doubt - c.pending,
        weight_done = greatest(0, weight_total - c.weight_left)
    where id = r.ledger_id returning * into l;

    if r.halt = 'stop' or (r.halt = 'timeout' and c.pending > l.withheld) then
        perform taskcore.end_run(r.id,
            case r.halt when 'stop' then 'stopped' else 'failed' end::taskcore.run_state,
            r.halt_reason);
    elsif c.pending > 0 and c.pending <= l.withheld and r.finished_at is null then
        perform taskcore.end_run(r.id, l.earlier_state, l.earlier_reason);
    elsif c.pending = 0 then
        if c.in_doubt > 0 or c.failed > greatest(
                t.tolerate_items, floor(t.tolerate_share * (l.total - l.bad_rows) + 1e-6)) then
            v_reason := taskcore.reason(
                case when c.in_doubt = 0 then 'items_failed' when c.failed = 0 then 'items_in_doubt'
                     else 'items_failed_and_in_doubt' end,
                json_build_object('failed', c.failed, 'in_doubt', c.in_doubt, 'total', l.total));
        end if;
        perform taskcore.end_run(r.id,
            case when v_reason is null then 'succeeded' else 'failed' end::taskcore.run_state,
            v_reason);
    end if;
    -- There may be room for another open batch now. Half, because a claim may be opening more.
    perform taskcore.notify_work(t) from taskcore.runs_at_work(t) runs where runs >= {OPEN_BATCHES} / 2;
end $$;
