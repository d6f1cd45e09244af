-- Records attempts' outcomes and returns how many it recorded. An outcome that does not name the
-- current owner and attempt changes nothing, so it is safe to send twice.
--
-- Any outcomes can come in p_outcomes. If all are successes, they may come in the last three arguments instead,
-- which cost far less to read. p_ids is sorted, so that width_bucket finds a run's place in it. p_results has one
-- line of JSON for each run, or an empty line for no result.
create or replace function taskcore.record_runs(
    p_worker bigint, p_outcomes json,
    p_ids bigint[] default null, p_attempts integer[] default null, p_results text default null
) returns integer language plpgsql {INDEXED} as $$
declare
    v_now timestamptz := clock_timestamp();
    v_recorded integer := 0;
    v_any_other boolean;
    v_results text[];
    v_serial_keys text[];
    v_children bigint[];
    o record;
begin
    if p_outcomes is not null then
        select array_agg(id) filter (where outcome is null), array_agg(attempt) filter (where outcome is null),
               string_agg(coalesce(result, ''), E'\n') filter (where outcome is null), bool_or(outcome is not null)
        into p_ids, p_attempts, p_results, v_any_other
        from (select * from json_to_recordset(p_outcomes) given (id bigint, attempt integer, outcome text, result text)
              order by id, attempt) in_order;
    end if;
    if p_ids is not null then
        v_results := string_to_array(p_results, E'\n', '');
        with ended as (
            update taskcore.runs r
            set state = 'succeeded', result = v_results[width_bucket(r.id, p_ids)]::json, finished_at = v_now,
                error = null, error_code = null, error_args = null,
                unique_key = null, halt = null, halt_reason = null, deadline = null,
                -- The run enters indexes on these columns only now. Unless they are set, PostgreSQL expects
                -- older versions of it there, and searches the table for them whenever a page is full.
                time = r.time, key = r.key
            -- Compared as text, to keep the planner on the primary key and off runs_running.
            where r.id = any(p_ids) and r.state::text = 'running'
              and r.worker_id = p_worker and r.attempt = p_attempts[width_bucket(r.id, p_ids)]
            returning r.id, r.task, r.attempt, r.serial_key, r.parent
        ), events as (
            insert into taskcore.outbox (run_id, task, at, state, attempt)
            select id, task, v_now, 'succeeded', attempt from ended
        )
        select count(*), array_agg(serial_key) filter (where serial_key is not null),
               array_agg(id) filter (where parent is not null)
        into v_recorded, v_serial_keys, v_children from ended;
    end if;
    if v_serial_keys is not null then
        perform taskcore.advance_serial_keys(v_serial_keys);
    end if;
    if v_children is not null then
        perform taskcore.end_children(v_children);
    end if;

    if v_any_other then
        for o in
            select * from json_to_recordset(p_outcomes)
                given (id bigint, attempt integer, outcome text, result text, reason json)
            where outcome is not null
        loop
            v_recorded := v_recorded + taskcore.record_run(
                p_worker, o.id, o.attempt, o.outcome, o.result, o.reason)::integer;
        end loop;
    end if;
    return v_recorded;
end $$;
