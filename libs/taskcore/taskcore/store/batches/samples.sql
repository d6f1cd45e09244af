-- Stores how far a batch has got, for its chart. The first call in an attempt also stores its start:
-- the ledger's own counters are still those of the start, because workers count in rows of their own.
-- Call it also before a batch is paused, and before it leaves that state, which counts as a start.
create or replace function taskcore.sample_batch(r taskcore.runs) returns void
language plpgsql {INDEXED} as $$
begin
    if r.ledger_id is null or r.started_at is null then
        return;
    end if;
    insert into taskcore.batch_samples (ledger_id, at, done, failed, is_start)
    select id, r.started_at, succeeded + skipped + failed + in_doubt, failed + in_doubt, true
    from taskcore.ledgers where id = r.ledger_id
    union all
    select r.ledger_id, clock_timestamp(), total - pending, failed + in_doubt, r.state = 'paused'
    from taskcore.ledger_counts(r.ledger_id)
    on conflict do nothing;
end $$;

-- Samples each open batch every second at first, and then at a hundredth of its age. So a day's
-- work leaves about 800 rows, and a month's 1,100.
create or replace function taskcore.sample_open_batches() returns void
language plpgsql {INDEXED} as $$
begin
    perform taskcore.sample_batch(r) from taskcore.runs r
    where state = 'running' and worker_id is null and ledger_id is not null and started_at is not null
      and not exists (
          select from taskcore.batch_samples
          where ledger_id = r.ledger_id
            and at > now() - greatest(interval '0.9s', (now() - r.started_at) / 100) offset 0);
end $$;

-- A batch's latest p_most samples, oldest first, each as [seconds since 1970, done, failed, is_start].
-- A paused batch gets one more, because the items that were in flight may have ended since.
create or replace function taskcore.batch_samples_of(p_run bigint, p_most integer) returns json
language plpgsql stable {INDEXED} as $$
begin
    return (
        select json_agg(json_build_array(date_part('epoch', at), done, failed, is_start) order by at)
        from taskcore.runs r, lateral (
            (select at, done, failed, is_start from taskcore.batch_samples
             where ledger_id = r.ledger_id order by at desc limit p_most)
            union all
            select clock_timestamp(), total - pending, failed + in_doubt, true
            from taskcore.ledger_counts(r.ledger_id) where r.state = 'paused') latest
        where r.id = p_run);
end $$;
