-- Releases or skips a waiting run if its dependencies say so, and returns whether it released it. Unless
-- p_thorough, it returns at once for a join of `all` with an unmet dependency, so that a thousand upstream
-- endings do not each read a thousand dependencies.
create or replace function taskcore.check_dependencies(p_run bigint, p_thorough boolean) returns boolean
language plpgsql {INDEXED} as $$
declare
    r taskcore.runs;
    t taskcore.tasks;
    j record;
    v_params jsonb;
    v_inherits boolean;
begin
    -- It locks only a waiting run, so no master waits for a worker here. The state is compared as text,
    -- to keep the planner on the primary key.
    select * into r from taskcore.runs
    where id = p_run and state::text = 'waiting' and waits_for = 'dependencies' for no key update;
    if not found then
        return false;
    end if;
    select * into t from taskcore.tasks where name = r.task;
    if not p_thorough and t."join" = 'all' and strpos(t.after::text, '"failed"') = 0 and exists (
        select from taskcore.dependencies where run_id = p_run and not met and "when" <> 'failed')
    then
        return false;
    end if;

    select coalesce(case t."join" when 'all' then bool_and(met) else bool_or(met) end, true) ready,
           case t."join" when 'all' then bool_or(ruled_out) else bool_and(ruled_out) end ruled_out,
           min(array[upstream, code]) filter (where ruled_out) cause
    into j
    from (select case when "when" = 'failed' or t."join" = 'any' then bool_or(met)
                      else bool_and(met) end met,
                 case when "when" = 'failed'
                      then bool_and(outcome is not distinct from 'succeeded' or taskcore.is_ruled_out(outcome))
                      when t."join" = 'any' then bool_and(taskcore.is_ruled_out(outcome) and not met)
                      else bool_or(taskcore.is_ruled_out(outcome) and not met) end ruled_out,
                 upstream, case when count(upstream_run) = 0 then 'upstream_has_no_run'
                                when bool_or(taskcore.is_ruled_out(outcome)) then 'upstream_was_skipped'
                                else 'upstream_did_not_fail' end code
          from taskcore.dependencies where run_id = p_run group by upstream, previous, "when") edges;
    if not (j.ready or j.ruled_out) then
        return false;
    end if;
    update taskcore.dependencies set open = false where run_id = p_run;
    if not j.ready then
        perform taskcore.end_run(p_run, 'skipped',
            taskcore.reason(j.cause[2], json_build_object('task', j.cause[1])), 'ruled_out');
        return false;
    end if;

    -- Nobody submits this run, so its required parameters are taken from its upstream runs.
    with got as (
        select n.upstream, n.previous, u.result, u.params, u.time, u.has_metadata
        from taskcore.dependencies n, lateral (
            select result, params, time, metadata is not null has_metadata
            from taskcore.runs where id = n.upstream_run offset 0) u
        where run_id = p_run and met
    )
    select (select coalesce(json_object_agg(upstream, result), '{}') from (
                select distinct on (upstream) * from got order by upstream, previous, time desc) last),
           (select coalesce(jsonb_object_agg(name, params -> name order by time), '{}')
            from got, unnest(t.required_params) name where params -> name is not null),
           (select bool_or(has_metadata) from got)
    into r.upstream, v_params, v_inherits;
    if v_inherits then
        r.metadata := taskcore.upstream_metadata(r);
    end if;
    update taskcore.runs
    set state = 'queued', waits_for = null, upstream = r.upstream, params = v_params, metadata = r.metadata,
        due_at = case when trigger = 'cron' then due_at else clock_timestamp() end,
        serial_key = taskcore.serial_key_for(t, r.tenant, r.key, r.trigger)
    where id = p_run;
    if v_params ?& t.required_params then
        return true;
    end if;
    perform taskcore.end_run(p_run, 'skipped', taskcore.reason('upstream_lacks_parameter',
        json_build_object('fault', taskcore.name_fault(v_params, null, t.required_params))));
    return false;
end $$;
