"""In a rolling upgrade, this release's services run on a schema that has more of everything."""

import json
import time
from contextlib import closing

from taskcore import App, Item
from taskcore.bus.publisher import BusPublisher
from taskcore.bus.topology import DISPATCH
from taskcore.store.schema import functions
from taskcore.store.schema.migrator import function_definitions
from tests.harness import effects
from tests.harness.waiting import until

app = App("next")
app.task(lambda ctx, n: n, name="first")
app.task(lambda ctx: ctx.upstream["first"] + 1, name="second", after="first")
app.task(lambda ctx: effects.record("tick"), name="ticking", every="1s")
app.task(lambda ctx: effects.record("timer", key=ctx.key), name="timer")
app.batch(lambda ctx, item: effects.record("item", run=ctx.run_id, data=item.data), name="batch")


@app.task
def endless(ctx):
    effects.record("endless", run=ctx.run_id)
    while True:
        ctx.step(0)
        time.sleep(0.01)


SHELL_TASK = "project: next_shell\ntasks:\n  shell:\n    shell: echo done\n"
# The functions whose replies the services read while they do the work below.
REPLIES = [
    "run_round",
    "item_round",
    "heartbeat",
    "work_notification",
    "due_schedules",
    "take_events",
    "prune_runs",
    "claim_receivers",
    "take_graph_requests",
    "find_job",
    "take_spent_jobs",
]
# Gives each object one more key, except those that hold users' own data. jsonb reorders the keys.
WIDENED = """
create function taskcore.widened(given jsonb) returns jsonb language plpgsql as $$
begin
    return case jsonb_typeof(given)
        when 'array' then (select coalesce(jsonb_agg(taskcore.widened(value) order by place), '[]')
                           from jsonb_array_elements(given) with ordinality x (value, place))
        when 'object' then '{"a": "new"}' || (
            select coalesce(jsonb_object_agg(key, case
                when key in ('data', 'upstream', 'params', 'args', 'definition', 'tokens')
                then value else taskcore.widened(value) end), '{}')
            from jsonb_each(given))
        else given end;
end $$"""


def widen_reply(fleet, name):
    """Puts a function in its place that returns the same with more keys, or one more column."""
    [(arguments, count, result)] = fleet.sql(
        """select pg_get_function_arguments(oid), pronargs, pg_get_function_result(oid)
           from pg_proc where oid = %s::regproc""",
        f"taskcore.{name}",
    )
    call = f"taskcore.narrow_{name}({', '.join(f'${n + 1}' for n in range(count))})"
    if result.startswith("TABLE("):
        result, body = result.replace("(", "(added text, ", 1), f"select 'new', * from {call}"
    elif result == "record":
        arguments, body = f"{arguments}, out added text", f"select *, 'new' from {call}"
    else:
        body = f"select taskcore.widened({call}::jsonb)::{result}"
    with fleet.connect() as conn:
        conn.execute(f"alter function taskcore.{name} rename to narrow_{name}")
        conn.execute(
            f"create function taskcore.{name}({arguments}) returns {result} "
            f"language sql as $$ {body} $$"
        )


def migrate_to_a_wider_schema(fleet):
    for (table,) in fleet.sql("select tablename from pg_tables where schemaname = 'taskcore'"):
        with fleet.connect() as conn:
            conn.execute(f"alter table taskcore.{table} add added_later text default 'new'")
            # As `migrate` does. Functions return these rows, and sessions must parse them anew.
            if table in ("runs", "items"):
                conn.execute("set local check_function_bodies = off")
                functions.define(conn, function_definitions())
                conn.execute("select taskcore.grant_rights()")
    fleet.sql(WIDENED)
    for name in REPLIES:
        widen_reply(fleet, name)


def do_work_of_every_sort(fleet, n):
    client, ticks = fleet.client, len(fleet.effects("tick"))
    client.submit("first", {"n": n})
    batch = client.submit("batch", items=[Item("a", {"n": n}), Item("b", [n])])
    shell, stopped = client.submit("shell"), client.submit("endless")
    client.schedule("timer", str(n), delay="1d")
    fleet.sql("update taskcore.timers set due_at = now() where key = %s", str(n))

    until(lambda: n + 1 in [run.result for run in client.runs(task="second")], every=0.1)
    assert (batch.wait(60).state, shell.wait(60).state) == ("succeeded", "succeeded")
    sent = [each["data"] for each in fleet.effects("item", run=batch.id)]
    assert sorted(sent, key=str) == [[n], {"n": n}]
    until(lambda: fleet.effects("endless", run=stopped.id))
    stopped.stop()
    assert stopped.wait(60).state == "stopped"
    until(lambda: fleet.effects("timer", key=str(n)) and len(fleet.effects("tick")) > ticks)
    until(lambda: not fleet.sql("select from taskcore.outbox where run_id <= %s", stopped.id))


def notifications_sent(master):
    return float(master.get("/metrics")[1].split("\ntaskcore_tickets_total ")[1].split()[0])


def test_running_services_go_on_when_tables_replies_and_notifications_gain_fields(own, tmp_path):
    (tmp_path / "shell.yaml").write_text(SHELL_TASK)
    own.apply(__file__, tmp_path / "shell.yaml")
    services = [own.master(), own.scanner("0.2s"), own.runner()]
    master, *_ = [each.ready() for each in services]
    do_work_of_every_sort(own, 10)
    workers = own.sql("select id from taskcore.workers")

    migrate_to_a_wider_schema(own)
    [(payload,)] = own.sql(
        "select taskcore.work_notification(t, null, null, false) from taskcore.tasks t limit 1"
    )
    assert json.loads(payload)["a"] == "new"
    do_work_of_every_sort(own, 20)
    sent = notifications_sent(master)
    own.client.submit("first", {"n": 30})
    until(lambda: notifications_sent(master) > sent)
    # A master that starts now takes the first step of each duty, however rare, on the new schema.
    for service in (*services, own.master()):
        service.ready()
    assert own.sql("select id from taskcore.workers") == workers


def test_a_runner_acts_on_a_later_masters_message_though_it_has_more_keys(own):
    """With no master, no NOTIFY and no heartbeat, only the message can start the run."""
    own.runner(TASKCORE_LEASE="10m").ready()
    own.client.submit("first", {"n": 1}).wait(60)
    with own.connect() as blocker, closing(BusPublisher(own.broker_url)) as publisher:
        blocker.execute("select from taskcore.runners for no key update")
        waiting = "select from pg_locks where transactionid is not null and not granted"
        until(lambda: own.sql(waiting))
        with own.connect() as conn:
            conn.execute("set local taskcore.notify = off")
            run = own.client.submit("first", {"n": 2}, conn=conn)
        for message in ({"unknown": 1}, {"a": 1, "work": [{"a": 1, "task": "first"}]}):
            publisher.tell(DISPATCH.name, "default", json.dumps(message))
        publisher.confirm()
        assert run.wait(60).result == 2
