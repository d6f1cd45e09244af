-- The runs of p_task that the endings of p_causes would lead to: those that wait for one of them, and
-- a new one for each `cycle` that they open and that has no run. It matches as follow_edges does.
create or replace function taskcore.runs_that_follow(p_task text, p_causes json) returns json
language plpgsql stable {INDEXED} as $$
begin
    return (
        with causes as materialized (
            select * from json_to_recordset(p_causes) c (
                task text, time timestamptz, key text, tenant text, on_success boolean,
                cycle text, cycle_time timestamptz, cycle_flow text)
        ), following as (
            select r.time, r.key, r.tenant, coalesce(r.flow, r.id)::text flow, r.cycle, c.on_success
            from causes c, lateral (
                select run_id from taskcore.dependencies
                where open and upstream = c.task and cycle = c.cycle and tenant = coalesce(c.tenant, '')
                union all
                select run_id from taskcore.dependencies
                where open and cycle is null and upstream = c.task and time_from <= c.time
                  and time_to > c.time and time_to < c.time + interval '33 days'
                  and tenant = coalesce(c.tenant, tenant) offset 0) d,
                lateral (select * from taskcore.runs where id = d.run_id offset 0) r
            where r.task = p_task and r.state = 'waiting'
            union all
            select cycle_time, key, tenant, cycle_flow, cycle, on_success from causes c
            where cycle is not null and not exists (
                select from taskcore.cycles
                where task = p_task and cycle = c.cycle and tenant = coalesce(c.tenant, '') offset 0)
        )
        select coalesce(json_agg(follower), '[]')
        from (select distinct on (cycle, tenant) p_task as task, * from following
              order by cycle, tenant, on_success desc) follower);
end $$;
