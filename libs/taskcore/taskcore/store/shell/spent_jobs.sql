-- The jobs that no attempt will attach to, and that a runner is to clear away now: those on its own
-- machine, and those that its queues have launched on other hosts. One whose run ended merely because
-- its outcome could not be learned is not `unwanted`: it may finish, within its time limit. If its
-- host was out of reach, its spool is the evidence that `settle` needs, and stays until then.
create or replace function taskcore.spent_jobs(p_host text, p_queues text[])
returns table (token text, unwanted boolean) language sql {INDEXED} as $$
    select token, unwanted
    from taskcore.jobs j
    left join taskcore.runs r on r.id = j.run_id
    left join taskcore.tasks t on t.name = r.task,
    lateral (select closed or r.state is not distinct from 'stopped' or (
        j.started_at + make_interval(secs => t.timeout) < clock_timestamp()) is true unwanted) u
    where sweep_at < now() and (closed or r.id is null or r.finished_at is not null)
      and (unwanted or r.end_reason is distinct from 'in_doubt' or reading ->> 'away' is null)
      and case when j.connection is null then host = p_host
               else (j.queue = any(p_queues) or t.queue = any(p_queues)) or p_queues is null end
$$;

-- Gives a runner its turn at spent jobs, by host. Those that it does not clear come round again:
-- soon for about an hour, because a stopped job may still be running, and then less often.
create or replace function taskcore.take_spent_jobs(p_host text, p_queues text[], p_most integer)
returns json language plpgsql as $$
declare
    v_taken json;
begin
    with free as (
        select token, unwanted from taskcore.jobs join taskcore.spent_jobs(p_host, p_queues) using (token)
        where sweep_at < now() order by unwanted desc limit p_most for no key update of jobs skip locked
    ), taken as (
        update taskcore.jobs j
        set sweeps = sweeps + 1, sweep_at = now() + interval '1s' * least(
                5 * 2 ^ least(sweeps, 10), case when connection is null or sweeps < 120 then 30 else 600 end)
        from free where j.token = free.token
        returning j.token, unwanted, taskcore.job_connection(j)::text connection
    )
    select json_agg(json_build_object('connection', connection::json, 'tokens', tokens)) into v_taken
    from (select connection, json_object_agg(token, unwanted) tokens from taken group by connection) hosts;
    return v_taken;
end $$;
