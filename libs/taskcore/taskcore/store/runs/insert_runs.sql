-- Queues a run for each element of p_params, all or none. The input has been checked against the
-- definition with p_signature. Returns the ids in order, or a refusal.
-- p_parent and p_ids, the ids that the runs are to have, are only for taskcore.submit_children.
-- p_start may have `at` or `delay` in seconds, and for a batch `first` and `pause_on_failures`.
create or replace function taskcore.insert_runs(
    p_task text, p_signature text, p_params json, p_keys json, p_tenant text, p_time timestamptz,
    p_again boolean, p_ledger bigint, p_digest text, p_trigger text default null,
    p_metadata jsonb default null, p_parent bigint default null, p_ids bigint[] default null,
    p_start json default null
) returns json language plpgsql {INDEXED} as $$
declare
    t taskcore.tasks;
    v_now timestamptz := clock_timestamp();
    v_due timestamptz;
    v_unique_keys text[];
    v_released taskcore.runs[];
    v_ids bigint[];
    v_refusal json;
    v_fault json;
begin
    select * into t from taskcore.tasks where name = p_task and signature = p_signature;
    if not found then
        return taskcore.refusal('stale', taskcore.reason('definition_changed'));
    end if;
    if p_parent is not null or p_ids is not null then
        if not has_table_privilege(session_user, 'taskcore.runs', 'update') then
            raise insufficient_privilege using message = 'Only a runner starts children.';
        end if;
    end if;
    -- Apart, so that a call without metadata does not pay for preparing the check.
    if p_metadata is not null then
        if not taskcore.metadata_fits(p_metadata) then
            return taskcore.metadata_refusal();
        end if;
    end if;
    if t.kind = 'batch' and not t.has_loader and p_ledger is null then
        return taskcore.refusal('invalid', taskcore.reason(
            'batch_needs_items', json_build_object('task', p_task)));
    end if;
    if p_start is not null then
        v_due := coalesce((p_start ->> 'at')::timestamptz, v_now + (p_start ->> 'delay')::float8 * interval '1s');
    end if;
    if v_due is not null then
        p_time := coalesce(p_time, taskcore.manual_time(t, v_due));
        v_refusal := taskcore.refuse_start(t, v_due, p_time, p_ledger is not null);
        if v_refusal is not null then
            return v_refusal;
        end if;
    elsif p_time is null then
        p_time := case when t.schedule is null then v_now else taskcore.manual_time(t, v_now) end;
    elsif t.kind = 'batch' then
        v_fault := taskcore.early_fault(t, p_time, false);
        if v_fault is not null then
            return taskcore.refusal('invalid', v_fault);
        end if;
    end if;
    if p_ledger is not null then
        perform from taskcore.ledgers where id = p_ledger and not discarded for update;
        if not found then
            return taskcore.refusal('invalid', taskcore.reason('items_not_visible'));
        end if;
    end if;

    if p_keys is not null or t.kind = 'batch' then
        v_unique_keys := array(
            select taskcore.unique_key(t.kind, p_tenant, key, params, p_digest)
            from rows from (json_array_elements(p_params), json_array_elements_text(p_keys))
                given (params, key));
        if t.kind = 'batch' then
            select refusal into v_refusal
            from unnest(v_unique_keys) wanted, taskcore.refuse_duplicate(p_task, wanted, p_again) refusal
            where refusal is not null limit 1;
        end if;
        if p_keys is not null and v_refusal is null then
            -- A run that a timer started has no unique key, unless it is a batch. So look for a
            -- started run with the same key by its serial key.
            select taskcore.duplicate_of(run) into v_refusal
            from json_array_elements_text(p_keys) given, lateral (
                select r run from taskcore.runs r
                where serial_key = taskcore.serial_key_of(p_task, t.serial, p_tenant, given)
                  and started_at is not null and finished_at is null offset 0) started
            where (run).task = p_task and (run).key = given
            limit 1;
        end if;
        if v_refusal is not null then
            return v_refusal;
        elsif t.kind = 'batch' then
            v_released := taskcore.release_keys(p_task, v_unique_keys, p_again);
        end if;
    end if;

    -- Not through taskcore.add_runs, for speed, and because a duplicate must not raise an error.
    if v_unique_keys is null and p_ledger is null then
        -- Nothing can collide, and looking for conflicts would add a fifth to the cost.
        with inserted as (
            insert into taskcore.runs (
                id, task, state, params, tenant, time, due_at, created_at, serial_key, trigger, again, metadata, parent)
            overriding system value
            select coalesce(p_ids[place], nextval('taskcore.runs_id_seq')), p_task, 'queued', params, p_tenant,
                   p_time, v_now, v_now, taskcore.serial_key_of(p_task, t.serial, p_tenant, null), p_trigger,
                   nullif(p_again, false), p_metadata, p_parent
            from json_array_elements(p_params) with ordinality given (params, place)
            returning id
        )
        select coalesce(array_agg(id), '{}') into v_ids from inserted;
    else
        with inserted as (
            insert into taskcore.runs (
                id, task, state, params, key, unique_key, tenant, time, due_at, created_at, ledger_id, serial_key,
                trigger, again, metadata, parent)
            overriding system value
            select id, p_task, 'queued', params, key, wanted, p_tenant, p_time, v_now,
                   v_now, p_ledger, taskcore.serial_key_of(p_task, t.serial, p_tenant, key), p_trigger,
                   nullif(p_again, false), p_metadata, p_parent
            from (select coalesce(p_ids[place], nextval('taskcore.runs_id_seq')) id, *
                  from rows from (json_array_elements(p_params), json_array_elements_text(p_keys),
                                  unnest(v_unique_keys)) with ordinality given (params, key, wanted, place)) numbered
            -- In one order, so that two calls with the same keys cannot deadlock.
            order by wanted collate "C", id
            on conflict (task, unique_key) where unique_key is not null do nothing
            returning id
        )
        select coalesce(array_agg(id order by id), '{}') into v_ids from inserted;
    end if;

    -- Kept keys are checked after the INSERT, because retention may have just moved a key there.
    if v_unique_keys is not null and (case when cardinality(v_ids) < cardinality(v_unique_keys) then true
                                    when t.kind = 'batch' then taskcore.any_key_is_kept(p_task, v_unique_keys, v_ids)
                               end) then
        -- Undone by hand: an exception block would cost the caller a subtransaction for each call.
        delete from taskcore.runs where id = any(v_ids);
        v_refusal := coalesce(
            (select refusal
             from unnest(v_unique_keys) wanted,
                  taskcore.refuse_duplicate(p_task, wanted, false) refusal
             where refusal is not null limit 1),
            case when (select count(distinct wanted) < count(wanted) from unnest(v_unique_keys) wanted)
                 then taskcore.refusal('invalid', taskcore.reason('duplicates_in_one_call'))
                 else taskcore.refusal('stale', taskcore.reason('key_just_freed')) end);
        perform taskcore.set_unique_key(id, unique_key) from unnest(v_released);
        return v_refusal;
    end if;

    if p_ledger is not null then
        update taskcore.ledgers set run_id = v_ids[1] where id = p_ledger;
    end if;
    if p_start is not null then
        -- Afterwards, so that the INSERT of every other submit stays as it is.
        update taskcore.runs
        set due_at = coalesce(v_due, due_at), state = case when v_due > v_now then 'scheduled' else state end,
            first = (p_start ->> 'first')::integer, pause_on_failures = (p_start ->> 'pause_on_failures')::float8
        where id = any(v_ids);
    end if;
    if cardinality(v_ids) > 0 then
        perform taskcore.audit('submit', p_task, p_tenant, v_ids[1], case
            when cardinality(v_ids) > 1 then json_build_object('runs', cardinality(v_ids)) end);
    end if;
    if v_due is null then
        perform taskcore.notify_work(t, null, true);
        return json_build_object('ids', v_ids, 'at', v_now, 'time', p_time);
    end if;
    -- Heartbeats find a later run in time.
    perform taskcore.notify_work(t, null, true) where v_due < v_now + interval '{SOON_SECONDS}s';
    return json_build_object('ids', v_ids, 'at', v_now, 'time', p_time, 'due_at', v_due);
end $$;
