-- Step 2 of taskcore.claim_runs, for a task in which tenants have runs. It locks up to `allowed` due
-- runs, which it deals to the tenants in turn, and each tenant's in due order. The runs without a
-- tenant take their turn as the tenant ''.
--
-- Turns go round the tenants by name, downwards. The place is a taskcore.turns. Each worker keeps its
-- own in its cursor, so that claims do not queue at a row. Under a limit they queue anyway, so
-- there they share the one in `limits`, and the turns are exact.
create or replace function taskcore.take_turns(
    a taskcore.claim_request, p_suspects boolean, p_last_try boolean, p_now timestamptz,
    out ids bigint[], out has_serial_key boolean, out reply json
) language plpgsql as $$
declare
    v_limits constant taskcore.allowance := a.allowance;
    v_has_tenant_limits constant boolean := (v_limits.spare is not null or v_limits.limits_tenants) is true;
    v_allowed constant integer := case when v_limits.spare is null then a.allowed
                                       else least(a.count, v_limits.spare) end;
    v_turns taskcore.turns := a.turns;
    v_is_shared boolean := false;
    v_found record;
    v_tenants text[] collate "C";  -- those who may start more, in the order of their turns
    v_rooms integer[];
    v_left integer := v_allowed;
    v_dealt record;
    v_served text[] collate "C" := '{}';
    v_may_walk_on boolean := not v_has_tenant_limits;
    v_had_heads text[] collate "C";
    v_empty text[] collate "C" := '{}';
    v_is_passing boolean := false;
    v_lateness float8[];
    v_wait float8;
begin
    ids := '{}';
    if v_allowed = 0 then
        reply := json_build_object('task', a.task, 'probe', false, 'locked', 0, 'lateness', null,
                                   'wait', a.wait, 'limited', true, 'cursor', json_build_object('turns', a.turns));
        return;
    end if;
    if (v_limits.starts is not null or v_limits.limits_tenants) and not (p_suspects or a.may_not_fit) then
        -- Under a shared limit the row is not locked yet, and it is too late to wait for it.
        select (turns).* into v_turns from taskcore.limits where task = a.task for no key update skip locked;
        v_is_shared := found;
    end if;
    v_turns := taskcore.drop_old_heads(v_turns, a.may_not_fit, p_now);
    v_had_heads := case when v_turns.head_ids is not null then v_turns.busy end;

    -- 1. Find a tenant for each slot, or else all of them.
    v_found := taskcore.find_tenants(a, v_allowed, v_has_tenant_limits, p_suspects, p_now, v_turns);
    v_turns := v_found.turns;
    v_tenants := v_found.tenants;
    v_rooms := v_found.rooms;

    -- 2. Deal the slots evenly. What a tenant cannot use is dealt again to the others.
    while v_left > 0 and v_tenants <> '{}' loop
        v_dealt := taskcore.deal_runs(
            a, v_tenants, v_rooms, v_left, v_found.are_many,
            greatest(20, 500 / cardinality(v_found.tenants)), p_suspects, p_last_try, p_now, v_turns);
        v_turns := v_dealt.turns;
        ids := ids || v_dealt.ids;
        has_serial_key := has_serial_key or v_dealt.has_serial_key;
        v_lateness := v_lateness || v_dealt.lateness;
        v_empty := v_empty || v_dealt.empty;
        v_is_passing := v_is_passing or v_dealt.is_passing is true;
        if v_found.are_many then
            -- They may have no heads, so none may be read twice.
            v_served := v_served || v_tenants[:v_left];
            v_tenants := v_tenants[v_left + 1:];
            v_rooms := v_rooms[v_left + 1:];
        else
            v_tenants := v_dealt.tenants;
            v_rooms := v_dealt.rooms;
        end if;
        v_left := v_allowed - cardinality(ids);
        -- Another worker is at the same place, and has locked these tenants' last runs. Overtake it.
        if v_found.are_many and v_may_walk_on and v_left > cardinality(v_tenants) then
            v_may_walk_on := false;
            v_tenants := array(
                select tenant from unnest(taskcore.walk_tenants(
                    a.task, p_suspects, p_now, v_turns.after, v_found.has_plain,
                    v_left + cardinality(v_tenants))) tenant
                where tenant not in (select unnest(v_served)));
        end if;
    end loop;

    -- 3. Remember who has runs left.
    if a.may_not_fit then
        -- A tenant that lost its head would meet the same unfit runs again, for ever.
        v_turns := taskcore.keep_heads(
            v_turns, v_turns.busy || case when not v_found.are_many then v_found.tenants || v_found.soon end,
            '{}', {MOST_HEADS});
        v_is_passing := v_is_passing and cardinality(v_turns.busy) < {MOST_HEADS};
        if v_is_passing then
            v_turns.heads_at := p_now;
        end if;
    elsif not v_found.are_many then
        v_turns := taskcore.keep_heads(v_turns, v_found.tenants || v_found.soon, v_empty, 2 * {FEW_TENANTS});
    end if;

    -- 4. Say when to claim again.
    if v_left = 0 and (not v_found.saw_all
                       or v_tenants <> '{}' and cardinality(ids) is distinct from v_found.due_runs) then
        v_wait := case when v_allowed = a.count then 0 else a.wait end;
    elsif v_is_passing then
        v_wait := 0;
    elsif v_empty && v_had_heads and not a.may_not_fit then
        v_wait := 0;  -- a slower transaction may have committed a run behind a head
    else
        if a.may_not_fit and v_found.saw_all then
            v_turns.heads_at := '-infinity';  -- it has passed them all, so the next claim begins anew
        end if;
        v_wait := least(
            v_found.wait,
            case when v_found.saw_all then null
                 when v_turns.walk_at > p_now then date_part('epoch', v_turns.walk_at - p_now)
                 when ids = '{}' then 0.05 else 0 end,
            (select date_part('epoch', due_at - p_now)
             from taskcore.ready_runs(a.task, p_suspects, 1, 'infinity', p_now)));
    end if;

    if v_is_shared then
        update taskcore.limits set turns = v_turns where task = a.task and turns is distinct from v_turns;
    end if;
    reply := json_build_object(
        'task', a.task, 'probe', a.probe, 'locked', cardinality(ids), 'lateness', v_lateness, 'wait', v_wait,
        'limited', v_has_tenant_limits or v_left = 0 and v_allowed < a.count,
        'cursor', case when not v_is_shared then json_build_object('turns', v_turns) end);
end $$;
