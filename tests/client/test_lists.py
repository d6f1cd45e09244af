"""A list finds what matches, and reads no more for a long history or a rare value."""

import itertools

from taskcore import App

app = App()
_HISTORY = """
    insert into taskcore.runs
        (task, state, params, key, tenant, time, due_at, created_at, finished_at)
    select 'send', 'succeeded', '{}', n, 'common', now(), now(), now(), now()
    from generate_series(1, %s) n"""
_TIMERS = """
    insert into taskcore.timers (task, key, tenant, params, due_at)
    select 'send', gen_random_uuid(), 'common', '{}', clock_timestamp() + n * interval '1s'
    from generate_series(1, %s) n"""


@app.task()
def send(ctx):
    pass


@app.task(after=["send"], per="key")
def report(ctx):
    pass


def test_runs_match_every_combination_of_filters_page_by_page(own):
    client, made = own.client, []
    for task, tenant, key in itertools.product(("send", "report"), (None, "a"), (None, "k", "k2")):
        made.append(client.submit(task, key=key, tenant=tenant).stop())
        made.append(client.submit(task, key=key, tenant=tenant))
    made[-1].pause()
    own.sql(
        """update taskcore.runs
           set state = 'waiting', waits_for = 'dependencies', cycle = 'key k', serial_key = null
           where id = %s""",
        made[3].id,
    )
    runs = [run.refresh() for run in reversed(made)]
    choices = {
        "task": (None, "send"),
        "state": (None, "queued", "stopped", "paused", "waiting"),
        "tenant": (None, "a"),
        "key": (None, "k", "k2"),
    }
    for values in itertools.product(*choices.values()):
        filters = {name: value for name, value in zip(choices, values, strict=True) if value}
        found = []
        while page := client.runs(**filters, limit=2, before=found[-1] if found else None):
            found += [run.id for run in page]
        assert found == [run.id for run in runs if filters.items() <= run.record.items()], filters


def test_no_list_reads_more_as_history_grows(own):
    own.stop_autovacuum()
    own.client.submit("send", key="rare", tenant="rare").stop()
    own.client.schedule("send", "rare", delay="900d", tenant="rare")
    [(first,)] = own.sql("select min(id) from taskcore.runs")
    runs = itertools.product(
        ("null", "'send'"),
        ("null", "'stopped'", "'succeeded'"),
        ("null", "'rare'", "'common'"),
        ("null", first + 100),
        [20],
        ("null", "'rare'"),
    )
    calls = [f"latest_runs({', '.join(map(str, each))})" for each in runs] + [
        f"list_timers({task}, {key}, {tenant}, null, null, null, 20)"
        for task, key, tenant in itertools.product(
            ("null", "'send'"), ("null", "'rare'"), ("null", "'rare'", "'common'")
        )
    ]

    def pages_read_after(more):
        own.sql(_HISTORY, more), own.sql(_TIMERS, more)
        own.sql("analyze taskcore.runs, taskcore.timers")
        with own.connect(autocommit=True) as conn:
            explain = "explain (analyze, buffers, format json) select taskcore.{}"
            for _ in ("to plan", "to count"):
                plans = [conn.execute(explain.format(c)).fetchone()[0][0]["Plan"] for c in calls]
        return [plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] for plan in plans]

    short, long = pages_read_after(1_000), pages_read_after(60_000)
    assert [c for c, few, many in zip(calls, short, long, strict=True) if many > 2 * few + 20] == []


def test_the_work_of_a_silent_runner_is_found_without_reading_the_history(own, worker):
    silent = worker()
    own.sql(_HISTORY, 60_000)
    run = own.client.submit("send")
    own.sql(
        """update taskcore.runs
           set state = 'running', worker_id = %s, attempt = 1, started_at = now() where id = %s""",
        *(silent.id, run.id),
    )
    own.sql("update taskcore.runners set seen_at = now() - interval '10s'")
    explain = """explain (analyze, buffers, format json)
                 select taskcore.describe_runner(r, false) from taskcore.runners r"""
    with own.connect(autocommit=True) as conn:
        for _ in ("to plan", "to count"):
            plan = conn.execute(explain).fetchone()[0][0]["Plan"]

    assert plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] < 200
    assert own.client.runners()[0]["running"] == [{"run": run.id, "task": "send"}]
