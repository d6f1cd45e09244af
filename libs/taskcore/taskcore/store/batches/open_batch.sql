-- Lets every worker on the queue claim the items of a run whose row the caller has locked.
-- Its failures are counted anew from here. p_room is how many items the calling worker can start
-- at once. If that covers the whole batch, it claims them next, and no other worker is woken.
create or replace function taskcore.open_batch(p_run bigint, t taskcore.tasks, p_room integer default 0)
returns void language plpgsql {INDEXED} as $$
declare
    v_ledger bigint;
    v_total integer;
begin
    update taskcore.runs
    set state = 'running', worker_id = null, suspect = false,
        error = null, error_code = null, error_args = null,
        message = null, message_code = null, message_args = null,
        attempt = greatest(attempt, 1), halt_reason = null,
        trial_end = coalesce(trial_end, taskcore.trial_end(ledger_id, first)),
        deadline = clock_timestamp() + make_interval(secs => t.timeout)
    where id = p_run returning ledger_id into v_ledger;
    update taskcore.ledgers
    set braked = false, recent_failures = '{}', (checked_tries, checked_failures) = (
        select coalesce(sum(first_tries), 0), coalesce(sum(first_failures), 0)
        from taskcore.worker_counters where run_id = p_run)
    where id = v_ledger returning total into v_total;
    if p_room = 0 or v_total > least(p_room, t.concurrency) then
        perform taskcore.notify_work(t, p_run);
    end if;
end $$;
