-- The rule for `mark`: a refusal, or null if the action is allowed.
create or replace function taskcore.refuse_mark(r taskcore.runs) returns json
language sql stable {INDEXED} as $$
    select case
        when taskcore.is_kept_run(r.id) then taskcore.refusal('state', taskcore.reason(
            'run_past_retention', json_build_object('run', r.id)))
        when r.state = 'running' then taskcore.refusal('state', taskcore.reason(
            'mark_while_running', json_build_object('run', r.id)))
        when exists (select from taskcore.worker_counters where run_id = r.id and running > 0)
            then taskcore.refusal('state', taskcore.reason(
                'mark_with_items_in_flight', json_build_object('run', r.id)))
    end
$$;

-- Sets the outcome of a run by hand. The runs that wait for it then follow that outcome.
create or replace function taskcore.mark_run(
    p_run bigint, p_state text, p_dry_run boolean, p_as_of timestamptz default null
) returns json language plpgsql {INDEXED} as $$
declare
    r taskcore.runs := taskcore.lock_run(p_run);
    v_refusal json := coalesce(taskcore.refuse_since(r.id, p_as_of), taskcore.refuse_mark(r));
begin
    if (p_state in ('succeeded', 'failed', 'skipped')) is not true then
        return taskcore.refusal('invalid', taskcore.reason('unknown_mark'));
    elsif v_refusal is not null then
        return v_refusal;
    elsif r.state::text <> p_state and not p_dry_run then
        perform taskcore.sample_batch(r) where r.state = 'paused';
        -- A paused batch still has worker counters. An ended run has none, so add them to the ledger.
        with gone as (delete from taskcore.worker_counters where run_id = r.id)
        update taskcore.ledgers
        set (succeeded, skipped, failed, in_doubt, weight_done) = (
            select succeeded, skipped, failed, in_doubt, weight_done from taskcore.ledger_counts(r.ledger_id))
        where id = r.ledger_id;
        perform taskcore.end_run(r.id, p_state::taskcore.run_state,
            case when p_state <> 'succeeded' then
                taskcore.reason('marked', json_build_object('state', p_state)) end,
            case when p_state = 'skipped' then 'ruled_out' end, 'mark');
        perform taskcore.set_message(r.id, taskcore.reason(
            'marked_in_place_of', json_build_object('state', p_state, 'earlier', r.state)));
        perform taskcore.audit('mark', r.task, r.tenant, r.id,
                               json_build_object('as', p_state, 'was', r.state));
    end if;
    return null;
end $$;
