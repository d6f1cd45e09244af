"""Recurring timers, with the scanner's duty and a worker stepped by hand."""

from contextlib import closing, nullcontext
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import psycopg
import pytest

from taskcore import App, DuplicateTimer, InvalidInput
from taskcore.store.db.database import Database
from taskcore_master.retention import Retention
from taskcore_scanner import ticks

app = App("recurring")
app.task(lambda ctx, user=0: None, name="digest", timezone="Europe/Berlin")
for rule in ("skip", "replace", "allow"):
    app.task(lambda ctx: None, name=f"overlap_{rule}", overlap=rule)
for rule in ("skip", "all"):
    app.task(lambda ctx: None, name=f"missed_{rule}", missed=rule)
app.batch(lambda ctx, item: None, name="campaign", items=lambda ctx: ["a"])
app.task(lambda ctx: None, name="prepare")
app.batch(lambda ctx, item: None, name="send", items=lambda ctx: ["a"], after="prepare")

HOUR = timedelta(hours=1)


class Scanner:
    def __init__(self, fleet, database):
        self.fleet, self.database = fleet, database

    def look(self, period=1.0, down=False):
        """Unless it was `down`, it has been watching for a year. It looks two periods ahead."""
        self.fleet.sql(
            """update taskcore.fleet set scanner_up_since = now() - interval '1 year',
                   scanner_seen_at = now() + %s::interval""",
            "-1h" if down else "1h",
        )
        while ticks.fire_due(self.database, period) == 0:
            pass

    def look_ahead(self):
        """Makes the next tick of an hourly timer early."""
        self.fleet.sql("update taskcore.timers set look_at = now() where look_at is not null")
        self.look(period=1_800)

    def rewind(self, hours=1):
        """As if the timers had been set, and their runs made, that long ago."""
        self.fleet.sql(
            """with moved as (
                   update taskcore.runs set due_at = due_at - by, time = time - by,
                                            created_at = created_at - by
                   from (select %s::interval by) b)
               update taskcore.timers
               set due_at = due_at - by, done_to = done_to - by, look_at = look_at - by,
                   until = until - by
               from (select %s::interval by) b""",
            *[hours * HOUR] * 2,
        )

    def tick(self):
        self.rewind()
        self.look()


@pytest.fixture
def scanner(own):
    with closing(Database(own.database_url)) as database:
        yield Scanner(own, database)


def hourly(fleet, task="digest", key="k", **how):
    """Its ticks are half an hour from now, so that none comes during a test."""
    minute = (datetime.now(UTC).minute + 30) % 60
    [(minute,)] = fleet.sql(
        "select coalesce(min(extract(minute from due_at))::integer, %s) from taskcore.timers "
        "where recurrence is not null",
        minute,
    )
    return fleet.client.schedule(task, key, cron=f"{minute} * * * *", timezone="UTC", **how)


def states(fleet):
    return [run.state for run in reversed(fleet.client.runs(limit=500))]


def test_each_tick_is_one_run_and_a_failure_ends_nothing(own, scanner, worker):
    assert hourly(own, params={"user": 7}, tenant="t", metadata={"a": 1}) == "created"
    first, service = own.client.timer("digest", "k", tenant="t"), worker()
    scanner.look()
    assert states(own) == []
    scanner.tick()
    scanner.look()
    [claim] = service.runs("digest", 9)
    service.runs("digest", 0, [claim | {"outcome": "failed", "error": "No."}])
    scanner.tick()
    assert states(own) == ["failed", "queued"]
    second, run = own.client.runs()
    assert (run.key, run.tenant, run.params, run.metadata) == ("k", "t", {"user": 7}, {"a": 1})
    assert run.trigger == "recurring"
    assert second.time == run.time + HOUR == datetime.fromisoformat(first.at) - HOUR


def test_it_is_listed_once_at_its_next_tick_even_when_that_is_a_run(own, scanner):
    own.client.schedule("digest", 7, cron="0 9 * * MON", calendar="CN", until="2099-01-01")
    timer = own.client.timer("digest", 7)
    at = datetime.fromisoformat(timer.at).astimezone(ZoneInfo("Europe/Berlin"))
    assert (at.weekday(), at.hour) == (0, 9)
    assert (timer.cron, timer.timezone, timer.calendar) == (["0 9 * * MON"], "Europe/Berlin", "CN")
    assert timer.until == "2098-12-31T23:00:00+00:00"
    own.client.unschedule("digest", 7)

    hourly(own, tenant="t")
    [before] = own.client.timers()
    scanner.look_ahead()
    [run] = own.client.runs()
    for filters in ({}, {"tenant": "t"}, {"key": "k"}):
        assert own.client.timers(**filters) == [before | {"run": run.id}]


@pytest.mark.parametrize("made", ["not yet", "ahead", "due", "overdue and not made"])
def test_setting_it_again_neither_loses_nor_repeats_a_tick(own, scanner, made):
    hourly(own, params={"user": 1})
    {"ahead": scanner.look_ahead, "due": scanner.tick, "overdue and not made": scanner.rewind}.get(
        made, scanner.look
    )()
    assert hourly(own, params={"user": 2}) == "moved"
    scanner.look()
    if made in ("not yet", "ahead"):
        assert states(own) == []
        scanner.tick()
    assert [run.params for run in own.client.runs()] == [{"user": 1 if made == "due" else 2}]


def test_another_recurrence_takes_back_the_tick_ahead_and_never_catches_up(own, scanner):
    hourly(own)
    scanner.look_ahead()
    assert own.client.schedule("digest", "k", cron="0 0 29 2 *") == "moved"
    assert states(own) == []
    scanner.rewind(24 * 366 * 9)
    hourly(own)
    scanner.look()
    assert states(own) == []


@pytest.mark.parametrize("task", ["digest", "overlap_allow"])
def test_unschedule_ends_it_in_the_middle_of_a_tick(own, scanner, worker, task):
    hourly(own, task)
    hourly(own, task, tenant="other")
    scanner.tick()
    assert len(worker().runs(task, 9)) == 2
    scanner.tick()
    scanner.look_ahead()
    assert own.client.unschedule(task, "k") == "cancelled"
    scanner.tick()
    assert [run.state for run in own.client.runs() if not run.tenant] == ["running"]
    assert [timer.tenant for timer in own.client.timers()] == ["other"]


def test_a_cancel_that_meets_the_scanner_withdraws_its_run(own, scanner, blocked):
    hourly(own)
    scanner.rewind()
    answers = []

    def advance(group, taken):
        answers.append(blocked(own.client.unschedule, "digest", "k"))
        return ticks.advance(timedelta(), group, taken)

    assert ticks.recurring.advance_due(scanner.database, 10, advance) == 1
    assert answers[0].result() == "cancelled"
    assert own.client.runs() == own.client.timers() == []


def test_it_commits_with_its_caller_who_holds_up_no_other_timer(own, scanner):
    with own.connect() as conn:
        hourly(own, conn=conn)
        conn.rollback()
        assert own.client.timers() == []
        hourly(own)
        hourly(own, key="other")
        scanner.rewind()
        own.client.unschedule("digest", "k", conn=conn)
        scanner.look()
        assert [run.key for run in own.client.runs()] == ["other"]
        conn.rollback()
    scanner.look()
    assert len(own.client.runs()) == 2


def test_its_key_cannot_be_set_with_no_recurrence(own):
    own.client.schedule("digest", "k", delay=5)
    assert hourly(own) == "moved"
    assert own.client.runs() == []
    [before] = own.client.timers()
    with own.connect() as conn:
        with pytest.raises(DuplicateTimer, match='"k" of digest recurs'):
            own.client.schedule("digest", "k", delay="1h", conn=conn)
        with pytest.raises(DuplicateTimer, match='"k" of digest recurs'):
            rows = [{"key": key, "delay": "1h"} for key in "akz"]
            own.client.schedule_many("digest", rows, conn=conn)
        with pytest.raises(DuplicateTimer, match="replace is off"):
            rows = [{"key": key, "every": "1h"} for key in "akz"]
            own.client.schedule_many("digest", rows, replace=False, conn=conn)
    with pytest.raises(psycopg.errors.UniqueViolation, match="recurs"):
        own.sql("select taskcore.schedule('digest', 'k', now())")
    assert own.client.timers() == [before]

    messages = """[{"place": 0, "key": "k", "tenant": "", "delay": 900, "params": "{}"},
                   {"place": 1, "key": "b", "tenant": "", "delay": 900, "params": "{}"}]"""
    [([[place, why]],)] = own.sql(
        "select taskcore.take_timers(name, signature, %s) from taskcore.tasks where name = %s",
        *(messages, "digest"),
    )
    assert (place, why["code"]) == (0, "timer_is_recurring")
    assert {timer.key for timer in own.client.timers()} == {"k", "b"}


def test_until_includes_its_own_tick_and_then_frees_the_key(own, scanner, worker):
    hourly(own)
    hourly(own, until=datetime.fromisoformat(own.client.timers()[0].at) + HOUR)
    service = worker()
    for expected in (1, 1, 0):
        scanner.tick()
        claimed = service.runs("digest", 9)
        assert len(claimed) == expected
        service.runs("digest", 0, claimed)
    assert own.client.timers() == []
    assert own.client.unschedule("digest", "k") == "too_late"
    assert own.client.schedule("digest", "k", delay="1d") == "created"
    assert own.client.timers()[0].cron is None


@pytest.mark.parametrize(
    ("task", "then"),
    [
        ("digest", ["running", "waiting"]),
        ("overlap_skip", ["running", "skipped"]),
        ("overlap_allow", ["running", "running"]),
        ("overlap_replace", ["stopped", "running"]),
    ],
)
def test_overlap_holds_for_each_key(own, scanner, worker, task, then):
    hourly(own, task)
    service = worker()
    scanner.tick()
    [claim] = service.runs(task, 9)
    hourly(own, task, "other")
    scanner.tick()
    is_halted = own.sql("select from taskcore.runs where halt = 'stop'")
    service.runs(task, 9, [claim | {"outcome": "returned"}] if is_halted else [])
    assert [run.state for run in reversed(own.client.runs(key="k"))] == then
    assert [run.state for run in own.client.runs(key="other")] == ["running"]


def test_a_tick_that_depends_on_its_predecessor_is_not_made_early(own, scanner):
    hourly(own, "overlap_skip")
    scanner.look_ahead()
    assert states(own) == []


def test_a_short_period_fills_neither_the_future_nor_the_queue(own, scanner):
    own.client.schedule("digest", "k", every="1m")
    own.sql("update taskcore.timers set look_at = now()")
    scanner.look(period=1_800)
    assert len(own.client.runs()) in (1, 2)
    own.client.unschedule("digest", "k")
    hourly(own)
    scanner.rewind(100)
    scanner.look()
    own.sql("update taskcore.runs set created_at = due_at")
    scanner.tick()
    assert own.client.runs()[0].error.code == "too_many_ticks"
    assert own.sql("select kind from taskcore.alerts") == [("missed",)]


@pytest.mark.parametrize(
    ("task", "ran", "lost"), [("digest", 1, 1), ("missed_skip", 0, 1), ("missed_all", 5, 0)]
)
def test_missed_decides_after_downtime(own, scanner, task, ran, lost):
    hourly(own, task)
    following = datetime.fromisoformat(own.client.timers()[0].at)
    scanner.rewind(5)
    scanner.look(down=True)
    times = [run.time for run in own.client.runs() if run.state != "skipped"]
    assert times == [following - n * HOUR for n in range(1, ran + 1)]
    assert [run.error.code for run in own.client.runs(state="skipped")] == [
        "recurring_ticks_missed"
    ] * lost
    assert own.sql("select kind from taskcore.alerts") == [("missed",)] * lost


def test_a_scanner_that_is_merely_late_misses_nothing(own, scanner):
    hourly(own, "missed_skip")
    scanner.rewind(2)
    scanner.look()
    assert len(states(own)) == 2
    assert "skipped" not in states(own)


def test_a_disabled_task_gets_no_ticks_and_never_catches_up(own, scanner):
    hourly(own)
    own.client.disable("digest")
    scanner.tick()
    own.client.enable("digest")
    scanner.look()
    assert states(own) == []
    scanner.tick()
    assert len(states(own)) == 1


def test_each_tick_of_a_batch_is_a_campaign_of_its_own(own, scanner, worker):
    service = worker()
    own.client.submit("campaign", key="k").stop()
    hourly(own, "campaign")
    for _ in range(2):
        scanner.tick()
        [claim] = service.runs("campaign", 9)
        service.runs("campaign", 0, [claim | {"outcome": "failed", "error": "No."}])
    assert states(own) == ["stopped", "failed", "failed"]
    assert not own.client.runs()[1].retry().ended


def test_retention_keeps_no_key_of_a_tick(own, scanner, worker):
    hourly(own, "campaign")
    scanner.tick()
    service = worker()
    [claim] = service.runs("campaign", 9)
    service.runs("campaign", 0, [claim | {"outcome": "failed", "error": "No."}])
    own.sql("delete from taskcore.outbox")
    duty = Retention(scanner.database, 0)
    while duty.step():
        pass
    assert (
        own.sql("select id from taskcore.runs union select run_id from taskcore.batch_keys") == []
    )


def test_a_batch_downstream_is_sent_at_each_tick(own, scanner, graph):
    hourly(own, "prepare")
    for _ in range(2):
        scanner.tick()
        graph.worker.runs("prepare", 0, graph.worker.runs("prepare", 9))
        [claim] = graph.worker.runs("send", 9)
        graph.worker.runs("send", 0, [claim | {"outcome": "failed", "error": "No."}])
    assert [run.key for run in own.client.runs(task="send")] == ["k", "k"]


def test_a_stranded_timer_skips_its_ticks_and_ends_with_its_task(own, scanner):
    hourly(own, params={"user": 1})
    own.sql("update taskcore.tasks set accepted_params = '{}' where name = 'digest'")
    scanner.tick()
    scanner.tick()
    assert states(own) == ["skipped", "skipped"]
    assert own.sql("select kind from taskcore.alerts") == [("refused",)]
    own.sql("delete from taskcore.tasks where name = 'digest'")
    scanner.tick()
    scanner.tick()
    assert own.sql("select count(*) from taskcore.runs") == [(3,)]
    assert own.client.timers() == []


def test_a_recurrence_that_cannot_be_read_alerts_and_delays_no_other(own, scanner):
    hourly(own)
    hourly(own, key="other")
    own.sql(
        """update taskcore.timers set recurrence = recurrence || '{"timezone": "Mars/Base"}'
           where key = 'k'"""
    )
    scanner.tick()
    assert [run.key for run in own.client.runs()] == ["other"]
    assert own.sql("select message_code from taskcore.alerts") == [("schedule_cannot_fire",)]


def test_sql_sets_a_fixed_period(own, scanner):
    call = "select taskcore.schedule_every('digest', 'k', %s::interval, '{\"user\": 3}')"
    assert own.sql(call, "1 day") == [("created",)]
    scanner.look()
    [timer] = own.client.timers()
    at = datetime.fromisoformat(timer.at).astimezone(ZoneInfo("Europe/Berlin"))
    assert (at.hour, at.minute, timer.every, timer.params) == (0, 0, 86_400, {"user": 3})
    assert own.client.schedule("digest", "k", every="1d", params={"user": 3}) == "moved"
    assert own.client.timers()[0].at == timer.at
    for period, fault in (("1 month", "months"), ("0.5s", "from 1 second")):
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=fault):
            own.sql(call, period)


def test_bad_input_is_refused_with_its_cause(own):
    for given, fault in (
        ({"cron": "0 25 * * *"}, "wrong hour"),
        ({"cron": "0 9 * * *", "every": "1h"}, "either `cron` or `every`"),
        ({"delay": 5, "timezone": "UTC"}, "either `cron` or `every`"),
        ({"every": "1h", "delay": 5}, "no `at` and no `delay`"),
        ({"every": 0.1}, "too short"),
        ({"every": "1h", "timezone": "Berlin"}, "not a time zone"),
        ({"every": "1h", "calendar": "DE"}, "DE-"),
        ({"every": "1h", "until": "2020-01-01"}, "never fire"),
    ):
        with pytest.raises(InvalidInput, match=fault):
            own.client.schedule("digest", "k", **given)
    recurring, once = {"key": 1, "every": "1h"}, {"key": 2, "delay": "1h"}
    for rows in ([recurring, once], [once, recurring]):
        with pytest.raises(InvalidInput, match=r"position 1: .* a call for each sort"):
            own.client.schedule_many("digest", rows)
    assert own.client.timers() == []


def test_far_ones_are_never_read_and_a_burst_reads_a_few_rows_for_each(own, scanner, worker):
    own.stop_autovacuum()
    rows = [{"key": n, "cron": "0 0 29 2 *"} for n in range(1_000)]
    assert set(own.client.schedule_many("digest", rows)) == {"created"}
    service = worker()
    for call in ("watch_recurring_timers(5)", "scan_timers(30, 60, 100)"):
        assert service.rows_read(lambda: service.value(f"select taskcore.{call}")) < 20  # noqa: B023
    again = service.rows_read(lambda: own.client.schedule_many("digest", rows, conn=service.conn))
    assert again < 6 * len(rows)

    own.sql(
        """update taskcore.timers set recurrence = '{"every": 3600}', look_at = now(),
               due_at = date_trunc('hour', now()),
               done_to = date_trunc('hour', now()) - interval '1s'"""
    )
    groups = []

    class OnThisConnection:
        def transaction(self):
            return nullcontext(service.conn)

    def advance(group, taken):
        groups.append(group)
        return ticks.advance(timedelta(), group, taken)

    fire = lambda: ticks.recurring.advance_due(OnThisConnection(), 2_000, advance)  # noqa: E731
    assert service.rows_read(fire) < 4 * len(rows)
    assert len(groups) == 1
    assert own.sql("select count(*) from taskcore.runs") == [(len(rows),)]


@pytest.mark.parametrize("in_bulk", [False, True])
def test_a_tick_that_has_outlived_its_timer_is_cancelled_too(own, scanner, in_bulk):
    hourly(own, tenant="t", until=datetime.now(UTC) + 2 * HOUR)
    scanner.tick()
    own.client.disable("digest")
    scanner.tick()
    assert own.sql("select from taskcore.timers") == []
    assert len(own.client.timers()) == 1
    if in_bulk:
        counted = own.client.unschedule_many(task="digest", dry_run=True)
        assert own.client.unschedule_many(counted=counted, tenant="other").count == 0
        assert own.client.unschedule_many(counted=counted).count == 1
    else:
        assert own.client.unschedule("digest", "k", tenant="t") == "cancelled"
    assert (own.client.timers(), states(own)) == ([], [])


def test_a_timer_that_has_ticked_since_it_was_counted_is_still_cancelled(own, scanner, worker):
    hourly(own)
    scanner.rewind()
    counted = own.client.unschedule_many(task="digest", dry_run=True)
    scanner.look()
    assert len(worker().runs("digest", 1)) == 1
    assert own.client.unschedule_many(counted=counted).count == 1
    assert own.client.timers() == []
