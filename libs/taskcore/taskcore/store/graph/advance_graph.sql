-- The graph's step: it takes endings from graph_events, and releases the runs that lacked only those.
-- Whoever takes it holds the graph's lock, so two upstream runs that end at once are seen one after the other.

-- A master's step, for the oldest endings.
create or replace function taskcore.advance_graph(p_most integer, out more boolean, out requests boolean)
language plpgsql {INDEXED} as $$
declare
    v_events bigint[];
begin
    perform pg_advisory_xact_lock(taskcore.lock_key('graph', 0));
    v_events := array(select id from taskcore.graph_events order by id limit p_most);
    perform taskcore.dispatch_runs(taskcore.follow_edges(v_events));
    more := cardinality(v_events) > 0 and exists (select from taskcore.graph_events where id > 0);
    requests := exists (select from taskcore.graph_requests where id > 0);
end $$;

-- Records a round's outcomes. If other tasks wait for them, it takes the step in the same commit, and returns
-- the runs that it released. The endings come to graph_events by a trigger, which a setting tells that a round is there.
create or replace function taskcore.record_and_release(
    p_worker bigint, p_outcomes json, p_ids bigint[], p_attempts integer[], p_results text
) returns bigint[] language plpgsql as $$
declare
    v_step text := set_config('taskcore.graph_step', 'offered', true);
    v_recorded integer := taskcore.record_runs(p_worker, p_outcomes, p_ids, p_attempts, p_results);
    v_is_wanted boolean := current_setting('taskcore.graph_step') = 'wanted';
begin
    v_step := set_config('taskcore.graph_step', '', true);
    return case when v_is_wanted then taskcore.advance_graph_in_round() end;
end $$;

-- Asks the round that is recording the endings, or else a master.
create or replace function taskcore.ask_for_graph_step() returns void language plpgsql as $$
begin
    if current_setting('taskcore.graph_step', true) <> '' then
        perform set_config('taskcore.graph_step', 'wanted', true);
    else
        perform pg_notify('taskcore_graph', '');
    end if;
end $$;

-- A round must stay short and must not wait. So it leaves the step to a master if there are many edges, if
-- one leads to a period (which can have thousands of dependencies), or if anything is locked.
create or replace function taskcore.advance_graph_in_round() returns bigint[]
language plpgsql {INDEXED} set lock_timeout = '5ms' as $$
declare
    v_events bigint[];
    v_is_small boolean;
begin
    -- All the endings or none, because a run's endings must be seen in order.
    select array_agg(id), count(*) <= {EDGES_IN_ROUND} and bool_and(coalesce(per, 'key') = 'key')
    into v_events, v_is_small
    from (select e.id, (select per from taskcore.tasks where name = edge.downstream)
          from taskcore.graph_events e left join lateral (
              select downstream from taskcore.edges
              where upstream = (select task from taskcore.runs where id = e.run_id) offset 0) edge on true
          order by e.id limit {EDGES_IN_ROUND} + 1) pending;
    if v_is_small and pg_try_advisory_xact_lock(taskcore.lock_key('graph', 0)) then
        begin
            return taskcore.follow_edges(v_events);
        exception when others then
            -- The endings must be recorded all the same. A master reports a fault that lasts.
            null;
        end;
    end if;
    perform pg_notify('taskcore_graph', '');
    return null;
end $$;

-- Takes these endings, and looks only at the edges of the tasks that ended. It returns the runs that it
-- released, and the caller tells the workers of them.
create or replace function taskcore.follow_edges(p_events bigint[]) returns bigint[]
language plpgsql as $$
declare
    e record;
    u taskcore.runs;
    d taskcore.tasks;
    v_outcome text;
    v_flow text;
    v_run bigint;
    v_recorded bigint[];
    v_released bigint[];
begin
    for e in
        with taken as (delete from taskcore.graph_events where id = any(p_events) returning *)
        select * from taken order by id
    loop
        select * into u from taskcore.runs where id = e.run_id;
        -- One that has been retried since will end again.
        continue when u.finished_at is null or u.superseded is true;
        v_outcome := taskcore.graph_outcome(e.state, u.end_reason, u.ended_by, u.started_at);
        v_flow := 'flow ' || coalesce(u.flow, u.id);

        for d in
            select t.* from taskcore.edges, lateral (
                select * from taskcore.tasks where name = downstream offset 0) t
            where upstream = u.task and t.schedule is null
        loop
            if coalesce(d.per, 'key') <> 'key' then
                insert into taskcore.graph_requests (task, run_id, is_upstream)
                values (d.name, u.id, true);
                continue;
            end if;
            v_run := taskcore.enter_cycle(
                d, case when d.per is null then v_flow else 'key ' || u.key end, u.time, u);
            if v_run is not null then
                perform taskcore.set_dependencies(v_run, null, false);
            end if;
        end loop;

        with matching as (
            select ctid place from taskcore.dependencies
            where open and upstream = u.task and cycle = v_flow and tenant = coalesce(u.tenant, '')
            union all
            select ctid from taskcore.dependencies
            where open and upstream = u.task and cycle = 'key ' || u.key
              and tenant = coalesce(u.tenant, '')
            union all
            select ctid from taskcore.dependencies
            where open and cycle is null and upstream = u.task and time_from <= u.time
              and time_to > u.time and time_to < u.time + interval '33 days'
              and tenant = coalesce(u.tenant, tenant)
        ), recorded as (
            update taskcore.dependencies
            set upstream_run = u.id, outcome = v_outcome,
                met = taskcore.meets("when", previous, v_outcome)
            where ctid = any(array(select place from matching))
              and (not met or upstream_run = u.id or taskcore.meets("when", previous, v_outcome))
            returning run_id, met
        )
        select coalesce(array_agg(distinct run_id), '{}') into v_recorded from recorded;
        foreach v_run in array v_recorded loop
            if taskcore.check_dependencies(v_run, taskcore.is_ruled_out(v_outcome)) then
                v_released := v_released || v_run;
            end if;
        end loop;
    end loop;
    return v_released;
end $$;
