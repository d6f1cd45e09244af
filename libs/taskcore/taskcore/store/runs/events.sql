-- Takes the oldest endings after p_after out of the outbox. The caller commits once the broker has them.
-- The elements of a `for_each` have a topic of their own, so that nobody takes one for the whole.
create or replace function taskcore.take_events(p_most integer, p_after bigint default 0)
returns table (id text, routing_key text, body text, place bigint) language sql {INDEXED} as $$
    with taken as (
        delete from taskcore.outbox
        where id = any(array(
            select id from taskcore.outbox where id > p_after order by id limit p_most for update skip locked))
        returning *
    )
    select r.id || '-' || o.id,
           case r.trigger when 'for_each' then 'element.' else 'run.' end || o.state || '.' || r.task,
           -- json_build_object looks up the type of each argument, which would be half of an event's cost.
           '{"run":' || r.id::text || ',"task":' || to_json(r.task)::text || ',"state":"' || o.state::text
               || '","attempt":' || o.attempt::text || ',"key":' || coalesce(to_json(r.key)::text, 'null')
               || ',"tenant":' || coalesce(to_json(r.tenant)::text, 'null') || ',"time":' || to_json(r.time)::text
               || ',"finished_at":' || to_json(o.at)::text
               || ',"error":' || coalesce(to_json(o.error)::text, 'null') || '}',
           o.id
    from taken o join taskcore.runs r on r.id = o.run_id
$$;
