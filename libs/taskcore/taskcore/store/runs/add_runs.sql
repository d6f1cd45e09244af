-- How ticks, joins, reruns and backfills create runs: new_run builds the row, the caller sets any
-- field that is special to it, and add_runs stores it. A new column needs no change here unless it
-- has a default.
--
-- Submits (insert_runs) and timers (convert_timers) have an INSERT of their own. They are hot
-- paths, and setting a timer through these functions takes about a sixth more instructions.

-- A run of t that is not stored yet. It is due at p_due_at, or else now. If it has a cycle and its
-- task has upstream tasks, it waits for them. With the reason p_skipped, it has already ended.
create or replace function taskcore.new_run(
    t taskcore.tasks, p_trigger text, p_cycle text, p_time timestamptz, p_key text, p_tenant text,
    p_due_at timestamptz default null, p_skipped json default null
) returns taskcore.runs language plpgsql as $$
declare
    r taskcore.runs;
begin
    r.id := nextval('taskcore.runs_id_seq');
    r.task := t.name;
    r.trigger := p_trigger;
    r.cycle := p_cycle;
    r.time := p_time;
    r.key := p_key;
    r.tenant := p_tenant;
    r.created_at := clock_timestamp();
    r.due_at := coalesce(p_due_at, r.created_at);
    -- The table's defaults, which PostgreSQL does not apply when a whole row is inserted.
    r.params := '{}';
    r.attempt := 0;
    r.failures := 0;
    r.crashes := 0;
    r.refusals := 0;
    r.suspect := false;

    if p_cycle is not null and taskcore.has_upstream(t) then
        -- It gets its serial key when the graph releases it, so that it delays no other run.
        r.waits_for := 'dependencies';
    else
        r.serial_key := taskcore.serial_key_for(t, p_tenant, p_key, p_trigger);
    end if;
    if p_skipped is null then
        r.state := taskcore.pending_state(r.waits_for, r.due_at);
    else
        r.state := 'skipped';
        r.finished_at := r.created_at;
        r.error := p_skipped ->> 'text';
        r.error_code := p_skipped ->> 'code';
        r.error_args := (p_skipped ->> 'args')::json;
    end if;
    return r;
end $$;

-- Stores rows from taskcore.new_run, with an event for each that has already ended.
create or replace function taskcore.add_runs(p_runs taskcore.runs[]) returns void
language plpgsql as $$
declare
    v_to_dispatch bigint[];
    v_any_ended boolean;
begin
    with added as (
        insert into taskcore.runs overriding system value select * from unnest(p_runs)
        returning id, trigger, finished_at
    )
    -- The graph itself creates the runs with the trigger `after`, and sets their dependencies.
    select array_agg(id) filter (where trigger <> 'after'), bool_or(finished_at is not null)
    into v_to_dispatch, v_any_ended from added;
    if v_any_ended then
        insert into taskcore.outbox (run_id, task, at, state, attempt, error)
        select id, task, finished_at, state, attempt, error from unnest(p_runs) where finished_at is not null;
    end if;
    if v_to_dispatch is not null then
        perform taskcore.dispatch_runs(v_to_dispatch);
    end if;
end $$;

-- The state of a run that is created, resumed or retried. The next claim checks its serial key, so
-- an earlier wait for that does not count. It is inlined.
create or replace function taskcore.pending_state(p_waits_for text, p_due_at timestamptz)
returns taskcore.run_state language sql as $$
    select case when p_waits_for <> 'serial_key' then 'waiting'
                when p_due_at > clock_timestamp() then 'scheduled'
                else 'queued' end::taskcore.run_state
$$;

-- Call this for runs that have just got their taskcore.pending_state. It asks the graph to check
-- those that wait for dependencies, and notifies the workers of those that are due soon. Heartbeats
-- find the later ones in time.
create or replace function taskcore.dispatch_runs(p_runs bigint[]) returns void
language plpgsql {INDEXED} as $$
declare
    v_blocked bigint[];
    v_tasks text[];
begin
    select array_agg(id) filter (where state = 'waiting' and waits_for = 'dependencies'),
           array_agg(distinct task) filter (where state in ('queued', 'scheduled')
                                              and due_at < clock_timestamp() + interval '{SOON_SECONDS}s')
    into v_blocked, v_tasks from taskcore.runs where id = any(p_runs);
    if v_blocked is not null then
        perform taskcore.replan(v_blocked);
    end if;
    if v_tasks is not null then
        perform taskcore.notify_work(t) from taskcore.tasks t where name = any(v_tasks);
    end if;
end $$;
