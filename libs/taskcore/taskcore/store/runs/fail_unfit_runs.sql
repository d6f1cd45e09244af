-- Fails some due runs whose parameters neither their task's definition nor the code of any runner
-- accepts. For the first minute it only notes that there are such runs, in case a runner with older
-- code is about to start. Returns whether there may be more to fail.
create or replace function taskcore.fail_unfit_runs() returns boolean
language plpgsql {INDEXED} as $$
declare
    v_walk_length constant integer := 100;
    v_now constant timestamptz := clock_timestamp();
    seen record;
    v_is_overdue boolean;
    v_failed integer;
    v_more boolean := false;
    v_tasks text[] := '{}';  -- those that have such runs, or may still have
    v_places jsonb := '{}';  -- for each task, where its walk goes on
begin
    -- Workers claim the runs that fit, so it is enough to look at the oldest due run of each task, and of each
    -- tenant. Each call walks some of a task's tenants, and stays with them until their runs have failed.
    for seen in
        select t, ready.suspect, l.unfit_since, l.unfit_walk, walk.next_place, unfit.oldest, unfit.tenants
        from taskcore.ready_tasks() ready,
            lateral (select t from taskcore.tasks t where name = ready.task and job is null offset 0) task,
            lateral (select unfit_since, case when not ready.suspect then unfit_walk end unfit_walk
                     from taskcore.limits where task = ready.task offset 0) l,
            lateral (select tenants, tenants[v_walk_length] next_place from (select array(
                select tenant from taskcore.tenants_between(
                    ready.task, false, v_now, coalesce(l.unfit_walk, chr(1114111)), '')
                where not ready.suspect limit v_walk_length) tenants offset 0) walked) walk,
            lateral (select
                exists (select from taskcore.ready_runs(ready.task, ready.suspect, 1, v_now)
                        where not taskcore.params_fit(params, (t).accepted_params, (t).required_params)) oldest,
                array(select whose from unnest(walk.tenants || ''::text) whose,
                                        taskcore.due_runs_of(whose, ready.task, false, v_now, 1)
                      where walk.tenants <> '{}'
                        and not taskcore.params_fit(params, (t).accepted_params, (t).required_params)) tenants
                offset 0) unfit
        where ready.due_at <= v_now
          and (unfit.oldest or unfit.tenants <> '{}' or coalesce(walk.next_place, l.unfit_walk) is not null)
    loop
        v_failed := 0;
        v_is_overdue := (seen.unfit_since < v_now - interval '1 minute') is true;
        if seen.oldest or seen.tenants <> '{}' then
            v_tasks := v_tasks || (seen.t).name;
            continue when not (v_is_overdue and taskcore.has_runner((seen.t).name));
            v_failed := taskcore.fail_if_unfit(seen.t, array(
                select id from taskcore.ready_runs((seen.t).name, seen.suspect, 1000, v_now) where seen.oldest
                union all
                select id from unnest(seen.tenants) whose, taskcore.due_runs_of(
                    whose, (seen.t).name, false, v_now, 1000 / cardinality(seen.tenants))));
        elsif seen.unfit_since is not null and seen.next_place is not null then
            v_tasks := v_tasks || (seen.t).name;
        end if;
        if v_failed > 0 then
            v_more := true;
        elsif seen.next_place is distinct from seen.unfit_walk then
            v_places := v_places || jsonb_build_object((seen.t).name, seen.next_place);
        end if;
    end loop;

    update taskcore.limits set unfit_walk = v_places ->> task
    where task = any(array(select task from taskcore.limits
                           where task = any(array(select jsonb_object_keys(v_places)))
                           for no key update skip locked));
    update taskcore.limits set unfit_since = case when unfit_since is null then clock_timestamp() end
    where task = any(array(
        select task from taskcore.limits
        where task = any(array((select task from taskcore.limits where unfit_since is not null
                                union select unnest(v_tasks))))
          and (unfit_since is null) = (task = any(v_tasks))
        for no key update skip locked));
    return v_more;
end $$;

-- Fails those of a task's ready runs that no code accepts, and returns how many.
create or replace function taskcore.fail_if_unfit(t taskcore.tasks, p_runs bigint[]) returns integer
language plpgsql {INDEXED} as $$
declare
    v_failed integer;
begin
    select count(*) into v_failed
    from (select id, params from taskcore.runs
          where id = any(p_runs) and state::text in ('queued', 'scheduled')
            and not taskcore.params_fit(params, t.accepted_params, t.required_params)
            and not taskcore.some_runner_accepts(t, params)
          for no key update skip locked) unfit,
         taskcore.end_run(id, 'failed', taskcore.reason('parameters_no_longer_fit', json_build_object(
             'fault', taskcore.name_fault(params::jsonb, t.accepted_params, t.required_params))));
    return v_failed;
end $$;

-- Whether the code of a runner on the task's queue accepts the names of these parameters.
create or replace function taskcore.some_runner_accepts(t taskcore.tasks, p_params json)
returns boolean language sql stable as $$
    select exists (
        select from taskcore.live_runners(t.queue) r,
                    jsonb_to_record(r.parameters -> t.name) code (accepted text[], required text[])
        where t.name = any(r.tasks)
          and taskcore.params_fit(p_params, code.accepted, code.required) is not false)
$$;
