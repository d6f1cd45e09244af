-- Triggers that keep each committed change, so that retention can run and still hide nothing.
create schema witness;

create function witness.now() returns float8 language sql
return date_part('epoch', clock_timestamp());

-- Written by transactional handlers, and by callers in their own transactions.
create table witness.payments (run bigint not null, item text);
create table witness.debits (run bigint not null, checkpoint text not null, result text not null);
create table witness.commits (transaction text primary key);
grant usage on schema witness to public;
grant insert on witness.payments, witness.debits, witness.commits to public;

-- The stored procedure of the load. Its start stays on record even if the call is cut short.
create table witness.postings (
    id    bigint generated always as identity primary key,
    run   bigint not null,
    began float8 not null default witness.now(),
    ended float8
);
create procedure witness.post(p_run bigint) language plpgsql as $$
declare
    v_id bigint;
begin
    insert into witness.postings (run) values (p_run) returning id into v_id;
    commit;
    perform pg_sleep(0.8);
    update witness.postings set ended = witness.now() where id = v_id;
end $$;

create table witness.changes (
    number   bigint generated always as identity,
    at       float8 not null default witness.now(),
    began    float8 not null default date_part('epoch', now()),
    xid      bigint not null default pg_current_xact_id()::text::bigint,
    subject  text not null,
    action   text not null,
    fields   jsonb not null
);
create index on witness.changes (at);

create function witness.note() returns trigger language plpgsql security definer as $$
declare
    v_fields jsonb := to_jsonb(coalesce(new, old));
begin
    if tg_table_name = 'runs' and tg_op = 'DELETE' then
        -- A batch that has only moved to the table of kept keys is still there for its callers.
        if exists (select from taskcore.batch_keys where run_id = old.id) then
            return null;
        end if;
    elsif tg_table_name = 'items' then
        v_fields := v_fields || jsonb_build_object(
            'run_id', (select run_id from taskcore.ledgers where id = old.ledger_id));
    elsif tg_table_name = 'workers' then
        v_fields := v_fields || (
            select jsonb_build_object('runner', name, 'past_lease', lease < date_part('epoch',
                clock_timestamp() - greatest(seen_at, pg_postmaster_start_time())))
            from taskcore.runners where id = (v_fields ->> 'runner_id')::bigint);
    end if;
    insert into witness.changes (subject, action, fields)
    values (tg_table_name, lower(tg_op), v_fields);
    return null;
end $$;

create trigger witness after insert or delete on taskcore.runs
for each row execute function witness.note();
create trigger witness_moves after update on taskcore.runs for each row
when ((old.state, old.attempt) <> (new.state, new.attempt)) execute function witness.note();
create trigger witness after delete on taskcore.items
for each row when (old.state = 'in_doubt') execute function witness.note();
create trigger witness_moves after update on taskcore.items for each row
when ((old.state, old.attempt) <> (new.state, new.attempt)) execute function witness.note();
create trigger witness after insert or delete on taskcore.workers
for each row execute function witness.note();
create trigger witness after insert on taskcore.logs for each row execute function witness.note();
create trigger witness after insert or delete on taskcore.rejected
for each row execute function witness.note();
create trigger witness after update of sent_at on taskcore.deliveries
for each row execute function witness.note();
-- Deferred, because what matters of these is when they commit.
create constraint trigger witness after delete on taskcore.outbox
initially deferred for each row execute function witness.note();
create constraint trigger witness after insert on taskcore.tombstones
initially deferred for each row execute function witness.note();
create constraint trigger witness after insert or update on taskcore.steps initially deferred
for each row when (new.kind = 'checkpoint' and new.finished_at is not null)
execute function witness.note();
