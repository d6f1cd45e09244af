-- Step 1 of taskcore.take_turns: the tenants who may start runs, in the order of their turns.
--
--   tenants, rooms, wait, soon  as taskcore.tenants_with_room gives them
--   saw_all                     no other tenant has a due run
--   are_many                    there is a tenant for each of the p_count slots, and there are more beyond
--   has_plain                   a run without a tenant is due
--   due_runs                    how many runs are due, if they are so few that it has seen them all
create or replace function taskcore.find_tenants(
    a taskcore.claim_request, p_count integer, p_has_limits boolean, p_suspects boolean, p_now timestamptz,
    inout turns taskcore.turns, out tenants text[], out rooms integer[], out wait float8, out soon text[],
    out saw_all boolean, out are_many boolean, out has_plain boolean, out due_runs integer
) language plpgsql stable as $$
declare
    v_most_passed constant integer := 200;  -- tenants at their limits that one walk may pass
    v_crowded constant boolean := (a.allowance).spare is not null;
    v_throttled constant boolean := (a.allowance).throttled;
    t taskcore.tasks;
    v_at_work jsonb;
    v_newest integer;
    v_known text[] collate "C";
    v_walked text[] collate "C";
    v_length integer := greatest(p_count, {FEW_TENANTS}) + 1;
    v_able record;
begin
    if p_has_limits then
        select * into t from taskcore.tasks where name = a.task;
        v_at_work := taskcore.tenants_at_work(t);
    end if;

    -- The newest runs show who has just come.
    select coalesce(array_agg(distinct tenant), '{}'), count(*), (
               select true from taskcore.runs
               where state in ('queued', 'scheduled') and suspect = p_suspects and task = a.task
                 and num_nonnulls(tenant) = 0 and due_at <= p_now order by due_at desc limit 1) is true
    into v_known, v_newest, has_plain
    from (select tenant from taskcore.runs
          where state in ('queued', 'scheduled') and suspect = p_suspects and task = a.task
            and num_nonnulls(tenant) = 1 and due_at <= p_now
          order by due_at desc, id desc limit {FEW_TENANTS}) newest;
    saw_all := v_newest < {FEW_TENANTS};
    are_many := false;
    if has_plain then
        v_known := v_known || ''::text;
    elsif saw_all then
        due_runs := v_newest;
    end if;
    if turns.after is null and (cardinality(v_known) > 1 or not saw_all) then
        -- Just above the tenant of the oldest run, so that it goes first.
        turns.after := (select coalesce(tenant, '') || chr(1) from taskcore.ready_runs(a.task, p_suspects, 1));
    end if;

    -- A walk finds the others. It is made longer if too many of them are at their limits.
    if not saw_all and (turns.walk_at > p_now) is not true then
        foreach v_length in array array[v_length, 2 * v_length, v_length + v_most_passed + p_count] loop
            v_walked := taskcore.walk_tenants(
                a.task, p_suspects, p_now, coalesce(turns.walk_from, turns.after, ''), has_plain, v_length);
            v_able := taskcore.tenants_with_room(t, v_walked, v_at_work, v_crowded, v_throttled, p_now);
            saw_all := cardinality(v_walked) < v_length;
            are_many := not saw_all and cardinality(v_able.tenants) >= p_count;
            exit when saw_all or are_many;
        end loop;
        turns.walk_from := case when not (saw_all or are_many) then v_walked[v_length] end;
        -- No walk is needed for a while if the tenants are few enough to remember, or if it found nobody.
        turns.walk_at := p_now + case
            when saw_all and cardinality(v_able.tenants) <= {FEW_TENANTS} then interval '20ms'
            when not saw_all and v_able.tenants = '{}' then interval '50ms' end;
        v_known := case when saw_all then v_walked else v_known || v_able.tenants end;
    end if;

    if not are_many then
        if not saw_all then
            v_known := v_known || turns.busy[:2 * {FEW_TENANTS}];
        end if;
        if cardinality(v_known) > 1 then
            v_known := array(select tenant from unnest(v_known) tenant
                             group by tenant order by tenant >= turns.after, tenant desc);
        end if;
        v_able := taskcore.tenants_with_room(t, v_known, v_at_work, v_crowded, v_throttled, p_now);
    end if;
    tenants := v_able.tenants;
    rooms := v_able.rooms;
    wait := v_able.wait;
    soon := v_able.soon;
end $$;

-- Up to p_most tenants with due runs, downwards by name from p_after, then '' if p_has_plain, and then
-- from the top. It makes at most one index lookup for each. Going downwards meets each tenant's newest run
-- first, and so none of the dead rows at its head.
create or replace function taskcore.walk_tenants(
    p_task text, p_suspects boolean, p_now timestamptz, p_after text, p_has_plain boolean, p_most integer
) returns text[] language plpgsql stable as $$
begin
    return array(
        select tenant from taskcore.tenants_between(p_task, p_suspects, p_now, p_after, '')
        union all
        select '' where p_has_plain and p_after <> ''
        union all
        select tenant from taskcore.tenants_between(p_task, p_suspects, p_now, chr(1114111), p_after)
        union all
        select '' where p_has_plain and p_after = ''
        limit p_most);
end $$;

-- A lookup costs as much as 20 more runs, so it reads several while tenants have few. PostgreSQL inlines
-- it, and reads only as far as its caller does.
create or replace function taskcore.tenants_between(
    p_task text, p_suspects boolean, p_now timestamptz, p_below text, p_lowest text
) returns table (tenant text) language sql stable as $$
    with recursive hop as (
        select array[p_below] collate "C" tenants, false is_found
        union all
        select next.tenants, true from hop, lateral (
            select array_agg(distinct tenant order by tenant desc) tenants from (
                select tenant from taskcore.runs
                where state in ('queued', 'scheduled') and suspect = p_suspects and task = p_task collate "C"
                  and tenant < hop.tenants[cardinality(hop.tenants)] and tenant >= p_lowest collate "C"
                  and due_at <= p_now
                order by tenant desc, due_at desc
                limit case when cardinality(hop.tenants) > 1 then 64 else 8 end) some_runs) next
        where next.tenants is not null
    )
    select unnest(tenants) from hop where is_found
$$;

-- Those of p_tenants who may start more runs, in the same order, and how many each: null for any number.
-- `wait` is the seconds until a rate allows more. `soon` are those at a limit that may end within a second.
-- With p_crowded, the task has too many batches open, so only a tenant that has none may open one.
create or replace function taskcore.tenants_with_room(
    t taskcore.tasks, p_tenants text[], p_at_work jsonb, p_crowded boolean, p_throttled boolean,
    p_now timestamptz, out tenants text[], out rooms integer[], out wait float8, out soon text[]
) language plpgsql stable as $$
begin
    if p_at_work is null then
        tenants := p_tenants;
    elsif p_crowded then
        tenants := array(select tenant from unnest(p_tenants) tenant where not p_at_work ? tenant);
        rooms := array_fill(1, array[cardinality(tenants)]);
    else
        select coalesce(array_agg(tenant) filter (where room is distinct from 0), '{}'),
               array_agg(room) filter (where room is distinct from 0), min(own.wait),
               array_agg(tenant) filter (where room = 0 and coalesce(own.wait, 0) < 1)
        into tenants, rooms, wait, soon
        from unnest(p_tenants) tenant,
             taskcore.own_room(t, tenant, 0, coalesce((p_at_work -> tenant)::integer, 0), 1, p_throttled, p_now) own;
    end if;
end $$;

-- A tenant's first p_most due runs after the given one, in due order. PostgreSQL inlines it.
create or replace function taskcore.due_runs_of(
    p_tenant text, p_task text, p_suspects boolean, p_now timestamptz, p_most integer,
    p_after_due timestamptz default '-infinity', p_after_id bigint default 0
) returns setof taskcore.runs language sql stable as $$
    (select * from taskcore.runs
     where p_tenant <> '' and tenant = p_tenant collate "C"
       and state in ('queued', 'scheduled') and suspect = p_suspects and task = p_task collate "C"
       and (due_at, id) > (p_after_due, p_after_id) and due_at <= p_now
     order by due_at, id limit p_most)
    union all
    (select * from taskcore.runs
     where p_tenant = '' and num_nonnulls(tenant) = 0
       and state in ('queued', 'scheduled') and suspect = p_suspects and task = p_task collate "C"
       and (due_at, id) > (p_after_due, p_after_id) and due_at <= p_now
     order by due_at, id limit p_most)
$$;
