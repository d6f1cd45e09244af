-- A tenant's *head* is its last run that was claimed or passed. A claim begins after it, which keeps the
-- claim off dead rows, and off runs whose parameters the worker's code refuses.

-- Heads soon lapse, since a run may be committed or handed back behind one. A worker that must pass
-- runs which do not fit its code needs them for longer.
create or replace function taskcore.drop_old_heads(inout turns taskcore.turns, p_may_not_fit boolean, p_now timestamptz)
language plpgsql stable as $$
begin
    if (turns.heads_at > p_now - interval '1s' * case when p_may_not_fit then 10 else 1 end) is not true then
        turns.heads_at := p_now;
        turns.head_dues := null;
        turns.head_ids := null;
    end if;
end $$;

-- Remembers up to p_most of p_tenants who are not p_empty, with their heads. Those served last come first.
create or replace function taskcore.keep_heads(
    inout turns taskcore.turns, p_tenants text[], p_empty text[], p_most integer
) language plpgsql immutable as $$
begin
    select array_agg(tenant), array_agg(turns.head_dues[place]),
           nullif(array_agg(turns.head_ids[place]), array_fill(null::bigint, array[count(*)::integer]))
    into turns.busy, turns.head_dues, turns.head_ids
    from (select tenant, array_position(turns.busy, tenant collate "C") place from unnest(p_tenants) tenant
          where tenant <> all(p_empty) group by tenant order by place limit p_most) kept;
end $$;
