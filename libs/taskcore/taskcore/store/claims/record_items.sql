-- Records items' outcomes in the ledger and in the worker's counters, and returns how many. An
-- outcome that does not name the current owner and attempt changes nothing.
--
-- Any outcomes can come in p_outcomes. If all are plain successes, they may come in the last three
-- arguments instead, which cost far less to read. taskcore.record_successes describes those.
create or replace function taskcore.record_items(
    p_worker bigint, p_run bigint, p_outcomes json,
    p_ids bigint[] default null, p_attempts integer[] default null, p_results text default null
) returns integer language plpgsql {INDEXED} as $$
declare
    t record;
    successes record;
    v_any_remark boolean;
    v_any_other boolean;
    v_succeeded integer := 0;
    v_others integer := 0;
    v_skipped integer := 0;
    v_failed integer := 0;
    v_in_doubt integer := 0;
    v_weight float8 := 0;
    v_ids bigint[];
    v_first_due timestamptz;
    v_passed bigint[];  -- those whose first try has not failed
    v_missed bigint[];  -- those whose first try has
begin
    select keep, retries, backoff, on_crash, isolated, expires, ledger_id,
           coalesce(runs.pause_on_failures, tasks.pause_on_failures) brake
    into t from taskcore.runs, taskcore.tasks where id = p_run and name = task;

    if p_outcomes is not null then
        select array_agg(id) filter (where outcome is null), array_agg(attempt) filter (where outcome is null),
               string_agg(coalesce(result, ''), E'\n') filter (where outcome is null),
               bool_or(outcome is null and reason is not null), bool_or(outcome is not null)
        into p_ids, p_attempts, p_results, v_any_remark, v_any_other
        from (select * from json_to_recordset(p_outcomes)
                  given (id bigint, attempt integer, outcome text, result text, reason json)
              order by id, attempt) in_order;
    end if;
    if p_ids is not null then
        successes := taskcore.record_successes(p_worker, p_ids, p_attempts, p_results);
        v_succeeded := coalesce(cardinality(successes.ids), 0);
        v_weight := successes.weight_done;
        v_passed := successes.passed;
        v_ids := case when t.keep = 'failed' then successes.ids end;
    end if;
    if v_any_remark then
        -- A success has a reason if its result could not be kept.
        update taskcore.items i
        set error = o.reason ->> 'text', error_code = o.reason ->> 'code', error_args = o.reason -> 'args'
        from json_to_recordset(p_outcomes) o (id bigint, outcome text, reason json)
        where o.outcome is null and o.reason is not null and i.id = o.id and (i.id = any(successes.ids)) is true;
    end if;

    if v_any_other then
        select coalesce(first_due_at, due_at) into v_first_due from taskcore.runs where id = p_run;
        with recorded as (
            update taskcore.items i
            set (state, due_at, attempt, error, note, error_code, error_args) = (
                    select replace(next_state, 'again', 'pending')::taskcore.item_state,
                           case when o.outcome = 'later' then o.due_at when next_state = 'again' then
                               taskcore.retry_at(o.outcome, t.backoff, i.failures)
                               + case when o.outcome <> 'unavailable' then interval '0' else
                                   taskcore.refusal_delay(i.refusals) end end,
                           i.attempt - (next_state = 'again' and
                               o.outcome in ('returned', 'unavailable', 'later', 'drained'))::integer,
                           case when not is_note then why ->> 'text' end, case when is_note then why ->> 'text' end,
                           why ->> 'code', (why ->> 'args')::json
                    from taskcore.next_state(o.outcome, i.failures, i.crashes,
                             case when o.result = 'no_retry' then 0 else t.retries end, t.on_crash)
                             next_state,
                         coalesce(o.reason, taskcore.stored_reason(
                             coalesce(i.error, i.note), i.error_code, i.error_args)) cause,
                         lateral (select case when next_state = 'failed' and o.outcome in ('crashed', 'lost')
                             then taskcore.reason('crashed_three_times', json_build_object('cause', cause))
                             else cause end why,
                             (o.outcome = 'skipped' or cause ->> 'code' = 'later') is true is_note
                             offset 0) explained),
                failures = i.failures + (o.outcome = 'failed')::integer,
                refusals = least(i.refusals + (o.outcome = 'unavailable')::integer, 100),
                crashes = i.crashes + (o.outcome in ('crashed', 'lost'))::integer,
                suspect = taskcore.is_suspect(i.suspect, o.outcome, i.crashes, t.isolated),
                doubted_at = clock_timestamp(),  -- read only while it is in doubt
                final = o.outcome = 'rejected'
            from (select id, attempt, given.result, later.due_at,
                         coalesce(later.reason, given.reason) reason,
                         case when later.reason ->> 'code' = 'later_expired' then 'expired'
                              else outcome end outcome
                  from json_to_recordset(p_outcomes)
                      given (id bigint, attempt integer, outcome text, result text, reason json)
                  left join lateral (
                      select due_at, taskcore.later_reason(due_at, given.reason, v_first_due, t.expires) reason
                      from taskcore.later_at(given.result) due_at
                      where given.outcome = 'later' offset 0) later on true
                  where outcome is not null offset 0) o
            where i.id = o.id
              and i.state = 'running' and i.worker_id = p_worker and i.attempt = o.attempt
            returning i.id, i.state, i.weight, i.failures = (o.outcome = 'failed')::integer is_first_try,
                      o.outcome in ('failed', 'in_doubt') or i.state = 'failed' missed
        )
        select count(*), count(*) filter (where state = 'skipped'), count(*) filter (where state = 'failed'),
               count(*) filter (where state = 'in_doubt'),
               v_weight + coalesce(sum(weight) filter (where state <> 'pending'), 0),
               v_ids || array_agg(id) filter (where state = 'skipped' and t.keep = 'failed'),
               v_passed || array_agg(id) filter (where is_first_try and state = 'skipped'),
               array_agg(id) filter (where is_first_try and missed)
        into v_others, v_skipped, v_failed, v_in_doubt, v_weight, v_ids, v_passed, v_missed from recorded;
    end if;
    if v_ids is not null then
        delete from taskcore.items where id = any(v_ids);
    end if;

    update taskcore.worker_counters
    set running = running - v_succeeded - v_others, succeeded = succeeded + v_succeeded,
        skipped = skipped + v_skipped, failed = failed + v_failed, in_doubt = in_doubt + v_in_doubt,
        weight_done = weight_done + v_weight,
        first_tries = first_tries + coalesce(cardinality(v_passed), 0) + coalesce(cardinality(v_missed), 0),
        first_failures = first_failures + coalesce(cardinality(v_missed), 0)
    where run_id = p_run and worker_id = p_worker;
    if t.brake is not null then
        perform taskcore.count_for_brake(t.ledger_id, t.brake, v_passed, v_missed);
    end if;
    return v_succeeded + v_others;
end $$;

-- Marks items as succeeded, and leaves the counters to its caller. p_ids is sorted, so that width_bucket finds
-- an item's place in it. p_results has one line of JSON for each item, or an empty line for no result.
-- `ids` are the items that it recorded, and `passed` those of them that have never failed.
create or replace function taskcore.record_successes(
    p_worker bigint, p_ids bigint[], p_attempts integer[], p_results text,
    out ids bigint[], out passed bigint[], out weight_done float8
) language plpgsql as $$
declare
    v_results text[] := string_to_array(p_results, E'\n', '');
begin
    with recorded as (
        update taskcore.items
        set state = 'succeeded', result = v_results[width_bucket(id, p_ids)]::json,
            error = null, error_code = null, error_args = null, note = null
        where id = any(p_ids)
          and state = 'running' and worker_id = p_worker and attempt = p_attempts[width_bucket(id, p_ids)]
        returning id, weight, failures
    )
    select array_agg(id), array_agg(id) filter (where failures = 0), coalesce(sum(weight), 0)
    into ids, passed, weight_done from recorded;
end $$;
