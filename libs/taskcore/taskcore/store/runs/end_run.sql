-- Ends a run whose row the caller has locked. A batch keeps its key: it must not be sent twice.
create or replace function taskcore.end_run(
    p_run bigint, p_state taskcore.run_state, p_reason json, p_end_reason text default null,
    p_ended_by text default null
) returns void language plpgsql {INDEXED} as $$
declare
    r taskcore.runs;
begin
    update taskcore.runs
    set state = p_state, end_reason = p_end_reason, ended_by = p_ended_by,
        error = p_reason ->> 'text', error_code = p_reason ->> 'code',
        error_args = (p_reason ->> 'args')::json, finished_at = clock_timestamp(),
        worked_until = case when finished_at is not null or state <> 'running'
                            then taskcore.last_worked(runs) end,
        halt = null, halt_reason = null, deadline = null,
        result = case when ledger_id is null then result else taskcore.batch_result(id, ledger_id) end,
        -- After a retry it waits for its dependencies again, unless it was ruled out.
        waits_for = case when waits_for = 'dependencies' and p_end_reason is null then waits_for end,
        unique_key = (select unique_key from taskcore.tasks where name = task and kind = 'batch')
    where id = p_run returning * into r;
    insert into taskcore.outbox (run_id, task, at, state, attempt, error)
    values (r.id, r.task, r.finished_at, r.state, r.attempt, r.error);
    if r.serial_key is not null then
        perform taskcore.advance_serial_keys(array[r.serial_key]);
    end if;
    if r.parent is not null then
        perform taskcore.end_children(array[r.id]);
    end if;
end $$;

-- When a run that is not running was last at work, or null if it never was. `mark` and `settle` may
-- come days later, and that time is not the run's own.
create or replace function taskcore.last_worked(r taskcore.runs) returns timestamptz
language sql stable {INDEXED} as $$
    select coalesce(
        case when r.worked_until >= r.started_at then r.worked_until end,
        r.finished_at,
        (select finished_at from taskcore.attempts
         where run_id = r.id and attempt = r.attempt and finished_at >= r.started_at),
        (select max(at) from (select at, action from taskcore.audit where run_id = r.id offset 0) done
         where action = 'pause' and at >= r.started_at))
    where r.started_at is not null
$$;

-- Skips a locked run that must not start, and alerts, because no caller is there to be told.
create or replace function taskcore.refuse_run(
    p_run bigint, p_reason json, p_end_reason text default null, p_alert_kind text default 'refused'
) returns void language plpgsql {INDEXED} as $$
begin
    perform taskcore.end_run(p_run, 'skipped', p_reason, p_end_reason);
    perform taskcore.record_alert(p_alert_kind, id::text, task, id, p_reason)
    from taskcore.runs where id = p_run;
end $$;

-- Gives a run a message of Taskcore's own.
create or replace function taskcore.set_message(p_run bigint, p_reason json) returns void
language sql {INDEXED} as $$
    update taskcore.runs
    set message = p_reason ->> 'text', message_code = p_reason ->> 'code',
        message_args = p_reason -> 'args'
    where id = p_run
$$;

-- Passes the endings of tasks that others wait for on to the graph, and records alerts.
create or replace function taskcore.follow_up_endings() returns trigger
language plpgsql {INDEXED} as $$
declare
    v_awaited text[];
    v_undone text[];
begin
    select array_agg(task) filter (
               where exists (select from taskcore.edges where upstream = task offset 0)),
           array_agg(task) filter (where undone)
    into v_awaited, v_undone
    from (select task, bool_or(state in ('failed', 'skipped', 'stopped')) undone
          from endings group by task) ended;
    if v_awaited is not null then
        insert into taskcore.graph_events (run_id, state)
        select run_id, state from endings where task in (select unnest(v_awaited)) order by id;
        perform taskcore.ask_for_graph_step();
    end if;
    if v_undone is not null then
        -- Each `settle` ends a batch again. The subject names the attempt, so that this raises no
        -- second alert.
        perform taskcore.record_alert(
            case when e.state = 'skipped' then 'deadline'
                 when r.end_reason = 'in_doubt' or l.in_doubt > 0 then 'in_doubt'
                 else 'failed' end,
            concat_ws(' ', r.id, case when e.state <> 'skipped' then e.attempt end),
            e.task, r.id,
            case when e.state = 'skipped'
                     then taskcore.reason('alert_tick_skipped', json_build_object('cause', cause))
                 when e.state = 'stopped' and l.in_doubt > 0
                     then taskcore.reason('alert_stopped_in_doubt', json_build_object('cause', cause))
                 else cause end)
        from endings e,
             lateral (select notify, deadline from taskcore.tasks where name = e.task offset 0) t,
             lateral (select * from taskcore.runs where id = e.run_id offset 0) r,
             lateral (select (select in_doubt from taskcore.ledgers where id = r.ledger_id)) l,
             taskcore.stored_reason(coalesce(e.error, ''), r.error_code, r.error_args) cause
        where case e.state
            when 'failed' then t.notify <> '{}' and r.ended_by is null
                -- The failure of an element is told by its parent's.
                and (r.trigger is distinct from 'for_each' or r.end_reason = 'in_doubt')
            when 'stopped' then t.notify <> '{}' and (r.end_reason = 'in_doubt' or l.in_doubt > 0)
            when 'skipped' then t.deadline is not null and r.trigger = 'cron'
                and r.finished_at = r.created_at end;
    end if;
    return null;
end $$;
