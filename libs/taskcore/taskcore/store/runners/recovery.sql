-- Gives up one runner whose lease has run out and returns its name, or null if there is none.
-- Only the p_watched seconds for which the master itself has reached the database count.
create or replace function taskcore.recover_runner(p_watched float8) returns text
language plpgsql as $$
declare
    v_runner taskcore.runners;
begin
    select * into v_runner from taskcore.runners
    where lease < least(p_watched, date_part('epoch',
        clock_timestamp() - greatest(seen_at, pg_postmaster_start_time())))
    limit 1 for update skip locked;
    if found then
        delete from taskcore.lost_runners where lost_at < clock_timestamp() - interval '1 day';
        insert into taskcore.lost_runners (id, runner)
        values (v_runner.id, taskcore.describe_runner(v_runner, true));
        perform taskcore.release_worker(
            id, 'lost', taskcore.reason('runner_lost', json_build_object('runner', v_runner.name)))
        from taskcore.workers where runner_id = v_runner.id;
        delete from taskcore.runners where id = v_runner.id;
    end if;
    return v_runner.name;
end $$;

-- Gives up a worker. Its backends are ended first, so that a redo does not wait for the locks of a
-- dead host.
create or replace function taskcore.release_worker(p_worker bigint, p_outcome text, p_reason json)
returns void language plpgsql as $$
begin
    perform taskcore.end_backends(p_worker);
    perform pg_advisory_xact_lock(taskcore.lock_key('round', p_worker));
    delete from taskcore.workers where id = p_worker;
    perform taskcore.release_work(p_worker, p_outcome, p_reason, '{}', '{}');
    update taskcore.worker_counters set slots = 0, owed = 0 where worker_id = p_worker;
end $$;

-- Records p_outcome for all the work that a worker owns, except the runs and items that it keeps.
create or replace function taskcore.release_work(
    p_worker bigint, p_outcome text, p_reason json, p_kept_runs bigint[], p_kept_items bigint[]
) returns void language plpgsql {INDEXED} as $$
declare
    b record;
begin
    for b in
        select x.run_id, r.ledger_id, x.running, t
        from taskcore.worker_counters x, taskcore.runs r, taskcore.tasks t
        where x.worker_id = p_worker and r.id = x.run_id and t.name = r.task order by x.run_id
    loop
        perform pg_advisory_xact_lock_shared(taskcore.lock_key('batch', b.run_id));
        continue when b.running = 0;
        perform taskcore.record_items(p_worker, b.run_id, json_agg(json_build_object(
            'id', id, 'attempt', attempt, 'outcome', p_outcome, 'reason', p_reason)))
        from taskcore.items
        where id > b.ledger_id and id < b.ledger_id + {LEDGER_SPAN}
          and state = 'running' and worker_id = p_worker and id <> all(p_kept_items)
        having count(*) > 0;
        perform taskcore.notify_work(b.t, b.run_id);
    end loop;
    perform taskcore.record_run(
        p_worker, id, attempt, p_outcome, case when p_outcome = 'returned' then 'not_begun' end, p_reason)
    from taskcore.runs where state = 'running' and worker_id = p_worker and id <> all(p_kept_runs);
end $$;

-- After a broken connection, a round may have committed although the worker got no reply. This
-- raises the worker's epoch, so that the old connection can record nothing more, and hands back
-- whatever that round claimed. The worker gives a higher epoch at each try. A try that arrives
-- after a later one is refused, because its lists would hand back what has been claimed since.
create or replace function taskcore.reconnect_worker(
    p_worker bigint, p_epoch integer, p_kept_runs bigint[], p_kept_items bigint[]
) returns void language plpgsql as $$
begin
    perform pg_advisory_xact_lock(taskcore.lock_key('round', p_worker));
    update taskcore.workers set epoch = p_epoch where id = p_worker and epoch < p_epoch;
    perform taskcore.check_worker(p_worker, p_epoch);
    perform taskcore.release_work(p_worker, 'returned', null, p_kept_runs, p_kept_items);
end $$;

-- Ends the backends that are in a worker's round or transaction. Only a member of their role may do
-- that: the owner is one, and a master is not. Without the right, TCP keepalives end them later.
create or replace function taskcore.end_backends(p_worker bigint) returns void
language plpgsql as $$
declare
    v_pid integer;
begin
    for v_pid in
        select pid from pg_locks
        where locktype = 'advisory' and mode = 'ShareLock' and objsubid = 1
          and pid <> pg_backend_pid()
          and database = (select oid from pg_database where datname = current_database())
          and (classid::bigint << 32 | objid::bigint) in (
              taskcore.lock_key('round', p_worker), taskcore.lock_key('transaction', p_worker))
    loop
        begin
            perform pg_terminate_backend(v_pid);
        exception when insufficient_privilege then
            raise warning 'Cannot end backend % of a lost worker. Grant its role to %.',
                v_pid, current_user;
        end;
    end loop;
end $$;
