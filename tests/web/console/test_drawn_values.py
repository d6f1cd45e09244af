"""What the grid, the charts and the log make of their data, and how much the grid reads."""

from datetime import UTC, date, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcore import App
from taskcore.scheduling.cycles import Graph
from taskcore.store.batches.samples import Sample
from taskcore.store.reports import spans
from taskcore_master.web.console.drawings import charts
from taskcore_master.web.console.drawings.cadence import Cadence
from taskcore_master.web.console.drawings.cells import slots
from taskcore_master.web.console.drawings.colours import Terminal
from taskcore_master.web.console.drawings.grid import _edges

app = App()
DAY = timedelta(days=1)
MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
WEEK = [MONDAY + n * DAY for n in range(8)]


@app.task()
def resize(ctx): ...


@app.batch()
def send(ctx, item): ...


def task(name, cron=None, after=None, per=None, since=MONDAY - 9 * DAY, edited_at=None):
    return {
        "name": name,
        "schedule": cron and {"cron": [cron], "workday": None},
        "after": [{"task": after, "previous": False}] if after else [],
        "per": per,
        "timezone": None,
        "zone": "UTC",
        "since": since.isoformat(),
        "edited_at": edited_at and edited_at.isoformat(),
    }


def row(*tasks, now=WEEK[-1], kept=30 * DAY):
    """The week of the last task, which has no runs: `!` is a gap, and `.` may be backfilled."""
    cadence = Cadence(tasks[-1]["name"], Graph({each["name"]: each for each in tasks}), now)
    marks = {"gap": "!", "no_run": "."}
    return "".join(marks[s.state] if s.cells else " " for s in slots(WEEK, [], cadence, 32, kept))


def test_a_gap_is_a_past_tick_of_todays_schedule_that_retention_has_not_reached():
    assert row(task("a", "0 2 * * 1-5")) == "!!!!!  "
    assert row(task("a", "* * * * *"), now=WEEK[2]) == "!!     "
    assert row(task("a", "0 2 * * *", since=WEEK[3])) == "...!!!!"
    assert row(task("a", "0 2 * * *", edited_at=WEEK[5])) == ".....!!"
    assert row(task("a", "0 2 * * *"), kept=3 * DAY) == "....!!!"
    assert row(task("a")) == " " * 7


def test_a_downstream_task_has_until_the_next_tick_and_no_gap_without_a_schedule():
    assert row(task("a", "0 2 * * 1-5"), task("b", after="a")) == "!!!!.  "
    assert row(task("a", "0 2 * * 1-5"), task("b", after="a", per="day")) == "!!!!.  "
    assert row(task("a", "0 2 * * *"), task("b", after="a", per="week")) == ".      "
    assert row(task("a"), task("b", after="a", per="day")) == "......."


@pytest.mark.parametrize(("day", "hour", "length"), [((3, 8), 2, 0), ((11, 1), 1, 2)])
def test_the_hours_of_a_day_on_which_clocks_change_keep_their_columns(day, hour, length):
    edges = _edges([date(2026, *day)], "hour", ZoneInfo("America/New_York"))
    lengths = [(edges[n + 1] - edges[n]) / timedelta(hours=1) for n in range(24)]
    assert lengths == [length if n == hour else 1 for n in range(24)]


_INSERT = """insert into taskcore.runs (
                 task, state, params, tenant, time, due_at, created_at, finished_at, trigger,
                 superseded, parent)
             select 'resize', state::taskcore.run_state, '{}', tenant, at, at, at, at, trigger,
                    case when trigger = 'for_each' then true end, parent
             from (%s) given (state, tenant, at, trigger, parent) returning id"""


def by_day(reader, tenant=None):
    query = next(spans.runs_by_span(tenant, {"resize": WEEK}, 32))
    found = query.read([reader.value(query.text(), *query.values())])["resize"]
    return {each["place"]: (each["worst"][1], each["runs"] and len(each["runs"])) for each in found}


def test_the_grid_reads_a_bounded_part_of_crowded_days_and_finds_what_matters(own, worker):
    own.sql(
        _INSERT
        % """select case n when 100 then 'failed' else 'succeeded' end,
                    case when n in (50, 9000) then 'rare' end,
                    '2026-03-02Z'::timestamptz + n * interval '20s', null, null::bigint
             from generate_series(0, 30000) n"""
    )
    own.sql("analyze taskcore.runs")
    reader = worker()
    assert by_day(reader) == {n: ("succeeded" if n else "failed", None) for n in range(7)}
    assert by_day(reader, "rare") == {0: ("succeeded", 1), 2: ("succeeded", 1)}
    for tenant in (None, "rare"):
        assert reader.rows_read(partial(by_day, reader, tenant)) < 7 * 50


def test_a_parent_has_one_cell_however_many_elements_it_has(own, worker):
    for hour, state in ((1, "failed"), (2, "succeeded"), (3, "succeeded")):
        at = f"'2026-03-02 {hour}:00Z'::timestamptz"
        [(parent,)] = own.sql(_INSERT % f"select '{state}', null, {at}, null, null::bigint")
        elements = f"select 'succeeded', null, {at}, 'for_each', {parent}"
        own.sql(_INSERT % f"{elements} from generate_series(1, 100)")
    assert by_day(worker()) == {0: ("failed", 3)}


def test_samples_grow_rare_as_a_batch_goes_on_and_go_with_its_ledger(own):
    own.client.submit("send", items=["a"])
    own.sql("update taskcore.runs set state = 'running', started_at = now() - interval '1 day'")

    def samples_after(age):
        own.sql(f"update taskcore.batch_samples set at = at - interval '{age}' where not is_start")
        own.sql("select taskcore.sample_open_batches()")
        return len(own.sql("select from taskcore.batch_samples"))

    assert [samples_after(age) for age in ("0s", "10 min", "10 min")] == [2, 2, 3]
    own.sql("delete from taskcore.ledgers")
    assert samples_after("0s") == 0


@pytest.mark.parametrize("pause", ["by hand", "trial"])
@pytest.mark.parametrize("then", ["nothing", "resume", "stop", "mark"])
def test_a_batchs_chart_leaves_out_a_pause_and_has_every_item(own, worker, pause, then):
    by_hand = worker()
    run = own.client.submit("send", items=range(6), first=4 if pause == "trial" else None)
    claimed = by_hand.items(by_hand.open(run), 4)
    by_hand.items(run, 0, claimed[:3])
    if pause == "by hand":
        run.pause()
    by_hand.items(run, 0, claimed[3:])
    assert by_hand.conclude(run).state == "paused"
    own.sql("""update taskcore.runs set started_at = started_at - interval '1 day';
               update taskcore.batch_samples set at = at - interval '1 day'""")
    if then == "resume":
        by_hand.items(run, 0, by_hand.items(run.resume(), 2))
        by_hand.conclude(run)
    elif then == "stop":
        run.stop()
    elif then == "mark":
        own.client.mark(run, "skipped")

    stored = by_hand.value("select taskcore.batch_samples_of(%s, 99)", run.id)
    drawn = charts.of_batch([Sample(*each) for each in stored or ()])
    assert sum(bar.about["done"] for bar in drawn.rate.bars) == (6 if then == "resume" else 4)
    assert drawn.seconds_a_bar < 86_400 / charts.BARS / 2
    assert len(drawn.restarts) == (then == "resume")


@given(st.lists(st.tuples(st.floats(0.001, 1e5), st.integers(0, 10**6), st.booleans()), min_size=1))
def test_a_batchs_bars_add_up_to_its_items_and_stay_inside_the_plot(steps):
    samples = [Sample(1.8e9, 0, 0, True)]
    for seconds, items, fail in steps:
        at, done, failed, _ = samples[-1]
        samples.append(Sample(at + seconds, done + items, failed + items * fail, False))
    drawn = charts.of_batch(samples)
    failures = drawn.failures.bars if drawn.failures else []
    assert sum(bar.about["done"] for bar in drawn.rate.bars) == samples[-1].done
    assert sum(bar.about["failed"] for bar in failures) == samples[-1].failed
    for bar in drawn.rate.bars + failures:
        assert 0 <= bar.left < bar.left + bar.width <= 100
        assert 0 <= bar.parts[0].y < 100


@pytest.mark.parametrize(
    ("line", "pieces"),
    [
        ("a\x1b[1;32mb\x1b[22mc\x1b[md", ["a", "b bold fg-green", "c fg-green", "d"]),
        ("\x1b[91;104ma\x1b[39mb", ["a fg-red bg-blue", "b bg-blue"]),
        ("\x1b[38;5;196;4ma\x1b[0;48;2;0;200;0mb", ["a fg-red underline", "b bg-green"]),
        ("\x1b[38:2::10:10:250ma", ["a fg-blue"]),
        ("\x1b[2K\x1b]8;;http://x\x1b\\a\x1b]8;;\x07\x1b(Bb\x1b", ["a", "b"]),
    ],
)
def test_colour_codes_become_classes_and_other_codes_are_left_out(line, pieces):
    assert [" ".join(piece).strip() for piece in Terminal().pieces(line)] == pieces


@given(st.lists(st.sampled_from([*'\x1b[];:m0358<"', "\x1b[", "38;", "9" * 5_000])).map("".join))
def test_no_code_puts_anything_but_known_words_into_a_class(line):
    for text, classes in Terminal().pieces(line):
        assert "\x1b" not in text
        assert set(classes) <= set("abcdefghijklmnopqrstuvwxyz- ")
