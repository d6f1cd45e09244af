-- A runner sends a heartbeat each second, so it is `silent` well before its lease runs out.
create or replace function taskcore.describe_runner(r taskcore.runners, p_is_lost boolean) returns json
language sql {INDEXED} as $$
    select json_build_object(
        'id', r.id, 'name', r.name, 'queues', r.queues, 'tasks', r.tasks, 'kinds', r.kinds,
        'slots', r.slots, 'started_at', r.started_at, 'seen_at', r.seen_at,
        'alive', not p_is_lost and silence < r.lease, 'state', state,
        'workers', array(select pid from taskcore.workers where runner_id = r.id order by id),
        'running', array(
            -- Materialized, or the planner would read every run in the order of ids to fill the limit.
            with owned as materialized (
                select id, task from taskcore.runs where state = 'running' and worker_id = any(workers))
            select json_build_object('run', id, 'task', task)
            from (select id, task from owned
                  union
                  select run_id, task from taskcore.worker_counters
                  where running > 0 and worker_id = any(workers)) work
            where found.state <> 'alive' order by id limit 50))
    from date_part('epoch', clock_timestamp() - r.seen_at) silence, lateral (
        select case when p_is_lost then 'lost' when silence < least(4, r.lease) then 'alive'
                    else 'silent' end state,
               array(select id from taskcore.workers where runner_id = r.id) workers) found
$$;
