-- A task's newest runs up to p_last in one state, which is not queued, scheduled or running.
-- A null tenant matches any. It is inlined, and only one of its halves is executed.
-- `= any(array[x])` keeps the plan off the primary key, as in latest_runs.
create or replace function taskcore.past_runs(
    p_task text, p_state taskcore.run_state, p_tenant text, p_last bigint, p_limit integer
) returns setof taskcore.runs language sql stable as $$
    (select * from taskcore.runs
     where p_tenant is null and state not in ('queued', 'scheduled', 'running')
       and task = any(array[p_task]) and state = p_state and id <= coalesce(p_last, 1::bigint << 62)
     order by task desc, id desc limit p_limit)
    union all
    (select * from taskcore.runs
     where p_tenant is not null and state not in ('queued', 'scheduled', 'running')
       and tenant = any(array[p_tenant]) and task = p_task and state = p_state
       and id <= coalesce(p_last, 1::bigint << 62)
     order by tenant desc, id desc limit p_limit)
$$;

-- A task's runs that have not ended. No one index holds them all. It is inlined.
create or replace function taskcore.unfinished_runs(p_task text) returns setof taskcore.runs
language sql stable as $$
    select * from taskcore.runs
    where state in ('queued', 'scheduled') and suspect in (false, true) and task = p_task
    union all
    select * from taskcore.runs where state = 'running' and task = p_task
    union all
    select * from taskcore.past_runs(p_task, 'waiting', null, null, null)
    union all
    select * from taskcore.past_runs(p_task, 'paused', null, null, null)
$$;

-- History may hold runs of tasks that no longer exist, so their names are read from its index.
create or replace function taskcore.tasks_of_runs() returns text[] language plpgsql stable {INDEXED} as $$
begin
    return array(
        with recursive hop as (
            select min(task) task from taskcore.runs
            where state not in ('queued', 'scheduled', 'running')
            union all
            select (select min(task) from taskcore.runs
                    where state not in ('queued', 'scheduled', 'running') and task > hop.task)
            from hop where task is not null)
        select task from hop where task is not null union select name from taskcore.tasks);
end $$;

-- The ids of the newest runs that match. A null matches anything.
--
-- `= any(array[x])`, with that column in the order, leaves one index that can give the order. With
-- a plain `=`, statistics could choose the primary key, and read all history for a rare value.
create or replace function taskcore.latest_runs(
    p_task text, p_state text, p_tenant text, p_before bigint, p_limit integer,
    p_key text default null
) returns bigint[] language plpgsql stable {INDEXED} as $$
declare
    v_before bigint := coalesce(p_before, 2 ^ 62);
    v_now timestamptz := clock_timestamp();
    v_tasks text[];
begin
    if p_key is not null then
        -- A run that has not ended has a serial key that begins with its key, unless it waits for dependencies.
        return array(
            select id from (
                (select id, task, tenant, state, due_at from taskcore.runs
                 where key = any(array[p_key]) and finished_at is not null and id < v_before
                   and (p_task is null or task = p_task) and (p_tenant is null or tenant = p_tenant)
                   and (p_state is null or state::text = p_state)
                 order by key desc, id desc limit p_limit)
                union all
                select kept.id, kept.task, kept.tenant, kept.state, kept.due_at
                from (select run_id from taskcore.batch_keys
                      where key = any(array[p_key]) and run_id < v_before and (unique_key is not null) is true
                        and (p_task is null or task = p_task) and (p_tenant is null or run ->> 'tenant' = p_tenant)
                        and (p_state is null or run ->> 'state' = p_state)
                      order by key desc, run_id desc limit p_limit) k, taskcore.find_run(k.run_id) kept
                union all
                select id, task, tenant, state, due_at from taskcore.runs
                where serial_key > p_key || E'\t' and serial_key < p_key || E'\n'
                  and started_at is null and finished_at is null
                union all
                select id, task, tenant, state, due_at from taskcore.runs
                where serial_key > p_key || E'\t' and serial_key < p_key || E'\n'
                  and started_at is not null and finished_at is null
                union all
                select id, task, tenant, state, due_at from taskcore.runs
                where key = p_key and serial_key is null and finished_at is null
                offset 0) keyed
            where id < v_before and (p_task is null or task = p_task)
              and (p_tenant is null or tenant = p_tenant)
              and (p_state is null or p_state = case
                  when state = 'scheduled' and due_at <= v_now then 'queued' else state::text end)
            order by id desc limit p_limit);
    elsif p_task is null and p_state is null and p_tenant is null then
        return array(select id from taskcore.runs where id < v_before order by id desc limit p_limit);
    elsif p_task is null and p_state is null then
        return array(select id from taskcore.runs
                     where tenant = any(array[p_tenant]) and tenant <> '' and id < v_before
                     order by tenant desc, id desc limit p_limit);
    end if;
    v_tasks := case when p_task is null then taskcore.tasks_of_runs() else array[p_task] end;
    -- History is indexed by task and state. The rest is only as large as the backlog.
    return array(
        select id from unnest(v_tasks) t (name), unnest(enum_range(null::taskcore.run_state)) s,
            lateral ((select id from taskcore.runs
                      where p_tenant is null and state not in ('queued', 'scheduled', 'running')
                        and task = any(array[t.name]) and state = s and id < v_before
                      order by task desc, id desc limit p_limit)
                     union all
                     (select id from taskcore.runs
                      where p_tenant is not null and state not in ('queued', 'scheduled', 'running')
                        and tenant = any(array[p_tenant]) and task = t.name and state = s
                        and id < v_before
                      order by tenant desc, id desc limit p_limit)) past
        where p_state is null or s::text = p_state
        union all
        select id from (
            select id, tenant, 'running' shown from taskcore.runs
            where state = 'running' and task = any(v_tasks)
            union all
            select id, tenant, case when due_at > v_now then 'scheduled' else 'queued' end
            from unnest(v_tasks) name, lateral (
                select id, tenant, due_at from taskcore.runs
                where state in ('queued', 'scheduled') and suspect in (false, true) and task = name
                offset 0) ready
            where coalesce(p_state, 'queued') in ('queued', 'scheduled')
            offset 0) live
        where id < v_before and (p_state is null or shown = p_state)
          and (p_tenant is null or tenant = p_tenant)
        order by id desc limit p_limit);
end $$;
