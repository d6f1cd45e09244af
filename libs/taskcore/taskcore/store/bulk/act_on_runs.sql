-- Which of these runs the action would change: the `targets`, and groups of those that it `left_out`.
-- A retry leaves out runs that are in doubt, replaced, stopped or skipped, unless p_named is that state.
-- A resume leaves out a batch whose trial is over, unless the runs were p_picked one by one.
create or replace function taskcore.count_runs(
    p_runs bigint[], p_action text, p_all boolean, p_named text, p_picked boolean
) returns json language plpgsql {INDEXED} as $$
begin
    return (
        with alike as (
            select array_agg(id order by id) ids from taskcore.plainness_of(p_runs)
            group by task, state, end_reason, case when not is_plain then id end
        ), judged as materialized (
            select ids, coalesce(
                case when p_action = 'retry' then taskcore.left_out_of_retry(r, p_named)
                     when p_action = 'resume' and not p_picked
                          and taskcore.own_pause(r.state, r.halt_reason) ->> 'code' = 'trial_is_over'
                     then taskcore.reason('trial_left_out', json_build_object('run', r.id)) end,
                taskcore.refuse_action(r, p_action, case when p_all then 'all' end) -> 'reason') reason
            from alike, lateral (select * from taskcore.find_run(ids[1]) offset 0) r
        )
        select json_build_object(
            'targets', array(select unnest(ids) from judged where reason is null),
            'left_out', (select json_agg(json_build_object('targets', ids, 'reason', reason))
                         from judged where reason is not null)));
end $$;

-- These were stopped, replaced, marked or skipped on purpose (as by `expires` or `overlap`), or someone must
-- first find out what they did.
create or replace function taskcore.left_out_of_retry(r taskcore.runs, p_named text) returns json
language sql stable as $$
    select taskcore.reason('left_out_of_retry', json_build_object('run', r.id, 'state', standing))
    from (values ('replaced', taskcore.is_replaced(r)), ('in_doubt', taskcore.is_in_doubt(r)),
                 (r.state::text, r.state in ('stopped', 'skipped')),
                 (r.state::text, r.ledger_id is not null and r.ended_by = 'mark' and r.state <> 'failed')
         ) standings (standing, holds)
    where holds and r.finished_at is not null and standing is distinct from p_named limit 1
$$;

-- These runs, with whether each `is_plain`: it has ended, and has no items, family or rerun, and no
-- other run has its key. The rules give one answer for all plain runs with the same task, state and end
-- reason. So they are asked only once for each of those, which saves most of the time. It is inlined.
create or replace function taskcore.plainness_of(p_runs bigint[]) returns table (
    id bigint, task text, tenant text, key text, state taskcore.run_state, end_reason text, is_plain boolean
) language sql stable as $$
    select r.id, r.task, r.tenant, r.key, r.state, r.end_reason::text,
           r.finished_at is not null and r.ledger_id is null and r.parent is null and r.superseded is null
           and r.unique_key is null and not exists (select from taskcore.lineage_of_parent(r.id))
           -- taskcore.forget_timeout may have to change its steps.
           and (r.error_args is null or not exists (select from taskcore.steps where run_id = r.id offset 0))
           and (r.key is null or (
               (select kind <> 'batch' from taskcore.tasks where name = r.task) is true and not exists (
                   select from taskcore.key_holder(r.task, taskcore.unique_key(null, r.tenant, r.key, null, null)))))
    from unnest(p_runs) given, lateral (select * from taskcore.find_run(given) offset 0) r
$$;

-- Does one action to each run in turn, as if it were asked for alone. It stops after 0.2 s, so that
-- nobody waits long for its locks. Returns how many it has `handled`, and which of those it `refused`.
--
-- While it holds one run, the next is out of the lock order. So it waits only briefly, and handles
-- nothing if that was not enough. A single run is waited for like any other.
create or replace function taskcore.act_on_runs(
    p_runs bigint[], p_action text, p_all boolean, p_reason json, p_tenant text, p_as_of timestamptz
) returns json language plpgsql {INDEXED} as $$
declare
    v_until constant timestamptz := clock_timestamp() + interval '0.2s';
    v_timeout constant text := current_setting('lock_timeout');
    v_handled integer := 0;
    v_refused json[] := '{}';
    v_run bigint;
    v_refusal json;
begin
    perform set_config('lock_timeout', '100ms', true) where cardinality(p_runs) > 1;
    foreach v_run in array p_runs loop
        v_refusal := taskcore.act_on_run(v_run, p_action, p_all, p_reason, p_tenant, p_as_of);
        if v_refusal is not null then
            v_refused := v_refused || json_build_object('targets', array[v_run], 'reason', v_refusal -> 'reason');
        end if;
        v_handled := v_handled + 1;
        exit when clock_timestamp() > v_until;
    end loop;
    perform set_config('lock_timeout', v_timeout, true);
    return json_build_object('handled', v_handled, 'refused', v_refused);
exception when lock_not_available then
    if cardinality(p_runs) = 1 then
        raise;
    end if;
    return '{"handled": 0, "refused": []}';
end $$;

create or replace function taskcore.act_on_run(
    p_run bigint, p_action text, p_all boolean, p_reason json, p_tenant text, p_as_of timestamptz
) returns json language plpgsql {INDEXED} as $$
declare
    r taskcore.runs;
begin
    select * into r from taskcore.find_run(p_run) where p_tenant is null or tenant = p_tenant;
    if not found then
        return taskcore.refusal('state', taskcore.reason('counted_run_is_gone'));
    elsif p_action in ('pause', 'stop') then
        return taskcore.halt_run(p_run, p_action, p_reason);
    elsif p_action = 'resume' then
        return coalesce(taskcore.refuse_since(p_run, p_as_of), taskcore.resume_run(p_run));
    elsif r.parent is not null and coalesce(r.finished_at > p_as_of, true) and exists (
        select from unnest(trim_array(taskcore.lineage_of(r), 1)) ancestor, lateral (
            select from taskcore.audit where run_id = ancestor and (action = 'retry') is true and at > p_as_of
            offset 0) retried)
    then
        return null;  -- The retry of its parent has taken it along.
    end if;
    return taskcore.retry_run(p_run, p_all, p_as_of);
end $$;

-- Retries, with one UPDATE, those of these runs that are plain, unchanged since p_as_of, not locked,
-- and allowed by the rule. Returns the others, which are for taskcore.act_on_runs.
create or replace function taskcore.retry_plain_runs(
    p_runs bigint[], p_all boolean, p_tenant text, p_as_of timestamptz
) returns bigint[] language plpgsql set lock_timeout = '100ms' {INDEXED} as $$
declare
    v_runs bigint[];
begin
    -- As taskcore.lock_to_restart does, for whichever of them needs it.
    perform pg_advisory_xact_lock(taskcore.lock_key('graph', 0))
    where exists (select from (select distinct task from taskcore.runs where id = any(p_runs)) tasks
                  where exists (select from taskcore.edges where upstream = task offset 0))
       or exists (select from taskcore.dependencies where upstream_run = any(p_runs) and open is true);
    v_runs := array(select id from taskcore.runs
                    where id = any(p_runs) and (p_tenant is null or tenant = p_tenant) is true
                      and (finished_at <= p_as_of) is true
                    for no key update skip locked);
    -- A new statement, so that it sees all that was done to them before they were locked.
    v_runs := array(
        with plain as (
            -- Of runs with one key, only the first can have it.
            select distinct on (r.task, r.tenant, r.key, case when r.key is null then r.id end)
                r.id, r.task, r.state, r.end_reason
            from taskcore.plainness_of(v_runs) r
            where is_plain and not exists (select from taskcore.audit where run_id = r.id and at > p_as_of offset 0)
            order by r.task, r.tenant, r.key, case when r.key is null then r.id end, r.id
        ), alike as materialized (
            select array_agg(id) ids from plain group by task, state, end_reason
        )
        select unnest(ids) from alike
        where (select taskcore.refuse_retry(r, p_all) from taskcore.runs r where id = ids[1]) is null);
    perform taskcore.restart_runs(v_runs);
    perform taskcore.audit_runs('retry', v_runs, json_build_object('all', p_all));
    return array(select unnest(p_runs) except select unnest(v_runs) order by 1);
exception when lock_not_available or unique_violation then
    return p_runs;
end $$;
