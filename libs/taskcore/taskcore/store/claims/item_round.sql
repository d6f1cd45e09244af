-- Records the outcomes of a worker's items in one batch, and claims more, in one commit. The worker
-- wants to fill p_want slots with p_per_slot items each, and p_in_use of its slots are still at
-- work. The outcomes come as for taskcore.record_items.
--
-- In the reply, `claimed` has the items, with one array for each column. `wait` is the seconds
-- until the worker should claim again, or null for not before a notification. `probe` says that the
-- claim tests an open circuit breaker. `attempt` is the run's. `spent` says that there is nothing
-- to claim now, so the run may be ready to end.
create or replace function taskcore.item_round(
    p_worker bigint, p_epoch integer, p_run bigint, p_outcomes json,
    p_in_use integer, p_want integer, p_per_slot integer,
    p_ids bigint[] default null, p_attempts integer[] default null, p_results text default null
) returns json language plpgsql {INDEXED} as $$
declare
    v_suspects boolean := taskcore.check_worker(p_worker, p_epoch);
    -- Here and not by PERFORM, which would start an executor.
    v_locked text := pg_advisory_xact_lock_shared(taskcore.lock_key('batch', p_run));
    v_reply json;
begin
    if p_outcomes is null and p_ids is not null and not v_suspects then
        v_reply := taskcore.refill_slots(p_worker, p_run, p_in_use, p_want, p_per_slot, p_ids, p_attempts, p_results);
    end if;
    if v_reply is not null then
        return v_reply;
    elsif p_outcomes is not null or p_ids is not null then
        perform taskcore.record_items(p_worker, p_run, p_outcomes, p_ids, p_attempts, p_results);
    end if;
    return taskcore.share_slots(p_worker, v_suspects, p_run, p_in_use, p_want, p_per_slot);
end $$;

-- The claim of a round in which every limit is checked, and the task's slots are shared anew.
create or replace function taskcore.share_slots(
    p_worker bigint, p_suspects boolean, p_run bigint, p_in_use integer, p_want integer, p_per_slot integer
) returns json language plpgsql as $$
declare
    r record;
    t taskcore.tasks;
    g taskcore.allowance;
    share record;
    claim record;
    v_pending bigint;
    v_cursor bigint;
    v_had integer;
    v_has_own_rate boolean;
    v_at_own_limit boolean := false;
    v_count integer := 0;
    v_got integer := 0;
    v_slots integer := 0;
    v_owed integer := 0;
    v_claimed json;
    v_wait float8;
    v_probe boolean := false;
    v_last_try boolean := false;
begin
    if p_suspects then
        select last_try into v_last_try from taskcore.workers where id = p_worker;
    end if;
    select task, tenant, ledger_id, attempt, trial_end,
           state = 'running' and worker_id is null and halt is null open
    into r from taskcore.runs where id = p_run;
    select * into t from taskcore.tasks where name = r.task;
    if t.transactional then
        -- This worker's transactions record outside its rounds. One may hold these counters and wait
        -- for the ledger, so take them before any limit, as the lock order says.
        perform from taskcore.worker_counters where run_id = p_run and worker_id = p_worker for no key update;
    end if;
    select case when l.braked then 0 else
               l.total - l.succeeded - l.skipped - l.failed - l.in_doubt - l.withheld - coalesce(x.taken, 0) end,
           -- A ledger that withholds items withholds all its unsent ones, so the cursor skips them.
           case when l.withheld > 0 then l.id + {LEDGER_SPAN} else x.cursor end, x.had
    into v_pending, v_cursor, v_had
    from taskcore.ledgers l,
         (select sum(running + succeeded + skipped + failed + in_doubt) taken, max(cursor) as cursor,
                 max(slots) filter (where worker_id = p_worker) had
          from taskcore.worker_counters where run_id = p_run) x
    where l.id = r.ledger_id;

    if r.open and v_pending > 0 and p_want > 0 then
        g := taskcore.check_limits(t, false);
        v_probe := g.probe;
        v_has_own_rate := t.tenant_rate_starts is not null and r.tenant is not null;
        if g.throttled then
            v_has_own_rate := exists (
                select from (values (coalesce(r.tenant, ''), 0), ('', p_run)) scope (tenant, run),
                            taskcore.own_limits(t, tenant, run, true, now()) where rate_starts is not null);
        end if;
        if v_has_own_rate then
            perform from taskcore.limits where task = t.name for no key update;
        end if;
        share := taskcore.fair_share(t, g, r.tenant, p_run, p_worker, p_suspects, p_in_use, p_want, p_per_slot);
        -- Only a worker that takes more slots than it had needs the lock. Until this commits, the
        -- other workers still count the slots that it had.
        if p_in_use + share.slots > coalesce(v_had, 0) and not v_has_own_rate then
            perform from taskcore.limits where task = t.name for no key update;
            share := taskcore.fair_share(t, g, r.tenant, p_run, p_worker, p_suspects, p_in_use, p_want, p_per_slot);
        end if;
        v_at_own_limit := share.at_own_limit;
        -- A chunk is never split to fit the rate. It takes more than the rate allows now, and later
        -- claims wait longer.
        v_count := least(share.slots::bigint * p_per_slot,
                         case when t.chunk is null or g.probe then share.starts end, 1000000);
        if v_count > 0 then
            claim := taskcore.claim_items(
                p_worker, p_suspects, v_last_try, r.ledger_id,
                coalesce(r.trial_end, r.ledger_id + {LEDGER_SPAN}), v_count, g.probe, v_cursor);
            v_cursor := claim.cursor;
            v_claimed := claim.claimed;
            v_got := claim.got;
            v_slots := ceil(v_got::float8 / p_per_slot);
        end if;
        if v_got > 0 and (g.tokens is not null or g.probe) then
            perform taskcore.spend(t.name, g.tokens, g.probe, v_got);
        end if;
        if v_got > 0 and v_has_own_rate then
            perform taskcore.spend_own(
                t, array[coalesce(r.tenant, ''), ''], array[0, p_run], array[v_got, v_got], g.throttled);
        end if;

        if v_got < v_count then
            select greatest(0.01, date_part('epoch', due_at - clock_timestamp())) into v_wait
            from taskcore.items
            where suspect = p_suspects and ledger_id = r.ledger_id and due_at is not null
              and (not p_suspects or (crashes > 1) = v_last_try)
            order by due_at limit 1;
        elsif v_slots = p_want and (p_in_use + v_slots < g.concurrency) is not false then
            v_wait := 0;
        else
            v_owed := least(share.owed, ceil((v_pending - v_got)::float8 / p_per_slot));
            v_wait := case when share.wait is not null then share.wait
                           -- Its run's other workers may be giving up their slots at this moment too.
                           when v_had > 0 and p_in_use + v_slots = 0 then 0.02
                           else 0.5 end;
        end if;
        if share.free > v_slots and share.first_in_line is not null then
            perform taskcore.notify_work(t, share.first_in_line);
        end if;
        if share.free_to_all > v_slots and share.first_rival is not null then
            perform taskcore.notify_work(t, share.first_rival);
        end if;
    end if;

    if v_had is not null or v_got > 0 or v_owed > 0 then
        insert into taskcore.worker_counters as x (
            run_id, worker_id, task, running, cursor, slots, owed, waiting_since, tenant, at_own_limit)
        values (p_run, p_worker, t.name, v_got, coalesce(v_cursor, 0), p_in_use + v_slots, v_owed,
                case when v_owed > 0 then clock_timestamp() end, r.tenant, v_at_own_limit)
        on conflict (run_id, worker_id) do update
        set running = x.running + v_got, cursor = excluded.cursor, slots = excluded.slots,
            owed = v_owed, asked_at = clock_timestamp(), at_own_limit = v_at_own_limit,
            waiting_since = case when v_owed > 0 and v_got = 0 and x.owed > 0
                                 then x.waiting_since else excluded.waiting_since end;
    end if;
    -- When a finished or paused batch gives up slots, wake the batch that has waited longest for
    -- them: one of its own tenant's, and one of another's.
    if v_count = 0 and v_owed = 0 and p_in_use < v_had then
        perform taskcore.notify_work(t, run_id)
        from (select distinct on (tenant is distinct from r.tenant) run_id from taskcore.worker_counters
              where task = t.name and owed > 0 and run_id <> p_run
              order by tenant is distinct from r.tenant, waiting_since) longest;
    end if;
    return json_build_object(
        'claimed', v_claimed, 'wait', v_wait, 'probe', v_probe, 'attempt', r.attempt,
        'spent', not r.open or v_pending = 0 or v_got < v_count
            -- A trial that is over must not wait for a rate or a window before it pauses.
            or (r.trial_end is not null and p_want > 0 and v_got = 0));
end $$;
