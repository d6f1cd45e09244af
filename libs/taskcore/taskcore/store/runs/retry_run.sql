-- The rule for `retry`: a refusal, or null if the action is allowed. The first refusal that applies wins.
create or replace function taskcore.refuse_retry(r taskcore.runs, p_all boolean) returns json
language sql {INDEXED} as $$
    select coalesce(
        case when r.finished_at is null then taskcore.refusal('state', taskcore.reason(
            'retry_before_end', json_build_object('run', r.id, 'state', r.state))) end,
        taskcore.refuse_changed(r),
        (select taskcore.refusal('state', taskcore.reason(
             'retry_past_retention', json_build_object('run', r.id)))
         where taskcore.is_kept_run(r.id) or (select discarded from taskcore.ledgers where id = r.ledger_id)),
        (select taskcore.refusal('state', duplicate -> 'reason')
         from taskcore.refuse_resend(r) duplicate where duplicate is not null),
        case
            when taskcore.is_replaced(r) then taskcore.refuse_restart(r)
            when r.end_reason = 'in_doubt' then taskcore.refusal('state', taskcore.reason(
                'retry_in_doubt', json_build_object('run', r.id)))
            when r.end_reason = 'final' and not p_all then taskcore.refusal('state', taskcore.reason(
                'retry_failed_for_good', json_build_object('run', r.id)))
            when r.ledger_id is null and r.state = 'succeeded' then taskcore.refusal('state', taskcore.reason(
                'retry_of_success', json_build_object('run', r.id)))
            else taskcore.refuse_restart(r)
        end,
        (select taskcore.refusal('state', taskcore.reason('no_item_to_retry', json_build_object(
             'run', r.id,
             'failed', case when c.failed > 0 then
                 taskcore.reason('some_failed_for_good', json_build_object('items', c.failed)) end,
             'in_doubt', case when c.in_doubt > 0 then
                 taskcore.reason('some_in_doubt', json_build_object('items', c.in_doubt)) end)))
         from taskcore.ledger_counts(r.ledger_id) c
         where c.pending = 0 and (c.failed = 0 or (p_all is not true and not exists (
             select from taskcore.items_after(r.ledger_id, 'failed', 0) where not final)))))
    where r.id is not null
$$;

-- Retries a run that has ended, and its failed children; of a batch, only the items that failed or never ran.
-- p_all includes what failed for good.
create or replace function taskcore.retry_run(
    p_run bigint, p_all boolean, p_as_of timestamptz default null
) returns json language plpgsql {INDEXED} as $$
declare
    r taskcore.runs := taskcore.lock_to_restart(p_run);
    v_done json;
    v_refusal json := coalesce(
        taskcore.refuse_since(r.id, p_as_of, p_resends => true), taskcore.refuse_retry(r, p_all));
begin
    if r.id is null or v_refusal is not null then
        return v_refusal;
    end if;
    v_done := taskcore.retry_locked_run(r, p_all);
    if v_done ->> 'refused' is not null then
        return v_done;
    end if;
    perform taskcore.audit('retry', r.task, r.tenant, r.id, v_done);
    return null;
end $$;

-- For a run that taskcore.refuse_retry allows. Returns a refusal, or what it has retried.
create or replace function taskcore.retry_locked_run(r taskcore.runs, p_all boolean) returns json
language plpgsql {INDEXED} as $$
declare
    v_count integer;
begin
    if r.ledger_id is not null then
        update taskcore.items
        set state = 'pending', failures = 0, crashes = 0, refusals = 0, final = false,
            due_at = case when suspect then clock_timestamp() end
        where id > r.ledger_id and id < r.ledger_id + {LEDGER_SPAN}
          and state = 'failed' and (p_all or not final);
        get diagnostics v_count = row_count;
        update taskcore.ledgers set failed = failed - v_count, withheld = 0 where id = r.ledger_id;
        -- A suspect item that was withheld must again be claimed by a process of its own.
        update taskcore.items set due_at = clock_timestamp()
        where id > r.ledger_id and id < r.ledger_id + {LEDGER_SPAN}
          and error is not null and state = 'pending' and suspect and due_at is null;
    end if;
    return coalesce(taskcore.restart_run(r), json_strip_nulls(json_build_object(
        'items', v_count, 'all', p_all, 'children', nullif(taskcore.retry_children(r.id, p_all), 0))));
end $$;

-- Queues a new attempt of an ended run that taskcore.lock_to_restart has locked. A batch redoes its
-- pending items, and its progress restarts against their weight. Returns a refusal if a submit has
-- just taken the run's key, which cannot happen to a batch.
create or replace function taskcore.restart_run(r taskcore.runs) returns json
language plpgsql {INDEXED} as $$
begin
    perform taskcore.rejoin_family(r);
    perform taskcore.forget_timeout(r);
    update taskcore.ledgers
    set weight_done = 0, weight_total = (
        select coalesce(sum(weight), 0) from taskcore.items
        where id > r.ledger_id and id < r.ledger_id + {LEDGER_SPAN} and state = 'pending')
    where id = r.ledger_id;
    perform taskcore.restart_runs(array[r.id]);
    return null;
exception when unique_violation then
    return coalesce(taskcore.refuse_restart(r), taskcore.refusal('state', taskcore.reason(
        'key_just_used', json_build_object('run', r.id))));
end $$;

-- The part of a restart that is the same for every run. It is all that a run with no items and no
-- family needs.
create or replace function taskcore.restart_runs(p_runs bigint[]) returns void
language plpgsql {INDEXED} as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    update taskcore.dependencies set upstream_run = null, outcome = null, met = false
    where upstream_run = any(p_runs) and open is true;
    update taskcore.jobs set closed = true where run_id = any(p_runs) and not closed;
    update taskcore.runs r
    -- A run that was submitted for later, and stopped before then, keeps its start.
    set state = taskcore.pending_state(waits_for, case when attempt = 0 and trigger is null then due_at end),
        due_at = greatest(v_now, case when attempt = 0 and trigger is null then due_at end),
        started_at = null, finished_at = null,
        error = null, error_code = null, error_args = null, ended_by = null,
        worker_id = null, end_reason = null, failures = 0, crashes = 0,
        refusals = 0, first_due_at = null, result = null,
        weight_done = null, weight_total = null, message = null, message_code = null,
        message_args = null,
        unique_key = case when coalesce(key, unique_key) is null then null
                          when (select kind = 'batch' from taskcore.tasks where name = r.task) then unique_key
                          else taskcore.unique_key(null, tenant, key, null, null) end
    where id = any(p_runs);
    perform taskcore.dispatch_runs(p_runs);
end $$;

-- The refusal to start an ended run again, if another has taken its place or its key; otherwise null.
create or replace function taskcore.refuse_restart(r taskcore.runs) returns json language sql as $$
    select case
        when taskcore.is_replaced(r) then taskcore.refusal('state', taskcore.reason(
            'retry_superseded', json_build_object('run', r.id)))
        else coalesce(
            taskcore.refuse_while_stopping(r),
            taskcore.refuse_duplicate(r.task, taskcore.unique_key(null, r.tenant, r.key, null, null), true))
    end
$$;
