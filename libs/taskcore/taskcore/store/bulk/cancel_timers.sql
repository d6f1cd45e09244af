-- Cancels those of these timers that are as they were counted: each has a `task`, `key`, `tenant` and
-- `at`. A recurring timer moves by itself, so it also counts as unchanged once it has passed that time.
-- It waits for locks, and answers, as taskcore.act_on_runs does.
create or replace function taskcore.cancel_timers(p_timers json, p_tenant text) returns json
language plpgsql {INDEXED} as $$
declare
    v_count constant integer := json_array_length(p_timers);
    v_timeout constant text := current_setting('lock_timeout');
    v_refused json[] := '{}';
    v_timer json;
    c record;
    v_answer text;
begin
    perform set_config('lock_timeout', '100ms', true) where v_count > 1;
    for v_timer in select json_array_elements(p_timers) loop
        select * into c from json_to_record(v_timer) counted (task text, key text, tenant text, at timestamptz);
        select case when due_at <> c.at and (recurrence is null or c.at > done_to) then 'moved' end
        into v_answer from taskcore.timers
        where task = c.task and key = c.key and tenant = coalesce(c.tenant, '')
          and (p_tenant is null or tenant = p_tenant) is true for update;
        v_answer := case when found or (p_tenant is null or c.tenant = p_tenant)
                              and taskcore.first_pending_tick(c.task, c.key, coalesce(c.tenant, '')) is not null
                         then coalesce(v_answer, taskcore.cancel_timer(c.task, c.key, c.tenant)) else 'absent' end;
        if v_answer <> 'cancelled' then
            v_refused := v_refused || json_build_object('targets', array[v_timer], 'reason', taskcore.reason(
                case v_answer when 'moved' then 'counted_timer_has_moved'
                              when 'too_late' then 'counted_timer_has_fired' else 'counted_timer_is_gone' end));
        end if;
    end loop;
    perform set_config('lock_timeout', v_timeout, true);
    return json_build_object('handled', v_count, 'refused', v_refused);
exception when lock_not_available then
    if v_count = 1 then
        raise;
    end if;
    return '{"handled": 0, "refused": []}';
end $$;
