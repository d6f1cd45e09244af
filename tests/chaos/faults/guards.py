"""Guards to break on purpose, in the run's own database, to show that the checker can fail.

Each is broken from outside, by a trigger or by a function that takes another's place. So the
product's SQL may be rewritten freely, as long as its tables and functions keep their meaning.
"""

from functools import partial


def _replace(function, body, fleet):
    """`body` is SQL with the same arguments, as $1, $2... It may call `taskcore.unbroken_NAME`."""
    signature = (
        "select pg_get_function_arguments(f), pg_get_function_result(f) from cast(%s as regproc) f"
    )
    [(arguments, result)] = fleet.sql(signature, f"taskcore.{function}")
    fleet.sql(f"""
        alter function taskcore.{function} rename to unbroken_{function};
        create function taskcore.{function}({arguments}) returns {result}
        language sql as $$ {body} $$""")


def _trigger(name, when, body, fleet):
    fleet.sql(f"""
        create function taskcore.break_{name}() returns trigger language plpgsql security definer
        as $$ begin {body} end $$;
        create trigger break_{name} {when} execute function taskcore.break_{name}()""")


GUARDS = {
    # A message sets a timer, although a later cancel has overtaken it.
    "tombstone": partial(
        _trigger,
        "tombstone",
        "after insert on taskcore.tombstones for each row",
        """delete from taskcore.tombstones
           where (task, key, tenant) = (new.task, new.key, new.tenant); return null;""",
    ),
    # A cancel or a move leaves the run that the timer has become.
    "withdrawal": partial(_replace, "withdraw_runs", "select $1"),
    # A crash redoes work whose on_crash is fail.
    "doubt": partial(
        _replace, "next_state", "select taskcore.unbroken_next_state($1, $2, $3, $4, 'retry')"
    ),
    # Runners are given up before their lease has passed.
    "lease": partial(
        _trigger,
        "lease",
        "before insert on taskcore.runners for each row",
        "new.lease := new.lease / 4; return new;",
    ),
    # Masters recover no dead runner's work.
    "recovery": partial(_replace, "recover_runner", "select null::text"),
    # A request on a connection that the worker has replaced may still claim work.
    "epoch": partial(
        _replace,
        "check_worker",
        """select taskcore.unbroken_check_worker(
               $1, (select epoch from taskcore.workers where id = $1))""",
    ),
    # An item's success counts whoever sends it, and however often.
    "owner": partial(
        _replace,
        "record_successes",
        """update taskcore.items i set state = 'running', worker_id = $1, attempt = o.attempt
           from unnest($2, $3) o (id, attempt) where i.id = o.id;
           select * from taskcore.unbroken_record_successes($1, $2, $3, $4)""",
    ),
    # Runs with one serial key start without waiting for those that are due before them.
    "serial": partial(
        _replace,
        "not_their_turn",
        """select array(
               select id from taskcore.runs r where id = any($1) and started_at is null and exists (
                   select from taskcore.runs where serial_key = r.serial_key
                     and started_at is not null and finished_at is null))""",
    ),
    # Starts are not charged to the rate.
    "rate": partial(_replace, "spend", "select taskcore.unbroken_spend($1, $2, $3, 0)"),
    # Tasks that share a limit each have it to themselves.
    "shared": partial(
        _replace,
        "shared_room",
        """select greatest(0, min(concurrency) - (select taskcore.runs_at_work($1)))::integer
           from taskcore.shared_limits where name = any($1.uses)""",
    ),
    # A batch goes on claiming items after a stop.
    "stop": partial(
        _trigger,
        "stop",
        "before update on taskcore.runs for each row "
        "when (new.halt = 'stop' and new.ledger_id > 0)",
        "new.halt := null; new.deadline := null; return new;",
    ),
    # A day is released by the first hour of each upstream task.
    "hours": partial(
        _replace,
        "check_dependencies",
        """update taskcore.dependencies d set met = true where run_id = $1 and exists (
               select from taskcore.dependencies
               where run_id = $1 and upstream = d.upstream and met);
           select taskcore.unbroken_check_dependencies($1, $2)""",
    ),
    # A rerun leaves the runs that used the old result as they are.
    "stale": partial(
        _replace, "redo_cycles", "select taskcore.unbroken_redo_cycles($1, false, $3)"
    ),
    # A replay of one workflow finds none of its checkpoints.
    "journal": partial(
        _replace,
        "take_step",
        """select case when $3 = 'load' and ($2).task = 'transfer' then '{"steps": []}'
                  else taskcore.unbroken_take_step($1, $2, $3, $4) end""",
    ),
    # A signal that is sent again is taken for a new one.
    "resend": partial(
        _trigger,
        "resend",
        "before insert on taskcore.signals for each row",
        "new.signal_id := null; return new;",
    ),
    # A retry of a task that does not wait finds none of its children.
    "children": partial(
        _trigger,
        "children",
        "before insert on taskcore.children for each row",
        """if (select task from taskcore.runs where id = new.parent) = 'spawn' then
               new.identity := '';
           end if; return new;""",
    ),
    # Timers are claimed newest first: each claim finds all but the newest that are due put aside.
    "order": partial(
        _replace,
        "claim_runs",
        """select set_config('guard.aside', array(
               select id from (
                   select id, row_number() over (partition by task order by due_at desc) place
                   from (select * from taskcore.runs
                         where state = 'scheduled' and trigger = 'timer' and not suspect
                           and due_at <= now() for no key update skip locked) due) ranked
               where place > 1)::text, true);
           update taskcore.runs set suspect = true
           where id = any(current_setting('guard.aside')::bigint[]);
           select set_config('guard.reply', taskcore.unbroken_claim_runs($1, $2, $3)::text, true);
           update taskcore.runs set suspect = false
           where id = any(current_setting('guard.aside')::bigint[]);
           select current_setting('guard.reply')::json""",
    ),
}


def break_guard(fleet, name):
    GUARDS[name](fleet)
