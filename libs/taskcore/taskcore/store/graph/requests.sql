-- Asks a master to work out these waiting runs' dependencies, and to check whether they are met.
create or replace function taskcore.replan(p_runs bigint[]) returns void
language sql {INDEXED} as $$
    insert into taskcore.graph_requests (task, run_id, is_upstream)
    select task, id, false from taskcore.runs where id = any(p_runs) order by id;
    select pg_notify('taskcore_graph', '') where p_runs <> '{}';
$$;

-- The oldest requests, with the definitions of their tasks and of all that those wait for. The
-- graph stays locked until the caller has dealt with them and commits.
create or replace function taskcore.take_graph_requests(p_most integer) returns json
language plpgsql {INDEXED} as $$
declare
    v_requests json;
    v_tasks text[];
begin
    perform pg_advisory_xact_lock(taskcore.lock_key('graph', 0));
    with taken as (
        delete from taskcore.graph_requests
        where id = any(array(select id from taskcore.graph_requests order by id limit p_most))
        returning *
    )
    select json_agg(json_build_object('task', taken.task, 'run', run_id, 'is_upstream', is_upstream,
                                      'of', r.task, 'tenant', r.tenant, 'time', r.time) order by taken.id),
           array_agg(distinct taken.task)
    into v_requests, v_tasks
    from taken, lateral (select * from taskcore.runs where id = run_id offset 0) r
    where r.superseded is null and (is_upstream or r.waits_for = 'dependencies');
    return json_build_object('requests', coalesce(v_requests, '[]'), 'tasks', taskcore.graph_tasks(v_tasks));
end $$;

-- What scheduling/cycles.py needs to know of these tasks, and of all that they wait for.
create or replace function taskcore.graph_tasks(p_tasks text[]) returns json[]
language plpgsql stable {INDEXED} as $$
begin
    return array(
        select json_build_object('name', t.name, 'schedule', schedule, 'per', per, 'after', after,
                                 'timezone', timezone, 'since', since, 'edited_at', edited_at,
                                 'has_tenants', (select tenant is not null from taskcore.runs
                                                 where finished_at is not null and task = t.name
                                                 order by time desc limit 1))
        from taskcore.with_ancestors(p_tasks) related,
             lateral (select * from taskcore.tasks join taskcore.limits on task = name
                      where name = related offset 0) t);
end $$;

-- Follows up an apply: p_rewired have new edges, and p_rescheduled a new schedule. The waiting runs
-- of those tasks, and of the tasks downstream, have their dependencies worked out again.
create or replace function taskcore.rewire(p_rewired text[], p_rescheduled text[]) returns void
language plpgsql as $$
begin
    perform pg_advisory_xact_lock(taskcore.lock_key('graph', 0));
    delete from taskcore.edges where downstream in (select unnest(p_rewired));
    insert into taskcore.edges
    select task, name, previous, "when"
    from taskcore.tasks, json_to_recordset(after) edge (task text, previous boolean, "when" text)
    where name in (select unnest(p_rewired));
    perform taskcore.reset_schedules(p_rescheduled);
    perform taskcore.replan(array(
        select id from taskcore.runs r
        where p_rewired || p_rescheduled <> '{}'
          and state = 'waiting' and serial_key is null and r.waits_for = 'dependencies'
          and (task in (select taskcore.with_descendants(p_rewired))
               -- A new schedule does not rewrite a period that is over.
               or (task in (select taskcore.with_descendants(p_rescheduled)) and exists (
                   select from taskcore.dependencies where run_id = r.id and time_to > clock_timestamp())))));
end $$;
