-- Locks up to p_count due runs: equally many of each tenant, within its room, and one more for the first
-- tenants if that does not come out even. If the worker's code may refuse some runs, it passes at most
-- p_most_unfit of a tenant's, as in taskcore.pass_unfit_runs. The run at which it stops is the tenant's *edge*.
--
--   turns                          with the new place, and the new heads in front
--   ids, lateness, has_serial_key  describe the runs
--   tenants, rooms                 those who could take more, with those who had one fewer first
--   empty                          those who have no more
--   is_passing                     a tenant was left at its edge, in a stretch of runs that do not fit
--
-- With p_are_many a tenant's next turn is far off, so it gets a head only to pass such a stretch. If there
-- can be none, the last three lines are null.
create or replace function taskcore.deal_runs(
    a taskcore.claim_request, p_tenants text[], p_rooms integer[], p_count integer, p_are_many boolean,
    p_most_unfit integer, p_suspects boolean, p_last_try boolean, p_now timestamptz,
    inout turns taskcore.turns, out ids bigint[], out lateness float8[], out has_serial_key boolean,
    out tenants text[], out rooms integer[], out empty text[], out is_passing boolean
) language plpgsql as $$
declare
    v_each constant integer := p_count / cardinality(p_tenants);
    v_extras constant integer := p_count % cardinality(p_tenants);
    v_uses_heads constant boolean := a.may_not_fit or not p_are_many;
    -- For each of p_tenants:
    v_head_dues timestamptz[];
    v_head_ids bigint[];
    v_edge_dues timestamptz[];
    v_edge_ids bigint[];
    -- For each of `ids`:
    v_dues timestamptz[];
    v_owners text[] collate "C";
begin
    turns.after := p_tenants[coalesce(nullif(v_extras, 0), cardinality(p_tenants))];
    if v_uses_heads and turns.head_ids is not null then
        select array_agg(turns.head_dues[place]), array_agg(turns.head_ids[place]) into v_head_dues, v_head_ids
        from (select array_position(turns.busy, tenant) place from unnest(p_tenants[:p_count]) tenant) known;
    end if;
    if a.may_not_fit then
        select array_agg(edge.due_at), array_agg(edge.id) into v_edge_dues, v_edge_ids
        from unnest(p_tenants[:p_count], v_head_dues, v_head_ids) head (tenant, due, run)
        left join lateral (
            select due_at, id from taskcore.due_runs_of(
                head.tenant, a.task, p_suspects, p_now, v_each + p_most_unfit + 1,
                coalesce(head.due, '-infinity'), coalesce(head.run, 0))
            offset v_each + p_most_unfit) edge on true;
    end if;

    select array_agg(id), array_agg(date_part('epoch', p_now - due_at)) filter (where is_first_start),
           bool_or(serial_key is not null),
           array_agg(due_at) filter (where v_uses_heads), array_agg(whose) filter (where v_uses_heads)
    into ids, lateness, has_serial_key, v_dues, v_owners
    from (select whose, least(room, v_each + (place <= v_extras)::integer) quota,
                 coalesce(head_due, '-infinity') head_due, coalesce(head_id, 0) head_id,
                 coalesce(edge_due, p_now) edge_due, coalesce(edge_id, 1::bigint << 62) edge_id
          from unnest(p_tenants, p_rooms, v_head_dues, v_head_ids, v_edge_dues, v_edge_ids)
               with ordinality given (whose, room, head_due, head_id, edge_due, edge_id, place)
          limit p_count) turn,
    lateral (
        select * from (
            select id, due_at, serial_key, started_at is null is_first_start from taskcore.runs
            where whose <> '' and tenant = whose
              and state in ('queued', 'scheduled') and suspect = p_suspects and task = a.task
              and (due_at, id) > (head_due, head_id) and (due_at, id) <= (edge_due, edge_id)
              and (not p_suspects or (crashes > 1) = p_last_try)
              and taskcore.params_fit(params, a.accepted, a.required)
              and not taskcore.has_expired(started_at, due_at, message_code, first_due_at, a.expires, p_now)
            order by due_at, id limit quota for no key update skip locked) of_tenant
        union all
        select * from (
            select id, due_at, serial_key, started_at is null from taskcore.runs
            where whose = '' and num_nonnulls(tenant) = 0
              and state in ('queued', 'scheduled') and suspect = p_suspects and task = a.task
              and (due_at, id) > (head_due, head_id) and (due_at, id) <= (edge_due, edge_id)
              and (not p_suspects or (crashes > 1) = p_last_try)
              and taskcore.params_fit(params, a.accepted, a.required)
              and not taskcore.has_expired(started_at, due_at, message_code, first_due_at, a.expires, p_now)
            order by due_at, id limit quota for no key update skip locked) of_nobody) due;
    if not v_uses_heads then
        return;
    end if;

    select coalesce(array_agg(tenant order by had_extra, place) filter (where is_full and has_room), '{}'),
           array_agg(room - locked order by had_extra, place) filter (where is_full and has_room),
           array_agg(tenant) filter (where not is_full and edge_id is null),
           bool_or(not is_full and edge_id is not null),
           array_agg(tenant) filter (where head_id is not null) || turns.busy,
           array_agg(head_due) filter (where head_id is not null) || turns.head_dues,
           array_agg(head_id) filter (where head_id is not null) || turns.head_ids
    into tenants, rooms, empty, is_passing, turns.busy, turns.head_dues, turns.head_ids
    from (select *, place <= v_extras had_extra, array_positions(coalesce(v_owners, '{}'), tenant) own_runs
          from unnest(p_tenants, p_rooms, v_head_ids, v_edge_dues, v_edge_ids)
               with ordinality given (tenant, room, old_head_id, edge_due, edge_id, place)
          offset 0) turn,
         lateral (select cardinality(own_runs) locked) counted,
         lateral (select locked = least(room, v_each + had_extra::integer) is_full,
                         locked is distinct from room has_room) judged,
         lateral (select case when is_full then v_dues[own_runs[locked]] else edge_due end head_due,
                         case when not is_full then edge_id
                              when not p_are_many or old_head_id is not null then ids[own_runs[locked]]
                         end head_id) head;
end $$;
