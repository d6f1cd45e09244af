-- The rule for `pause` and `stop`: a refusal, or null if the action is allowed.
create or replace function taskcore.refuse_halt(r taskcore.runs, p_halt text) returns json
language sql stable {INDEXED} as $$
    select case
        when p_halt = 'stop' and r.finished_at is not null and taskcore.has_unfinished_descendants(r.id)
            then null
        when r.halt = p_halt or (r.state::text, p_halt) in (('paused', 'pause'), ('stopped', 'stop'))
            then taskcore.refusal('unchanged', taskcore.reason(
                'already_halted', json_build_object('run', r.id, 'halt', p_halt)))
        when r.finished_at is not null then taskcore.refusal('state', taskcore.reason(
            'run_has_ended', json_build_object('run', r.id, 'state', r.state)))
        when p_halt = 'pause' and r.halt is not null then taskcore.refusal('state', taskcore.reason(
            'run_is_stopping', json_build_object('run', r.id)))
        when p_halt = 'pause' and r.state = 'running' and r.worker_id is not null
             and (select on_crash = 'fail' and kind <> 'batch' from taskcore.tasks where name = r.task)
            then taskcore.refusal('state', taskcore.reason(
                'pause_would_repeat', json_build_object('run', r.id)))
    end
$$;

-- Pauses a run, or stops it and its descendants. Of a run that has ended, only those are left to stop.
create or replace function taskcore.halt_run(p_run bigint, p_halt text, p_reason json)
returns json language plpgsql {INDEXED} as $$
declare
    r taskcore.runs := taskcore.lock_run(p_run);
    v_refusal json := taskcore.refuse_halt(r, p_halt);
begin
    if r.id is null or v_refusal is not null then
        return taskcore.unless_unchanged(v_refusal);
    end if;

    perform taskcore.audit(p_halt, r.task, r.tenant, r.id,
                           case p_halt when 'stop' then json_build_object('reason', p_reason ->> 'text') end);
    perform taskcore.halt_locked_run(r, p_halt, p_reason) where r.finished_at is null;
    perform taskcore.begin_stop(r.id, p_reason) where p_halt = 'stop';
    return null;
end $$;

-- If a worker is executing the run, it stays `running` until that worker returns it.
create or replace function taskcore.halt_locked_run(r taskcore.runs, p_halt text, p_reason json)
returns void language plpgsql {INDEXED} as $$
begin
    if r.ledger_id is not null and r.worker_id is null then
        perform taskcore.sample_batch(r);
    end if;
    if (r.state = 'running' and r.worker_id is not null)
        or (p_halt = 'stop' and r.ledger_id is not null and r.started_at is not null
            and r.state in ('running', 'paused'))
    then
        update taskcore.runs
        set state = 'running', halt = p_halt, halt_reason = p_reason, deadline = clock_timestamp()
        where id = r.id;
        perform pg_notify('taskcore', '{"halt": true}');
        perform taskcore.conclude_batch(r.id);
    elsif p_halt = 'pause' then
        update taskcore.runs set state = 'paused', deadline = null where id = r.id;
    else
        perform taskcore.end_run(r.id, 'stopped', p_reason);
    end if;
end $$;
