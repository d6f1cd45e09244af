-- Claims due runs for a worker. p_requests has one object for each task:
--
--   task, count          claim at most `count` runs of this task
--   after_due, after_id  the cursor of the last reply, if it gave one: skip the runs up to there
--   cursor_at            the time from which that cursor's age is counted
--   turns                the cursor of a task with tenants. See taskcore.take_turns
--   accepted, required   the names of the parameters that the worker's code accepts, and requires
--   queues               those that the worker serves, unless it serves all
--
-- The result has `runs`, with one array for each column, and `replies`, with one object for each task:
--
--   wait      the seconds until the worker should claim again. Null: not before a notification
--   limited   a limit cut the claim short, so also claim again when one of these runs ends
--   probe     the circuit breaker is open, and the run that was claimed tests whether it can close
--   cursor    fields for the worker to add to its next request
--   locked    how many runs were picked. Fewer are claimed if some must wait for a serial key or a
--             unique key
--   lateness  for each run that starts for the first time, the seconds since it was due
--
-- A run is `suspect` if it was in flight when a worker crashed. A worker claims either only those, with
-- p_suspects, or only the others. Suspects that have crashed twice go only to `last_try` workers.
--
-- This is the hottest function for runs. Each step is one statement for all the tasks, and the rare
-- steps are skipped. PostgreSQL prepares every expression of a statement each time that it runs, which is most
-- of a small claim's cost. So what only some tasks need stays out of the statements. `offset 0` keeps the planner
-- from merging a subquery into its parent, which would evaluate the subquery's expressions once for each use.
create or replace function taskcore.claim_runs(p_worker bigint, p_suspects boolean, p_requests json)
returns json language plpgsql as $$
declare
    v_last_try boolean;
    v_now timestamptz;
    v_requests taskcore.claim_request[];  -- those whose task has no tenants
    v_to_deal taskcore.claim_request[];  -- the others
    v_request taskcore.claim_request;
    given record;
    v_dealt record;
    v_to_charge taskcore.claim_request[];  -- those whose task has a rate or a probe
    v_to_attach taskcore.claim_request[];  -- those that a limit may cut short, and whose task's jobs outlive a runner
    v_any_timeout boolean;
    v_any_batch boolean;
    v_any_serial_key boolean;
    v_ids bigint[];
    v_tasks text[] collate "C";
    v_unattached bigint[] := '{}';
    v_behind bigint[];
    v_replies json;
    v_runs json;
begin
    if p_suspects then
        select last_try into v_last_try from taskcore.workers where id = p_worker;
    end if;

    -- 1. Work out how many runs each task's limits allow. A task with no limit takes no lock.
    for given in
        select request, facts.*
        from json_populate_recordset(null::taskcore.claim_request, p_requests) request
        left join lateral (
            select t.kind = 'batch' is_batch, t.timeout is not null has_timeout, t.outlives_runner,
                   t.kind = 'batch' or {HAS_LIMITS}
                       or l.disabled or l.throttled or l.circuit_open_until is not null has_limits,
                   -- Whether the worker's code may refuse the parameters of some of the due runs.
                   t.job is null and (l.unfit_since is not null or (request.accepted, request.required)
                       is distinct from (t.accepted_params, t.required_params)) may_not_fit,
                   -- From the end, where there are no dead rows.
                   (request.turns).heads_at is not null or (
                       select true from taskcore.runs
                       where state in ('queued', 'scheduled') and suspect = p_suspects and task = request.task
                         and num_nonnulls(tenant) = 1 order by due_at desc limit 1) is true takes_turns
            from taskcore.tasks t, taskcore.limits l
            where t.name = request.task and l.task = request.task and (t.queue = any(request.queues)) is not false
            offset 0) facts on true
    loop
        v_request := given.request;
        -- There are no facts about a task that no longer exists, or is on another queue.
        v_request.allowed := case when given.has_limits is null then 0 else v_request.count end;
        v_any_timeout := v_any_timeout or given.has_timeout;
        -- A run may be committed or handed back behind a cursor, so a cursor lapses even during a backlog.
        -- A worker that must pass runs which do not fit its code needs it for longer.
        if v_request.cursor_at is not null then
            if v_request.cursor_at < now() - interval '1s' * (case when given.may_not_fit then 10 else 1 end) then
                v_request.after_due := null;
                v_request.after_id := null;
                v_request.cursor_at := null;
            end if;
        end if;
        if given.has_limits or given.may_not_fit or given.takes_turns then
            v_request := taskcore.narrow_request(
                v_request, p_suspects, given.has_limits, given.may_not_fit, given.takes_turns);
            v_any_batch := v_any_batch or given.is_batch;
            if v_request.tokens is not null or v_request.probe then
                v_to_charge := v_to_charge || v_request;
            end if;
            if given.outlives_runner and (v_request.allowed < v_request.count or v_request.takes_turns) then
                v_to_attach := v_to_attach || v_request;
            end if;
            if v_request.takes_turns then
                v_to_deal := v_to_deal || v_request;
                continue;
            end if;
        end if;
        v_requests := v_requests || v_request;
    end loop;
    -- Only now, because step 1 may have waited for a lock.
    v_now := clock_timestamp();

    -- 2. Lock the oldest due runs of each task, and write the replies. Where there are tenants, they take turns.
    select json_agg(reply),
           -- All the ids in one array. array_agg cannot join arrays of different lengths.
           string_to_array(string_agg(array_to_string(picked.ids, ','), ','), ','),
           bool_or(picked.has_serial_key)
    into v_replies, v_ids, v_any_serial_key
    from unnest(v_requests) request,
    lateral (
        select array_agg(id) ids, count(*)::integer locked, max(due_at) last_due,
               bool_or(serial_key is not null) has_serial_key,
               array_agg(date_part('epoch', v_now - due_at)) filter (where is_first_start) lateness
        from (select id, due_at, serial_key, started_at is null is_first_start
              from taskcore.runs
              where state in ('queued', 'scheduled') and suspect = p_suspects and task = request.task
                and num_nonnulls(tenant) = 0
                and (due_at, id) > (coalesce(request.after_due, '-infinity'), coalesce(request.after_id, 0))
                and (not p_suspects or (crashes > 1) = v_last_try)
                and due_at <= v_now and taskcore.params_fit(params, request.accepted, request.required)
                and not taskcore.has_expired(started_at, due_at, message_code, first_due_at, request.expires, v_now)
              order by due_at, id limit request.allowed for no key update skip locked) due) picked,
    -- If it took all that it was allowed, the run after those. If not, the first that is not due yet.
    lateral (
        select next_due, locked = request.allowed and next_due <= v_now more_are_due
        from (select (select due_at from taskcore.runs
                      where state in ('queued', 'scheduled') and suspect = p_suspects and task = request.task
                        and num_nonnulls(tenant) = 0 and (due_at, id) > (
                            case when locked < request.allowed then v_now + interval '1 microsecond'
                                 else coalesce(last_due, '-infinity') end,
                            case when locked = request.allowed and locked > 0 then ids[locked] else 0 end)
                      order by due_at, id limit 1) next_due offset 0) found) rest,
    lateral (
        select request.task, request.probe is true probe, locked, lateness,
               locked = request.allowed and locked < request.count limited,
               case when more_are_due and locked = request.count then 0
                    when more_are_due then request.wait
                    -- A slower transaction may have committed a run behind the cursor, so the worker
                    -- must claim once more, from the start.
                    when request.after_id is not null then 0
                    else date_part('epoch', next_due - v_now) end as wait,
               -- An old snapshot keeps dead rows in the way. The longer they took to pass, the later it does so again.
               case when more_are_due and locked > 0
                    then json_build_object('after_due', last_due, 'after_id', ids[locked], 'cursor_at',
                                           coalesce(request.cursor_at, v_now + 20 * (clock_timestamp() - v_now)))
                    else request.passed end as cursor) reply;
    if v_to_deal is not null then
        foreach v_request in array v_to_deal loop
            v_dealt := taskcore.take_turns(v_request, p_suspects, v_last_try, v_now);
            v_ids := v_ids || v_dealt.ids;
            v_any_serial_key := v_any_serial_key or v_dealt.has_serial_key;
            v_replies := case when v_replies is null then json_build_array(v_dealt.reply)
                              else to_json(array(select json_array_elements(v_replies)) || v_dealt.reply) end;
        end loop;
    end if;

    -- 3. Add the runs whose jobs are already running, since no limit applies to those. Leave out the
    -- runs that must wait for a serial key or a unique key.
    if v_to_attach is not null then
        v_unattached := taskcore.claim_unattached_jobs(v_to_attach, p_suspects, v_ids);
        v_ids := v_ids || v_unattached;
    end if;
    if v_any_serial_key then
        v_behind := taskcore.not_their_turn(v_ids);
    end if;
    if v_behind <> '{}' then
        perform taskcore.park_runs(v_behind);
        v_ids := array(select unnest(v_ids) except select unnest(v_behind));
    end if;
    if v_any_batch and v_ids <> '{}' then
        v_ids := taskcore.admit_batches(v_ids);
    end if;

    -- 4. Start the runs.
    if v_ids <> '{}' then
        with claimed as (
            update taskcore.runs
            set state = 'running', worker_id = p_worker, attempt = attempt + 1, started_at = v_now,
                deadline = case when v_any_timeout then v_now + interval '1s' * (
                    select timeout from taskcore.tasks where name = task) end,
                weight_done = null, weight_total = null, message = null, message_code = null,
                message_args = null
            where id = any(v_ids)
            returning id, task, attempt, key, tenant, time, params, ledger_id, due_at, upstream, metadata
        )
        select to_json(columns), columns.id, columns.task into v_runs, v_ids, v_tasks
        from (select array_agg(task) task, array_agg(id) id, array_agg(attempt) attempt, array_agg(key) as key,
                     array_agg(tenant) tenant, array_agg(date_part('epoch', time)) as time,
                     array_agg(params::text) params, array_agg(ledger_id) ledger, array_agg(upstream) upstream,
                     array_agg(metadata) metadata
              from (select * from claimed order by due_at, id) in_order) columns;
    end if;

    -- 5. Charge the starts to the rates of each task and tenant, and note that a probe is in flight.
    if v_to_charge is not null and v_runs is not null then
        perform taskcore.spend(request.task, request.tokens, request.probe, started)
        from unnest(v_to_charge) request, lateral (
            select count(*)::integer started from unnest(v_ids, v_tasks) run (id, task)
            where run.task = request.task and run.id <> all(v_unattached)) counted
        where started > 0;
    end if;
    if v_to_deal is not null and v_runs is not null then
        foreach v_request in array v_to_deal loop
            continue when (v_request.allowance).limits_tenants is not true;
            perform taskcore.spend_tenants(v_request.task, array(select unnest(v_ids) except select unnest(v_unattached)));
        end loop;
    end if;
    return json_build_object('replies', v_replies, 'runs', v_runs);
end $$;

-- Step 1 for a task that has limits or tenants, or runs that may not fit the worker's code.
create or replace function taskcore.narrow_request(
    a taskcore.claim_request, p_suspects boolean, p_has_limits boolean, p_may_not_fit boolean, p_takes_turns boolean
) returns taskcore.claim_request language plpgsql as $$
declare
    t taskcore.tasks;
    v_allowance taskcore.allowance;
begin
    if p_has_limits then
        select * into t from taskcore.tasks where name = a.task;
        v_allowance := taskcore.check_run_limits(t);
        a.allowance := v_allowance;
        a.allowed := least(a.count, v_allowance.starts);
        a.wait := v_allowance.wait;
        a.probe := v_allowance.probe;
        a.tokens := v_allowance.tokens;
        a.expires := t.expires;
    end if;
    a.probe := a.probe is true;
    a.may_not_fit := p_may_not_fit;
    -- A batch without a tenant may also open beside a tenant's crowd.
    a.takes_turns := (p_takes_turns or v_allowance.spare > 0) is true;
    return case when p_may_not_fit and not p_takes_turns then taskcore.pass_unfit_runs(a, p_suspects) else a end;
end $$;
