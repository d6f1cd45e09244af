-- A reason for each dependency that a run still lacks; the first twenty of a large join.
create or replace function taskcore.explain_dependencies(r taskcore.runs) returns json[]
language sql stable {INDEXED} as $$
    with lacking as materialized (
        select row_number() over (order by outcome is null, time_from, upstream) place, d
        from taskcore.dependencies d where run_id = r.id and not met and not taskcore.is_ruled_out(outcome)
    )
    select array(select taskcore.explain_dependency(d) from lacking where place <= 20 order by place)
           || array(select case when count(*) = 0 then taskcore.reason('not_planned')
                                else taskcore.reason('and_more', json_build_object('more', count(*) - 20)) end
                    from lacking having count(*) not between 1 and 20)
$$;

create or replace function taskcore.explain_dependency(d taskcore.dependencies) returns json
language sql stable {INDEXED} as $$
    select taskcore.reason(
        case when d.outcome is null and obstacle is null then 'waits_for' else 'blocked_by' end,
        json_build_object(
            'dependency', taskcore.reason(
                case d."when" when 'failed' then 'dependency_to_fail' else 'dependency' end,
                json_build_object('task', d.upstream, 'period', taskcore.explain_period(d))),
            'standing', taskcore.reason(
                case when u.id is null and disabled then 'upstream_disabled'
                     when obstacle = 'disabled' then 'upstream_held'
                     when obstacle = 'missing' then 'upstream_missing'
                     when u.id is null then 'upstream_not_ended'
                     when u.finished_at is null then 'upstream_unfinished'
                     when u.state in ('skipped', 'stopped') then 'upstream_cut_short'
                     else 'upstream_ended' end,
                json_build_object('run', u.id, 'state', u.state, 'error', case when u.error is not null
                    then taskcore.reason('with_error', json_build_object('error', taskcore.stored_reason(
                        rtrim(left(u.error, 200), '.'), u.error_code, u.error_args))) end))))
    from taskcore.obstacle_of(d) obstacle
    left join taskcore.limits on task = d.upstream
    left join lateral (
        select * from taskcore.runs where id = (select taskcore.awaited_run(d)) offset 0) u on true
$$;

-- The upstream task's own hour, day or days that a dependency is for. Null if it is not for a period.
create or replace function taskcore.explain_period(d taskcore.dependencies) returns json
language sql stable as $$
    select case when d.time_to - d.time_from <= interval '1 hour' then taskcore.reason(
                    'for_logical_time', json_build_object('at', taskcore.logical_label(d.time_from, zone)))
                when first_day = last_day then taskcore.reason(
                    'for_day', json_build_object('first', first_day, 'zone', zone))
                else taskcore.reason(
                    'for_days', json_build_object('first', first_day, 'last', last_day, 'zone', zone)) end
    from taskcore.day_zone(d.upstream) zone,
         lateral (select (d.time_from at time zone zone)::date first_day,
                         ((d.time_to - interval '1 microsecond') at time zone zone)::date last_day) days
    where d.cycle is null
$$;

-- The upstream run that a dependency waits for, if there is one yet.
create or replace function taskcore.awaited_run(n taskcore.dependencies) returns bigint
language sql stable as $$
    select coalesce(n.upstream_run,
        (select run_id from taskcore.cycles
         where task = n.upstream and cycle = n.cycle and tenant = n.tenant),
        (select id from taskcore.runs
         where cycle is not null and n.cycle is null and task = n.upstream
           and time >= n.time_from and time < n.time_to and superseded is null
           and coalesce(tenant, n.tenant) = n.tenant order by time desc limit 1))
$$;

-- The runs at the root of why p_run waits: it follows unmet dependencies through other waiting runs.
-- A tenant is told only the task and state of a run that is not its own.
create or replace function taskcore.blocking_runs(p_run bigint, p_tenant text) returns json
language plpgsql stable {INDEXED} as $$
begin
    return (
        with recursive above (id) as (
            select id from taskcore.runs where id = p_run and (p_tenant is null or tenant = p_tenant)
            union
            select u.id from above, lateral (
                select taskcore.awaited_run(n) id from taskcore.dependencies n
                where run_id = above.id and not met and open and not taskcore.is_ruled_out(outcome)
                limit 20) u
            where u.id is not null
        )
        select json_agg(json_build_object(
            'task', task, 'state', state, 'time', time, 'id', case when visible then id end,
            'error', case when visible then left(error, 300) end,
            'error_code', case when visible then error_code end,
            'error_args', case when visible then error_args end) order by id)
        from (select r.*, p_tenant is null or r.tenant = p_tenant visible
              from (select id from above limit 200) reached,
                   lateral (select * from taskcore.runs where id = reached.id offset 0) r
              where r.id <> p_run and r.state in ('failed', 'stopped', 'skipped', 'paused')
              limit 10) cause);
end $$;
