-- Keys for transaction-level advisory locks, which write no WAL and work through a pooler.
--   round        shared by a worker's round; exclusive to fence that worker
--   transaction  shared by a worker's transactional work, so that recovery can find its backends
--   batch        shared by a claim of items; exclusive to change the run's state
--   scan         one scan of the timers at a time
--   graph        one change to waiting runs and their dependencies at a time
--   shared       one claim under any shared limit at a time
--   retention    one master deletes history at a time
--
-- A transaction waits for locks only in this order. Whatever it takes out of order, it skips if locked.
--   graph, rows of schedules, of timers, round, batch, rows of runs, of kept keys, of items,
--   worker counters, ledgers and jobs, shared, rows of limits by name, rows of tasks
-- Dependencies change only under the graph's lock.
-- Keys of runs and of timers are inserted in sorted order.
create or replace function taskcore.lock_key(p_kind text, p_id bigint) returns bigint
language sql immutable as $$
    select (case p_kind when 'round' then 29697 when 'transaction' then 29698
                        when 'batch' then 29699 when 'scan' then 29700
                        when 'graph' then 29701 when 'shared' then 29702
                        when 'retention' then 29703 end::bigint << 48) | p_id
$$;

-- Locks a run against rounds and against other changes, always in this order, and returns it.
create or replace function taskcore.lock_run(p_run bigint) returns taskcore.runs
language plpgsql as $$
begin
    perform pg_advisory_xact_lock(taskcore.lock_key('batch', p_run));
    return taskcore.lock_run_row(p_run);
end $$;

-- Locks only a run's row, and returns it. It also finds a kept run: see retention/batch_keys.sql.
create or replace function taskcore.lock_run_row(p_run bigint) returns taskcore.runs
language plpgsql {INDEXED} as $$
declare
    r taskcore.runs;
begin
    select * into r from taskcore.runs where id = p_run for no key update;
    if not found then
        perform from taskcore.batch_keys where run_id = p_run for no key update;
        select * into r from taskcore.find_run(p_run);
    end if;
    return r;
end $$;

-- taskcore.lock_run for several runs. A worker locks its own runs in any order. To avoid a deadlock
-- with it, this waits only briefly for each run, and on a timeout releases them all and tries again.
-- A single run cannot deadlock in this way, so it is left for the caller to lock.
create or replace function taskcore.lock_runs(p_runs bigint[]) returns void
language plpgsql set lock_timeout = '50ms' as $$
begin
    while cardinality(p_runs) > 1 loop
        begin
            perform taskcore.lock_run(id) from unnest(p_runs) id;
            return;
        exception when lock_not_available or deadlock_detected then
            null;
        end;
    end loop;
end $$;

-- Locks the graph, and then these tasks' schedules, so that no master makes their ticks meanwhile.
create or replace function taskcore.lock_schedules(p_tasks text[]) returns void
language sql {INDEXED} as $$
    select pg_advisory_xact_lock(taskcore.lock_key('graph', 0));
    select from taskcore.schedules where task = any(p_tasks) for update;
$$;

-- Comes before any change to tasks. p_tasks are those whose schedules or limit rows will change.
-- Limit rows come last, by name: a worker waits for them while it holds runs that a tick may want.
create or replace function taskcore.lock_tasks(p_tasks text[]) returns void
language sql {INDEXED} as $$
    select taskcore.lock_schedules(p_tasks);
    select from taskcore.limits where task = any(p_tasks) order by task for no key update;
$$;

-- taskcore.lock_run for a run that may be restarted. A restart changes the dependencies of the runs
-- that wait for it, so the graph is locked first, unless no run can be waiting for it or its children.
create or replace function taskcore.lock_to_restart(p_run bigint) returns taskcore.runs
language sql {INDEXED} as $$
    select pg_advisory_xact_lock(taskcore.lock_key('graph', 0)) from taskcore.runs r
    where id = p_run and (
        exists (select from taskcore.edges where upstream = r.task offset 0)
        or exists (select from taskcore.lineage_of_parent(p_run))
        or exists (select from taskcore.dependencies where upstream_run = p_run and open is true offset 0));
    select * from taskcore.lock_run(p_run);
$$;
