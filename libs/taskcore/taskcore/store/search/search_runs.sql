-- No index holds a run's error, parameters or end, because each would slow every run. So a search
-- takes candidates from the narrowest index that it can, newest first, and tests each one. It goes
-- through ranges of ids, which widen while they hold few candidates.
--
-- Returns the ids that it has `found`, up to p_limit, and `next`: the p_before that goes on, or null
-- at the end. If it stops after about p_most candidates or a second, `searched_to` says where.
-- runs.py describes p_filter.
create or replace function taskcore.search_runs(
    p_filter json, p_before bigint, p_limit integer, p_most integer
) returns json language plpgsql stable {INDEXED} as $$
declare
    v_range_rows constant integer := greatest(1, p_most / 4);
    v_until constant timestamptz := clock_timestamp() + interval '1s';
    f record;
    v_tasks text[];
    v_states text[];  -- those whose runs are read from the indexes of history
    v_listed bigint[];  -- the candidates that are not read range by range
    v_high bigint := coalesce(p_before, 1::bigint << 62);
    v_floor bigint := 0;
    v_low bigint;
    v_oldest constant bigint := (select id from taskcore.runs order by id limit 1);
    v_width bigint := least(1024, v_range_rows);
    v_range bigint[];
    v_found bigint[] := '{}';
    v_read integer := 0;
begin
    select * into f from json_to_record(p_filter) given (
        ids bigint[], tasks text[], states text[], standing text, key text, tenant text, parent bigint,
        day date, "end" timestamptz);

    if f.ids is not null then
        v_listed := f.ids;
    elsif f.key is not null then
        v_listed := taskcore.latest_runs(
            case when cardinality(f.tasks) = 1 then f.tasks[1] end, null, f.tenant, v_high, p_most, f.key);
        v_floor := coalesce(v_listed[p_most], 0);
    elsif f.standing = 'in_doubt' then
        v_listed := array(select taskcore.runs_in_doubt());
    else
        v_high := least(v_high, taskcore.id_after_created(f."end"));
        if f.parent is null and (f.tasks is not null or f.states is not null or f.day is not null) then
            v_tasks := coalesce(f.tasks, taskcore.tasks_of_runs());
            v_states := coalesce(f.states, enum_range(null::taskcore.run_state)::text[]);
            v_listed := taskcore.live_runs(v_tasks, v_states, f.tenant, v_high, p_most);
            v_floor := coalesce(v_listed[p_most], 0);
            v_range := taskcore.ended_on_day(v_tasks, f.day, p_most);
            v_listed := v_listed || v_range;
            v_states := array(
                select state from unnest(v_states) state
                where case when v_range is null then state not in ('queued', 'scheduled', 'running')
                           else state in ('waiting', 'paused') end);
        end if;
    end if;
    if v_listed is not null and coalesce(v_states, '{}') = '{}' then
        v_width := v_high;
    end if;

    while v_high > v_floor and cardinality(v_found) < p_limit loop
        exit when v_read >= p_most or (v_high = v_low and clock_timestamp() > v_until);
        v_low := greatest(v_floor, case when v_high - v_width > v_oldest then v_high - v_width end);
        v_range := case when v_listed is null or v_states <> '{}' then taskcore.runs_in_range(
            v_tasks, v_states, f.tenant, f.parent, v_low, v_high, v_range_rows + 1) else '{}' end;
        if cardinality(v_range) > v_range_rows then
            v_width := greatest(1, least(v_width, v_high - v_oldest) / 8);
            continue;
        elsif cardinality(v_range) <= v_range_rows / 4 then
            v_width := least(4 * v_width::numeric, v_high);
        end if;
        v_range := array(
            select distinct id from unnest(v_range || v_listed) id
            where id >= v_low and id < v_high order by id desc);
        v_found := v_found || taskcore.matching_runs(v_range, p_filter, p_limit - cardinality(v_found));
        v_read := v_read + cardinality(v_range);
        v_high := v_low;
    end loop;

    if cardinality(v_found) = p_limit then
        return json_build_object('found', v_found, 'next', v_found[p_limit]);
    end if;
    return json_build_object(
        'found', v_found, 'next', nullif(v_high, 0),
        'searched_to', case when v_high > 0 then coalesce(
            (select created_at from taskcore.runs where id >= v_high order by id limit 1), now()) end);
end $$;

-- The first p_limit of these runs that match, in the order given.
create or replace function taskcore.matching_runs(p_runs bigint[], p_filter json, p_limit integer)
returns bigint[] language plpgsql stable {INDEXED} as $$
declare
    f record;
    v_now timestamptz := clock_timestamp();
    v_found bigint[];
    v_zones jsonb;
begin
    select * into f from json_to_record(p_filter) given (
        tasks text[], states text[], standing text, key text, key_part text, tenant text, parent bigint,
        start timestamptz, "end" timestamptz, day date, params jsonb, error text, raised text);
    v_found := array(
        select r.id from unnest(p_runs) candidate, lateral (select * from taskcore.find_run(candidate) offset 0) r
        where (f.tasks is null or r.task = any(f.tasks))
          and (f.tenant is null or r.tenant = f.tenant) and (f.parent is null or r.parent = f.parent)
          and (f.states is null or case when r.state = 'scheduled' and r.due_at <= v_now then 'queued'
                                        else r.state::text end = any(f.states))
          and (f.key is null or r.key = f.key)
          and (f.key_part is null or taskcore.has_part(r.key, f.key_part))
          and (f.start is null or coalesce(r.finished_at, r.created_at) >= f.start)
          and (f."end" is null or coalesce(r.finished_at, r.created_at) < f."end")
          and (f.error is null or taskcore.has_part(r.error, f.error))
          and (f.raised is null or (r.error_code is null and taskcore.has_part(r.error, f.raised)))
          and (f.params is null or taskcore.has_params(r.params, f.params))
          -- The day in any time zone. Each task's own is looked up only for the runs that are left.
          and (f.day is null or (r.time at time zone 'UTC')::date between f.day - 1 and f.day + 1)
          and case f.standing when 'blocked' then r.state = 'waiting' and taskcore.is_blocked(r)
                              when 'in_doubt' then taskcore.is_in_doubt(r)
                              when 'replaced' then taskcore.is_replaced(r)
                              else true end
        limit case when f.day is null then p_limit end);
    if f.day is null then
        return v_found;
    end if;
    select jsonb_object_agg(task, taskcore.day_zone(task)) into v_zones
    from (select distinct task from unnest(v_found) candidate,
              lateral (select task from taskcore.find_run(candidate) offset 0) r) tasks;
    return array(
        select r.id from unnest(v_found) candidate, lateral (select * from taskcore.find_run(candidate) offset 0) r
        where (r.time at time zone (v_zones ->> r.task))::date = f.day limit p_limit);
end $$;

-- In any case. It is inlined.
create or replace function taskcore.has_part(p_text text, p_part text) returns boolean
language sql stable as $$
    select case when octet_length(p_part) = length(p_part)
                then strpos(lower(p_text collate "C"), lower(p_part collate "C")) > 0
                else strpos(taskcore.lower_unicode(p_text), taskcore.lower_unicode(p_part collate "C")) > 0 end
$$;

-- A database whose locale is C knows the case of ASCII only. ICU knows every letter's, and nearly
-- every build of PostgreSQL has it.
create or replace function taskcore.lower_unicode(p_text text) returns text language plpgsql stable as $$
begin
    if to_regcollation('"und-x-icu"') is null then
        return lower(p_text collate "default");
    end if;
    return lower(p_text collate "und-x-icu");
end $$;

-- p_wanted has a list of one or two JSON values for each name. The parameter must equal either.
create or replace function taskcore.has_params(p_params json, p_wanted jsonb) returns boolean
language plpgsql immutable as $$
declare
    v_name text;
begin
    for v_name in select jsonb_object_keys(p_wanted) loop
        if ((p_params -> v_name)::jsonb in (p_wanted -> v_name -> 0, p_wanted -> v_name -> -1)) is not true then
            return false;
        end if;
    end loop;
    return true;
end $$;

-- A rerun has taken its place. The elements of a `for_each` are `superseded` for another reason.
create or replace function taskcore.is_replaced(r taskcore.runs) returns boolean
language sql immutable as $$
    select (r.superseded and r.trigger is distinct from 'for_each') is true
$$;

-- The run is in doubt, or some of its items are.
create or replace function taskcore.is_in_doubt(r taskcore.runs) returns boolean
language plpgsql stable {INDEXED} as $$
begin
    return r.end_reason is not distinct from 'in_doubt'
        or exists (select from taskcore.ledger_counts(r.ledger_id) where in_doubt > 0);
end $$;
