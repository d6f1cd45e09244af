-- Records the outcomes of a worker's runs and claims new ones, in one commit. record_runs describes the
-- outcomes, and claim_runs the requests and the result. The requests are sorted by task, so that all workers
-- lock limit rows in the same order.
create or replace function taskcore.run_round(
    p_worker bigint, p_epoch integer, p_outcomes json, p_requests json,
    p_ids bigint[] default null, p_attempts integer[] default null, p_results text default null
) returns json language plpgsql {INDEXED} as $$
declare
    v_suspects boolean := taskcore.check_worker(p_worker, p_epoch);
    v_released bigint[];
    v_result json := '{"replies": null, "runs": null}';
begin
    if p_outcomes is not null or p_ids is not null then
        v_released := taskcore.record_and_release(p_worker, p_outcomes, p_ids, p_attempts, p_results);
    end if;
    -- The lock order puts the shared limits before the limit row of any task. So take their lock
    -- now, even if only a later task in the list uses one.
    if json_array_length(p_requests) > 1 then
        perform pg_advisory_xact_lock(taskcore.lock_key('shared', 0))
        where exists (select from json_array_elements(p_requests) request
                      where (select uses <> '{}' from taskcore.tasks where name = request ->> 'task'));
    end if;
    if p_requests::text <> '[]' then
        v_result := taskcore.claim_runs(p_worker, v_suspects, p_requests);
    end if;
    -- After the claim, so that no other worker is woken for a run that this one has taken.
    if v_released is not null then
        perform taskcore.dispatch_runs(v_released);
    end if;
    return v_result;
end $$;

-- Raises if the worker was given up, or has replaced this connection and so has a later epoch.
-- Returns `takes_suspects`: whether the worker claims only suspect work, which was in flight at a crash.
create or replace function taskcore.check_worker(p_worker bigint, p_epoch integer)
returns boolean language plpgsql as $$
declare
    v_suspects boolean;
begin
    perform pg_advisory_xact_lock_shared(taskcore.lock_key('round', p_worker));
    select takes_suspects into v_suspects from taskcore.workers where id = p_worker and epoch = p_epoch;
    if not found then
        raise exception 'Worker % has been given up.', p_worker using errcode = 'TC001';
    end if;
    return v_suspects;
end $$;

-- Each task with runs that are due soon. It reads one index entry for each range of runs_ready, however
-- many runs that has.
create or replace function taskcore.ready_tasks() returns table (suspect boolean, task text, due_at timestamptz)
language sql as $$
    with recursive hop as (
        (select suspect, task, num_nonnulls(tenant) part, due_at from taskcore.runs
         where state in ('queued', 'scheduled') order by 1, 2, 3, 4 limit 1)
        union all
        select next.* from hop, lateral (
            select suspect, task, num_nonnulls(tenant), due_at from taskcore.runs
            where state in ('queued', 'scheduled')
              and (suspect, task, num_nonnulls(tenant)) > (hop.suspect, hop.task, hop.part)
            order by 1, 2, 3, 4 limit 1) next
    )
    select suspect, task, min(due_at) from hop
    where due_at < clock_timestamp() + interval '{SOON_SECONDS}s' group by suspect, task
$$;
