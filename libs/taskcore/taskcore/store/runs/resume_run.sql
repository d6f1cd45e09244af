-- The rule for `resume`: a refusal, or null if the action is allowed.
create or replace function taskcore.refuse_resume(r taskcore.runs) returns json
language sql stable as $$
    select case
        when r.finished_at is not null or r.halt in ('stop', 'timeout')
            then taskcore.refusal('state', taskcore.reason(
                case when r.halt is null then 'not_paused_but_ended' else 'not_paused_but_stopping' end,
                json_build_object('run', r.id, 'state', r.state)))
        when r.halt is null and r.state <> 'paused' then taskcore.refusal('unchanged', taskcore.reason(
            'not_paused', json_build_object('run', r.id)))
    end
$$;

-- A batch goes on where it was. Any other run starts again from its beginning, past its checkpoints.
create or replace function taskcore.resume_run(p_run bigint) returns json language plpgsql {INDEXED} as $$
declare
    r taskcore.runs := taskcore.lock_run(p_run);
    t taskcore.tasks;
    v_refusal json := taskcore.refuse_resume(r);
begin
    if r.id is null or v_refusal is not null then
        return taskcore.unless_unchanged(v_refusal);
    end if;

    select * into t from taskcore.tasks where name = r.task;
    if r.halt = 'pause' then
        update taskcore.runs
        set halt = null, deadline = started_at + make_interval(secs => t.timeout) where id = p_run;
    elsif r.ledger_id is not null and r.started_at is not null then
        -- When a worker sees `resumed_at`, it interrupts its items that are still stuck in flight.
        update taskcore.worker_counters set resumed_at = clock_timestamp() where run_id = p_run and running > 0;
        perform taskcore.sample_batch(r);
        perform taskcore.open_batch(p_run, t);
    else
        -- A workflow that was suspended looks at its wait again.
        r.waits_for := case when r.waits_for = 'dependencies' then r.waits_for end;
        update taskcore.runs set state = taskcore.pending_state(r.waits_for, due_at), waits_for = r.waits_for
        where id = p_run;
        perform taskcore.dispatch_runs(array[p_run]);
    end if;
    perform taskcore.audit('resume', r.task, r.tenant, r.id);
    return null;
end $$;
