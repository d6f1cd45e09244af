-- Marks a transaction as a worker's, so that recovery can end it, and guards it: PostgreSQL reads
-- a holdable cursor at commit, and this one raises, so no COMMIT but Taskcore's own can succeed.
create or replace function taskcore.begin_transactional(p_worker bigint) returns void
language plpgsql as $$
begin
    -- Now, before the handler's first write fails and is taken for the handler's own fault.
    if current_setting('transaction_read_only') = 'on' then
        raise read_only_sql_transaction using message = 'the database takes no writes';
    end if;
    perform pg_advisory_xact_lock_shared(taskcore.lock_key('transaction', p_worker));
    if not exists (select from taskcore.workers where id = p_worker) then
        raise exception 'Worker % has been given up.', p_worker using errcode = 'TC001';
    end if;
    execute 'declare taskcore_guard cursor with hold for select taskcore.refuse_commit()';
end $$;

-- Records the outcomes of a transaction's items, or of its run if p_batch is null. Taskcore's rows
-- come last, so that their locks are held for the commit only. If any of the work has gone to
-- another worker, this raises, and so its effects roll back too.
create or replace function taskcore.end_transactional(
    p_worker bigint, p_batch bigint, p_outcomes json,
    p_ids bigint[] default null, p_attempts integer[] default null, p_results text default null
) returns void language plpgsql as $$
begin
    execute 'close taskcore_guard';
    set constraints all immediate;
    if coalesce(json_array_length(p_outcomes), cardinality(p_ids)) <> (case
        when p_batch is null then taskcore.record_runs(p_worker, p_outcomes, p_ids, p_attempts, p_results)
        else taskcore.record_items(p_worker, p_batch, p_outcomes, p_ids, p_attempts, p_results) end)
    then
        raise exception 'The work has gone to another worker.' using errcode = 'TC001';
    end if;
end $$;

-- Evaluated by a holdable cursor, which PostgreSQL reads at commit unless Taskcore has closed it.
create or replace function taskcore.refuse_commit() returns void language plpgsql as $$
begin
    raise invalid_transaction_termination using message =
        'A transactional handler must not commit: Taskcore commits ctx.db with the outcome.';
end $$;
