-- The sweep for runs that no claim reaches: skips those that have expired, fails those that no code
-- accepts, stops the descendants of stopped runs, and queues waiting runs whose turn has come. Returns
-- whether there is more to do.
create or replace function taskcore.sweep_runs() returns boolean language plpgsql {INDEXED} as $$
declare
    v_more boolean;
    v_heads bigint[];
begin
    select coalesce(max(taskcore.expire_runs(t, true)) >= 1000, false) into v_more
    from taskcore.tasks t where expires is not null;
    select coalesce(max(taskcore.expire_postponed_runs(t)) > 0, false) or v_more into v_more
    from taskcore.tasks t where expires is not null;
    v_more := taskcore.continue_stops() or v_more;
    -- A caller's transaction may commit a run just after `apply --prune` has removed its task.
    perform taskcore.end_run(id, 'skipped', taskcore.reason('task_is_gone'))
    from taskcore.ready_tasks() ready, generate_series(0, 1) part, lateral (
        select id from taskcore.runs
        where state in ('queued', 'scheduled') and suspect = ready.suspect and task = ready.task
          and num_nonnulls(tenant) = part and due_at <= clock_timestamp()
        order by due_at, id limit 1000 for no key update skip locked) orphan
    where not exists (select from taskcore.tasks where name = ready.task offset 0);
    v_heads := array(select distinct on (serial_key) id from taskcore.runs
                     where state = 'waiting' and waits_for <> 'suspension' and serial_key is not null
                     order by serial_key, due_at, id);
    if v_heads <> '{}' then
        perform taskcore.queue_waiting(
            array(select unnest(v_heads) except select unnest(taskcore.not_their_turn(v_heads))));
    end if;
    -- Last, because it locks rows of `limits`.
    return taskcore.fail_unfit_runs() or v_more;
end $$;

-- Skips some of a task's runs that have not started within `expires`, and returns how many.
-- No index orders waiting runs by due time, so they cost more, and only the sweep sets p_waiting_too.
create or replace function taskcore.expire_runs(t taskcore.tasks, p_waiting_too boolean)
returns integer
language plpgsql {INDEXED} as $$
declare
    v_before timestamptz := clock_timestamp() - t.expires * interval '1s';
    v_runs bigint[] := array(
        select id from generate_series(0, 1) part, lateral (
            select id from taskcore.runs
            where state in ('queued', 'scheduled') and not suspect and task = t.name
              and num_nonnulls(tenant) = part
              and due_at < v_before and coalesce(started_at, 'infinity') = 'infinity'
            order by due_at limit 1000 for no key update skip locked) expired
        limit 1000);
begin
    if p_waiting_too then
        v_runs := v_runs || array(
            select id from taskcore.runs
            where id = any(array(
                select id from taskcore.waiting_to_start(t) r
                where due_at < v_before and started_at is null
                  -- A join by period is created by its first upstream ending, long before it can
                  -- start. So it expires only that long after its period's end.
                  and not (waits_for is not distinct from 'dependencies' and t.schedule is null and exists (
                      select from taskcore.dependencies
                      where run_id = r.id and cycle is null and time_to >= v_before offset 0))
                limit 1000))
              and state::text = 'waiting' and due_at + interval '0' < v_before
            for no key update skip locked);
    end if;
    perform taskcore.refuse_run(
        id, taskcore.reason('expired', json_build_object('seconds', t.expires)), p_alert_kind => 'expired')
    from unnest(v_runs) id;
    return cardinality(v_runs);
end $$;
