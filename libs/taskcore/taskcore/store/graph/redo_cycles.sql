-- Starts a new generation of each target, a `run` or a `task` and `cycle`, or its first if there is
-- none. With p_downstream, so does every run that used an old one. Returns what it started.
-- It raises TC002 with the reason, since part may be done by then. The caller has locked the graph.
create or replace function taskcore.redo_cycles(p_targets json, p_downstream boolean, p_trigger text)
returns json language plpgsql {INDEXED} as $$
declare
    x record;
    r taskcore.runs;
    t taskcore.tasks;
    v_old bigint[] := '{}';
    v_new bigint[] := '{}';
    v_next integer := 1;
    v_run bigint;
    v_earlier bigint;  -- appended one by one, which unlike joining two arrays copies neither
begin
    -- It locks no running run, because that run's worker may be waiting for another run locked here.
    -- So row locks are enough. lock_run would also take an advisory lock for each run, and PostgreSQL
    -- has room for only some thousands of those.
    for x in
        select * from json_to_recordset(p_targets)
            given (run bigint, task text, cycle text, tenant text, time timestamptz)
    loop
        v_run := coalesce(x.run, (
            select run_id from taskcore.cycles
            where task = x.task and cycle = x.cycle and tenant = coalesce(x.tenant, '')));
        select * into r from taskcore.find_run(v_run);
        if r.finished_at is not null then
            r := taskcore.lock_run_row(r.id);
        end if;
        continue when r.id is null and x.run is not null;  -- retention has just deleted it
        if r.id is null then
            select * into t from taskcore.tasks where name = x.task;
            r := taskcore.new_run(t, p_trigger, x.cycle, x.time, null, x.tenant);
            perform taskcore.add_runs(array[r]);
            insert into taskcore.cycles values (t.name, x.cycle, coalesce(x.tenant, ''), r.id);
            v_new := v_new || r.id;
        elsif r.finished_at is not null or p_trigger = 'rerun' then
            perform taskcore.abort_redo(taskcore.refuse_rerun(r));
            v_new := v_new || taskcore.next_generation(r, p_trigger);
            foreach v_earlier in array taskcore.lineage(r.id) loop
                v_old := v_old || v_earlier;
            end loop;
        end if;
    end loop;

    while p_downstream and v_next <= cardinality(v_old) loop
        for v_run in select distinct run_id from taskcore.dependencies where upstream_run = v_old[v_next] loop
            select * into r from taskcore.runs where id = v_run;
            if r.finished_at is not null or r.started_at is null then
                r := taskcore.lock_run_row(v_run);
            end if;
            continue when r.superseded is true or r.id is null
                or (r.finished_at is null and r.waits_for = 'dependencies');
            perform taskcore.abort_redo(taskcore.refuse_redo(r));
            if r.finished_at is null then
                perform taskcore.end_run(r.id, 'stopped', taskcore.reason('upstream_is_redone'));
            end if;
            v_new := v_new || taskcore.next_generation(r, p_trigger);
            foreach v_earlier in array taskcore.lineage(r.id) loop
                v_old := v_old || v_earlier;
            end loop;
        end loop;
        v_next := v_next + 1;
    end loop;
    -- A run that is still waiting must now wait for the new generations.
    update taskcore.dependencies set upstream_run = null, outcome = null, met = false
    where upstream_run = any(v_old) and (open is true);

    return (select coalesce(json_agg(json_build_object(
                'id', id, 'task', task, 'time', time, 'key', key, 'tenant', tenant, 'state', state,
                'zone', taskcore.day_zone(task), 'generation', coalesce(generation, 1),
                'cycle', cycle, 'flow', coalesce(flow, id),
                'earlier_run', earlier_run, 'earlier_state', earlier_state)
                order by id), '[]')
            from taskcore.runs new left join lateral (
                select id earlier_run, state earlier_state from taskcore.find_run(new.replaces)
                union all
                -- A submit may have done a tick's work.
                (select id, state from taskcore.runs
                 where new.replaces is null and finished_at is not null and task = new.task
                   and time = new.time and tenant is not distinct from new.tenant order by time limit 1)
                limit 1) earlier on true
            where id = any(v_new));
end $$;

-- Replaces an ended run with a new one for the same cycle, and keeps the old one as history. If its
-- task has upstream tasks, the new one waits for their latest runs.
create or replace function taskcore.next_generation(r taskcore.runs, p_trigger text)
returns bigint language plpgsql {INDEXED} as $$
declare
    t taskcore.tasks;
    v_new taskcore.runs;
begin
    select * into t from taskcore.tasks where name = r.task;
    v_new := taskcore.new_run(t, p_trigger, r.cycle, r.time, r.key, r.tenant);
    -- A run of a cycle keeps only its required parameters. The others take today's defaults.
    v_new.params := case when r.cycle is null then r.params else (
        select coalesce(json_object_agg(name, r.params -> name), '{}')
        from unnest(t.required_params) name where r.params -> name is not null) end;
    v_new.upstream := case when v_new.waits_for is null then r.upstream end;
    v_new.metadata := taskcore.untraced(r.metadata);  -- a rerun begins a trace of its own
    v_new.generation := coalesce(r.generation, 1) + 1;
    v_new.replaces := r.id;
    v_new.first := r.first;  -- null once its trial is over
    v_new.pause_on_failures := r.pause_on_failures;
    v_new.flow := coalesce(r.flow, r.id);
    v_new.unique_key := r.unique_key;
    update taskcore.runs set superseded = true where id = r.id;
    perform taskcore.set_unique_key(r.id, null) where r.unique_key is not null;
    perform taskcore.add_runs(array[v_new]);

    -- A kept run has no row here any more.
    insert into taskcore.cycles select r.task, r.cycle, coalesce(r.tenant, ''), v_new.id
    where r.cycle is not null
    on conflict (task, cycle, tenant) do update set run_id = excluded.run_id;
    update taskcore.dependencies set open = false where run_id = r.id;
    insert into taskcore.dependencies
    select v_new.id, upstream, previous, time_from, time_to, cycle, tenant, "when",
           v_new.waits_for is not null, upstream_run, outcome, met
    from taskcore.dependencies where run_id = r.id;
    update taskcore.dependencies set upstream_run = null, outcome = null, met = false
    where run_id = v_new.id and (select superseded from taskcore.runs where id = upstream_run);
    return v_new.id;
end $$;
