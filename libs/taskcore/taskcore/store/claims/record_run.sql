-- Records any outcome but success. p_detail is the ledger's id for `loaded`, the signature of the
-- runner's own code for `unfit`, the seconds to wait for `unavailable`, and the time for `later`.
-- The ledger's id may be followed by a space and the p_room of taskcore.open_batch.
-- For `failed`, it is 'no_retry' if the task's retry_on leaves the exception out.
-- For `returned`, it is 'not_begun' if the handler was not called.
-- For `suspended` it names the step, and for `checkpoint`, which ends nothing, it is the checkpoint.
create or replace function taskcore.record_run(
    p_worker bigint, p_run bigint, p_attempt integer, p_outcome text, p_detail text, p_reason json
) returns boolean language plpgsql {INDEXED} as $$
declare
    r taskcore.runs;
    t taskcore.tasks;
    v_next text;
    v_due timestamptz;
    v_spent boolean;
    v_may_expire boolean;
    v_loaded bigint[];
begin
    select * into r from taskcore.runs where id = p_run for no key update;
    if (r.state, r.worker_id, r.attempt) is distinct from ('running', p_worker, p_attempt) then
        return false;
    end if;
    select * into t from taskcore.tasks where name = r.task;

    if p_outcome = 'checkpoint' then
        return taskcore.store_checkpoint(r, p_detail::json);
    elsif p_outcome = 'suspended' and r.halt is null then
        perform taskcore.suspend_run(r, t, p_detail::json);
        return true;
    elsif p_outcome = 'suspended' then
        p_outcome := 'returned';
    elsif p_outcome = 'loaded' then
        v_loaded := string_to_array(p_detail, ' ');
        if r.ledger_id is distinct from v_loaded[1] then
            update taskcore.ledgers set run_id = r.id where id = v_loaded[1];
            update taskcore.runs set ledger_id = v_loaded[1], worker_id = null where id = r.id;
        end if;
        if r.halt is null then
            perform taskcore.open_batch(r.id, t, coalesce(v_loaded[2], 0)::integer);
            return true;
        end if;
        p_outcome := 'returned';
    elsif p_outcome = 'unfit' and p_detail = t.signature then
        p_outcome := 'rejected';
    elsif p_outcome = 'unfit' then
        -- The runner's code is not the applied one, so another runner may accept the parameters.
        p_outcome := 'returned';
        v_due := clock_timestamp() + interval '5 seconds';
    elsif p_outcome = 'unavailable' then
        -- Behind the runs that come while the circuit is open, so that one of those is the probe.
        v_due := clock_timestamp() + p_detail::float8 * interval '1s'
                 + taskcore.refusal_delay(r.refusals);
    elsif p_outcome = 'later' and r.halt is distinct from 'stop' then
        v_due := taskcore.postpone_run(r, t, p_detail, p_reason);
        if v_due is null then
            return true;
        end if;
        p_reason := null;
    elsif p_outcome in ('crashed', 'lost') and t.outlives_runner then
        -- The job goes on, and the same attempt attaches to it again.
        p_outcome := 'drained';
    elsif p_outcome = 'crashed' and r.halt = 'pause' then
        p_outcome := 'returned';
    elsif p_outcome = 'crashed' and r.halt is null and r.deadline < clock_timestamp() then
        p_outcome := case when taskcore.on_crash_of(r, t) = 'fail' and not t.transactional
                          then 'in_doubt' else 'failed' end;
        p_reason := taskcore.reason('timed_out', json_build_object('seconds', t.timeout));
        -- A timeout counts as a TimeoutError, which these classes cover.
        p_detail := case when t.retry_on <> '{}' and not t.retry_on && array[
            'TimeoutError', 'OSError', 'Exception', 'BaseException'] then 'no_retry' end;
    end if;

    v_next := taskcore.next_state(p_outcome, r.failures, r.crashes,
                            case when p_detail = 'no_retry' then 0 else t.retries end,
                            taskcore.on_crash_of(r, t));
    v_spent := p_outcome not in ('returned', 'unavailable', 'later', 'drained') or v_next <> 'again';
    if v_spent then
        insert into taskcore.attempts (run_id, attempt, outcome, started_at, error, error_code, error_args)
        values (r.id, r.attempt,
                case when p_outcome in ('crashed', 'lost', 'drained') then 'lost'
                     when p_outcome = 'rejected' then 'failed' else p_outcome end,
                r.started_at, p_reason ->> 'text', p_reason ->> 'code', (p_reason ->> 'args')::json);
    end if;

    if r.halt = 'stop' and v_next = 'in_doubt' then
        perform taskcore.end_run(r.id, 'stopped',
            taskcore.reason('outcome_unknown_after_stop',
                            json_build_object('cause', p_reason, 'stop', r.halt_reason)), 'in_doubt');
    elsif r.halt = 'stop' then
        perform taskcore.end_run(r.id, 'stopped', r.halt_reason);
    elsif v_next = 'skipped' then
        perform taskcore.end_run(r.id, 'skipped', p_reason, 'ruled_out');
    elsif v_next = 'in_doubt' then
        perform taskcore.end_run(r.id, 'failed',
            taskcore.reason('outcome_unknown', json_build_object('cause', p_reason)), 'in_doubt');
    elsif v_next = 'failed' then
        perform taskcore.end_run(r.id, 'failed',
            case when p_outcome in ('crashed', 'lost') then
                taskcore.reason('crashed_three_times', json_build_object('cause', p_reason)) else p_reason end,
            case when p_outcome = 'rejected' and t.kind <> 'batch' then 'final' end);
    else
        p_reason := coalesce(p_reason, taskcore.stored_reason(r.error, r.error_code, r.error_args));
        -- Work that is only handed back keeps its place in the queue.
        v_due := coalesce(v_due, case when p_outcome <> 'failed' then r.due_at
                                      else taskcore.retry_at(p_outcome, t.backoff, r.failures) end);
        -- A first claim that came to nothing must not free a run from `expires`.
        v_may_expire := p_outcome = 'returned' and p_detail = 'not_begun' and t.expires is not null
                        and r.attempt = 1 and r.first_due_at is null;
        update taskcore.runs
        set state = case when r.halt = 'pause' then 'paused'
                         when v_due > clock_timestamp() then 'scheduled'
                         else 'queued' end::taskcore.run_state,
            due_at = v_due, worker_id = null, halt = null, deadline = null,
            started_at = case when v_may_expire then null else started_at end,
            first_due_at = case when v_may_expire then null else coalesce(first_due_at, due_at) end,
            error = p_reason ->> 'text',
            error_code = p_reason ->> 'code', error_args = (p_reason ->> 'args')::json,
            refusals = least(refusals + (p_outcome = 'unavailable')::integer, 100),
            attempt = attempt - (not v_spent)::integer,
            failures = failures + (p_outcome = 'failed')::integer,
            crashes = crashes + (p_outcome in ('crashed', 'lost'))::integer,
            suspect = taskcore.is_suspect(suspect, p_outcome, crashes, t.isolated)
        where id = r.id;
        perform taskcore.notify_work(t);
    end if;
    return true;
end $$;
