-- What an attempt's outcome means for its run or item: succeeded, skipped, failed, in_doubt or again.
create or replace function taskcore.next_state(
    p_outcome text, p_failures integer, p_crashes integer, p_retries integer, p_on_crash text
) returns text language sql immutable as $$
    select case
        when p_outcome in ('succeeded', 'skipped', 'in_doubt') then p_outcome
        when p_outcome in ('rejected', 'expired') then 'failed'
        when p_outcome = 'failed' then
            case when p_failures < p_retries then 'again' else 'failed' end
        when p_outcome in ('returned', 'unavailable', 'later') then 'again'
        when p_on_crash = 'fail' then 'in_doubt'
        when p_outcome = 'drained' or p_crashes + 1 < 3 then 'again'
        else 'failed'
    end
$$;

-- Whether work may have caused a crash, and so is redone in a process apart from fresh work.
-- The loss of a whole runner is rarely the work's fault, so the first one is redone at full speed;
-- the third crash always happens alone.
-- Isolated work is redone in its own pool at first, since the first redo may share a process.
create or replace function taskcore.is_suspect(
    p_suspect boolean, p_outcome text, p_crashes integer, p_isolated boolean default false
) returns boolean language sql immutable as $$
    select p_suspect or (p_outcome = 'crashed' and not p_isolated)
        or (p_outcome in ('crashed', 'lost') and p_crashes > 0)
$$;

-- The backoff doubles up to ten minutes. Jitter only adds, so a retry never comes early.
create or replace function taskcore.retry_at(p_outcome text, p_backoff float8, p_failures integer)
returns timestamptz language sql as $$
    select clock_timestamp() + make_interval(secs => case when p_outcome <> 'failed' then 0 else
        least(p_backoff * 2 ^ least(p_failures, 30), greatest(p_backoff, 600)) * (1 + random() / 4)
    end)
$$;

-- How much longer a run or an item waits after it has raised Unavailable p_refusals times before.
-- It may itself be the cause, and then it must not hold up its task each time.
create or replace function taskcore.refusal_delay(p_refusals integer) returns interval
language sql immutable as $$
    select least(p_refusals ^ 2, 600) * interval '1s'
$$;
