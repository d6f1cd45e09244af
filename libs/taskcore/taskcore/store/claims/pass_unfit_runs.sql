-- Narrows a request, so that its claim reads at most 500 due runs whose parameters the worker's
-- code refuses. The worker then skips a long stretch of such runs in many short rounds, and its
-- other tasks do not wait. `passed` is the cursor after the runs that were skipped.
create or replace function taskcore.pass_unfit_runs(a taskcore.claim_request, p_suspects boolean)
returns taskcore.claim_request language plpgsql {INDEXED} as $$
declare
    v_now timestamptz := clock_timestamp();
    seen record;
begin
    if a.allowed = 0 then
        return a;
    end if;
    select count(*) = 500 as more, count(*) filter (where fits) fitting,
           json_build_object('after_due', max(due_at), 'after_id', (array_agg(id))[count(*)],
                             'cursor_at', v_now) as last
    into seen
    from (select id, due_at, taskcore.params_fit(params, a.accepted, a.required) fits
          from taskcore.runs
          where state in ('queued', 'scheduled') and suspect = p_suspects and task = a.task
            and num_nonnulls(tenant) = 0 and (due_at, id) > (coalesce(a.after_due, '-infinity'), coalesce(a.after_id, 0))
            and due_at <= v_now
          order by due_at, id limit 500) due;
    if seen.fitting < a.allowed then
        a.allowed := seen.fitting;
        a.passed := case when seen.more then seen.last end;
        a.wait := case when seen.more or seen.fitting > 0 then 0 else (
            select date_part('epoch', due_at - v_now) from taskcore.runs
            where state in ('queued', 'scheduled') and suspect = p_suspects and task = a.task
              and num_nonnulls(tenant) = 0 and due_at > v_now order by due_at limit 1) end;
    end if;
    return a;
end $$;
