-- What each role may do. `migrate` applies this after the functions. A table that is not listed
-- here is closed to every role.
--
-- A caller reads tables, and changes them only through the entry functions, which audit it. Only
-- its loads write directly, because no function can take a COPY. A runner has a caller's rights
-- and more, and a master has a runner's and more.
create or replace function taskcore.table_rights()
returns table (name text, caller text, runner text, master text) language sql immutable as $$
    values
    -- Definitions, which only the owner applies.
    ('migrations',       'select', null, null),
    ('roles',            null,     null, null),
    ('tasks',            'select', null, null),
    ('edges',            'select', null, null),
    ('shared_limits',    'select', null, null),
    ('connections',      null,     'select', null),
    ('old_jobs',         null,     'select', null),
    -- Work.
    ('runs',             'select', 'update', 'insert, delete'),
    ('runs_id_seq',      null,     null, 'usage'),
    ('batch_keys',       'select', 'update', 'insert'),
    ('attempts',         'select', 'insert', 'delete'),
    ('logs',             'select', 'insert', 'delete'),
    ('ledgers',          'select, insert (loader_id),
                          update (total, duplicates, weight_total, touched_at, discarded)',
                         'update', 'insert, delete'),
    ('items',            'select, insert (id, ledger_id, weight, key, data)',
                         'update, delete', null),
    ('batch_samples',    'select', 'insert', null),
    ('worker_counters',  'select', 'insert, update, delete', null),
    ('limits',           'select', 'update', null),
    ('throttles',        'select', null, null),
    ('buckets',          'select', 'insert, update', null),
    ('jobs',             'select', 'insert, update, delete', null),
    ('runners',          'select', 'insert, update, delete', null),
    ('lost_runners',     'select', null, 'insert, delete'),
    ('workers',          'select', 'insert, update, delete', null),
    ('connection_tests', null,     'select, update', 'insert, delete'),
    ('outbox',           null,     'insert', 'select, update, delete'),
    ('fleet',            'select', null, 'update'),
    -- Workflows.
    ('steps',            'select', 'insert, update, delete', null),
    ('suspensions',      'select', 'insert, update, delete', null),
    ('wake_ups',         null,     'insert', 'select, update, delete'),
    ('signals',          'select', 'update', 'delete'),
    ('children',         'select', null, 'delete'),
    ('unfinished_children', 'select', 'delete', null),
    ('stops',            'select', null, 'update, delete'),
    -- Timers, schedules and the graph.
    ('timers',           'select', null, 'insert, update, delete'),
    ('schedules',        'select', null, 'insert, update, delete'),
    ('cycles',           'select', null, 'insert, update, delete'),
    ('dependencies',     'select', null, 'insert, update, delete'),
    ('backfills',        'select', null, 'insert, update, delete'),
    ('graph_events',     'select', 'insert', 'update, delete'),
    ('graph_requests',   'select', null, 'insert, update, delete'),
    -- Messages.
    ('rejected',         'select', null, 'insert, update, delete'),
    ('intake',           null,     null, 'select, update'),
    ('message_ids',      null,     null, 'select, insert, update, delete'),
    ('message_digests',  null,     null, 'select, insert, update, delete'),
    ('tombstones',       null,     null, 'select, insert, update, delete'),
    -- Alerts.
    ('alerts',           'select', 'insert', 'update, delete'),
    ('deliveries',       'select', null, 'insert, update, delete'),
    ('receivers',        'select', null, 'insert, update, delete'),
    ('incidents',        'select', null, 'insert, update, delete'),
    ('alerting',         'select', null, 'insert, update, delete'),
    -- Access.
    ('audit',            'select', null, 'insert'),
    ('tokens',           null,     null, 'select, insert, update, delete'),
    ('sessions',         null,     null, 'select, insert, update, delete'),
    ('sign_in_links',    null,     null, 'select, insert, update, delete'),
    ('idempotency_keys', null,     null, 'select, insert, update, delete')
$$;

-- These run with the owner's rights, so each names the least role that may call it. Any other
-- function can do no more than whoever calls it. None of these may take a table's row as an
-- argument, since a caller could make one up.
create or replace function taskcore.entry_functions()
returns table (name text, least_role text) language sql immutable as $$
    select unnest(names), kind from (values
        ('caller', array['submit', 'insert_runs', 'schedule', 'schedule_many', 'set_applied_timers',
                         'unschedule', 'cancel_timer', 'halt_run', 'resume_run', 'retry_run',
                         'settle_run', 'mark_run', 'redo', 'set_enabled']),
        ('caller', array['schedule_every', 'set_recurring_timers']),
        ('caller', array['signal', 'signal_key', 'send_signal', 'wake_signalled']),
        ('caller', array['add_bad_rows']),
        ('caller', array['throttle', 'set_throttle']),
        ('caller', array['move', 'move_run', 'amend', 'amend_items']),
        ('caller', array['retry_plain_runs', 'cancel_timers']),
        ('runner', array['end_backends', 'submit_children', 'reserve_run_ids']),
        ('runner', array['advance_graph_in_round']),
        ('master', array['prune_records'])
    ) listed (kind, names)
$$;

-- `p_roles` replaces the recorded roles: {"caller": name, "runner": name, "master": name}.
-- Whatever the owner has granted to other roles is left alone.
create or replace function taskcore.grant_rights(p_roles json default null) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    v_kinds constant text[] := array['caller', 'runner', 'master'];
    v_role record;
    v_statement text;
begin
    for v_statement in
        select format('alter function %s security definer set search_path = pg_catalog, pg_temp',
                      p.oid::regprocedure)
        from pg_proc p join taskcore.entry_functions() on name = proname
        where pronamespace = 'taskcore'::regnamespace and not prosecdef
        union all
        select format('revoke all on %s taskcore from %s', objects, holder)
        from unnest(array['schema', 'all tables in schema', 'all sequences in schema',
                          'all routines in schema']) objects,
             (select 'public' union select quote_ident(rolname)
              from pg_roles join taskcore.roles on name = rolname) holders (holder)
    loop
        execute v_statement;
    end loop;
    if p_roles is not null then
        delete from taskcore.roles;
        insert into taskcore.roles select * from json_each_text(p_roles);
        -- The new ones may have rights by default, and these must go too.
        perform taskcore.grant_rights();
        return;
    end if;

    for v_role in
        select name, array_position(v_kinds, kind) rank
        from taskcore.roles join pg_roles on rolname = name
    loop
        for v_statement in
            select 'usage on schema taskcore'
            union all
            select format('%s on taskcore.%I', rights, name)
            from taskcore.table_rights(),
                 array_to_string((array[caller, runner, master])[:v_role.rank], ', ') rights
            where rights <> '' and to_regclass('taskcore.' || name) is not null
            union all
            select 'execute on routine ' || string_agg(p.oid::regprocedure::text, ', ')
            from pg_proc p left join taskcore.entry_functions() on name = proname
            where pronamespace = 'taskcore'::regnamespace
              and (not prosecdef or array_position(v_kinds, least_role) <= v_role.rank)
        loop
            execute format('grant %s to %I', v_statement, v_role.name);
        end loop;
    end loop;
end $$;
