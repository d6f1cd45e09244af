-- Gives a waiting run a dependency for each of p_spans or, if that is null, for each edge. A dependency
-- that it already has keeps its recorded outcome.
create or replace function taskcore.set_dependencies(p_run bigint, p_spans json, p_look_back boolean)
returns void language plpgsql {INDEXED} as $$
declare
    r taskcore.runs;
begin
    select * into r from taskcore.runs where id = p_run;
    with wanted as materialized (
        select upstream, previous, "when", '-infinity'::timestamptz time_from,
               'infinity'::timestamptz time_to, r.cycle as cycle, null as outcome
        from taskcore.edges where p_spans is null and downstream = r.task and downstream <> ''
        union all
        select upstream collate "C", previous, "when", time_from, time_to, null, outcome
        from taskcore.counted_spans(p_spans)
    ), dropped as (
        delete from taskcore.dependencies
        where run_id = p_run and (upstream, previous, time_from) not in (
            select upstream, previous, time_from from wanted)
    )
    insert into taskcore.dependencies as n (
        run_id, upstream, previous, time_from, time_to, cycle, tenant, "when", outcome, met)
    select p_run, upstream, previous, time_from, time_to, cycle, coalesce(r.tenant, ''), "when",
           outcome, taskcore.meets("when", previous, outcome)
    from wanted
    on conflict (run_id, upstream, previous, time_from) do update
    set time_to = excluded.time_to, "when" = excluded."when", open = true,
        met = taskcore.meets(excluded."when", n.previous, n.outcome);

    if p_look_back then
        perform taskcore.look_back(r);
    end if;
end $$;

-- Those of a period's spans that its run must wait for. An optional span is one from before its task
-- existed: it counts only if it has a run or has been backfilled. An edge that is left with none
-- gets one that rules the run out.
create or replace function taskcore.counted_spans(p_spans json) returns table (
    upstream text, previous boolean, "when" text, time_from timestamptz, time_to timestamptz,
    outcome text
) language sql stable strict {INDEXED} as $$
    with spans as (
        select * from json_to_recordset(p_spans) s (
            upstream text, previous boolean, "when" text, time_from timestamptz,
            time_to timestamptz, optional boolean, outcome text)
    ), counted as (
        select upstream, previous, "when", time_from, time_to, outcome from spans s
        where not optional
           or exists (select from taskcore.runs
                      where (finished_at is not null or cycle is not null) and task = s.upstream
                        and time >= s.time_from and time < s.time_to order by time offset 0)
           or exists (select from taskcore.backfills b where task = s.upstream
                      and b.time_from < s.time_to and b.time_to > s.time_from offset 0)
    )
    select * from counted
    union all
    select upstream, false, min("when"), min(time_from), max(time_to), 'ruled_out' from spans
    where not previous and upstream not in (select upstream from counted where not previous)
    group by upstream
$$;

-- Points each dependency of a run at the latest upstream run that has ended for it, preferring one that
-- meets it. If there is none, as when retention has deleted it, the recorded outcome stays.
create or replace function taskcore.look_back(r taskcore.runs) returns void
language sql {INDEXED} as $$
    update taskcore.dependencies n
    set (upstream_run, outcome, met) = (
        select coalesce(min(id), n.upstream_run), coalesce(min(outcome), n.outcome),
               taskcore.meets(n."when", n.previous, coalesce(min(outcome), n.outcome))
        from (select id, outcome
              from (select * from taskcore.runs
                    where n.cycle is null and finished_at is not null and task = n.upstream
                      and time >= n.time_from and time < n.time_to
                    union all
                    -- All the runs of a flow have one logical time.
                    select * from taskcore.runs
                    where n.cycle like 'flow %' and finished_at is not null and task = n.upstream
                      and time = r.time and coalesce(flow, id) = r.flow
                    union all
                    select * from (select * from taskcore.runs
                                   where n.cycle like 'key %' and finished_at is not null
                                     and key = r.key order by key offset 0) keyed
                    where task = n.upstream
                    offset 0) ended,
                   taskcore.graph_outcome(state, end_reason, ended_by, started_at) outcome
              where superseded is null
                and coalesce(tenant, case when n.cycle is null then n.tenant else '' end) = n.tenant
              order by taskcore.meets(n."when", n.previous, outcome) desc, id desc limit 1) best)
    where run_id = r.id
$$;

-- What an ended run is to those that wait for it: its state, unless it was skipped for good. It is
-- then `skipped_itself` if its handler raised Skip, and otherwise `ruled_out`.
create or replace function taskcore.graph_outcome(
    p_state taskcore.run_state, p_end_reason text, p_ended_by text, p_started_at timestamptz
) returns text language sql stable as $$
    select case when p_state <> 'skipped' or p_end_reason is distinct from 'ruled_out' then p_state::text
                when p_ended_by is null and p_started_at is not null then 'skipped_itself'
                else 'ruled_out' end
$$;

-- Whether the upstream run will never succeed, and yet blocks nothing.
create or replace function taskcore.is_ruled_out(p_outcome text) returns boolean
language sql immutable as $$
    select coalesce(p_outcome in ('ruled_out', 'skipped_itself'), false)
$$;

-- Whether an upstream outcome is what an edge asks for. A previous cycle that was ruled out counts as
-- met. Otherwise one skipped cycle would rule out every later cycle of a task that waits for itself.
create or replace function taskcore.meets(p_when text, p_previous boolean, p_outcome text)
returns boolean language sql immutable as $$
    select coalesce(p_outcome = p_when
        or (p_when = 'ended' and p_outcome in ('succeeded', 'failed', 'stopped', 'skipped_itself'))
        or (p_previous and p_when <> 'failed' and taskcore.is_ruled_out(p_outcome)), false)
$$;
