"""The benchmark still drives the product, and judges rightly. No test here asserts a timing."""

import json
import math
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from benchmarks import chart, report
from benchmarks.__main__ import main
from benchmarks.ours import far_timers
from benchmarks.ours.schema import install
from benchmarks.rounds import Result, measure
from benchmarks.row import Row, Target
from benchmarks.rows import ROWS
from benchmarks.turn import verify


def test_a_row_runs_on_a_real_fleet_and_is_reported(servers):
    result = measure(ROWS["size"], servers, scale=0.001, rounds=1)
    conditions = report.conditions(servers, 0.001, 1)

    assert result.fault is None
    assert "rate, to small" in report.as_text(conditions, [result])
    [row] = json.loads(report.as_json(conditions, [result]))["rows"]
    assert len(row["targets"]) == len(ROWS["size"].targets)
    assert "events trail by s" in row["medians"]["large"]


def test_only_the_side_with_far_timers_has_them_and_each_turn_has_them_all(servers):
    def empty(turn):
        install(turn.database_url)
        return {"far timers": len(turn.sql("delete from taskcore.timers returning key"))}

    row = Row("row", "", dict.fromkeys("ab", empty), [], templates={"b": far_timers.template})

    result = measure(row, servers, scale=0.00001, rounds=2)

    assert result.rounds == {"a": [{"far timers": 0}] * 2, "b": [{"far timers": 100}] * 2}


def test_a_peer_that_no_target_needs_takes_one_turn_and_only_when_asked_for(servers):
    def side(turn):
        return {"rate /s": 1}

    row = Row("row", "", {"a": side}, [], context={"Asked": side, "Other": side})

    result = measure(row, servers, scale=1, rounds=2, peers=["asked"])

    assert {name: len(turns) for name, turns in result.rounds.items()} == {"a": 2, "Asked": 1}


def test_a_slow_side_takes_one_turn_and_is_still_judged(servers):
    sides = dict.fromkeys("ab", lambda turn: {"rate /s": 1})
    target = Target("ratio", ("a", "rate /s"), ">=", 2, over=("b", "rate /s"))

    result = measure(Row("row", "", sides, [target], once={"b"}), servers, scale=1, rounds=2)

    assert {name: len(turns) for name, turns in result.rounds.items()} == {"a": 2, "b": 1}
    assert not result.holds


def test_targets_are_judged_on_the_medians_of_sides_that_take_turns(servers):
    rates = iter([90, 10, 30, 1, 20, 12])
    sides = dict.fromkeys("ab", lambda turn: {"rate /s": next(rates)})
    a, b = ("a", "rate /s"), ("b", "rate /s")
    targets = [
        Target("met", a, ">=", 3, over=b),
        Target("missed", a, ">", 3, over=b),
        Target("difference", a, "<=", 20, minus=b),
        Target("alone", a, "<=", 29),
    ]

    result = measure(Row("row", "", sides, targets), servers, scale=1, rounds=3)

    judged = [(verdict.value, verdict.holds) for verdict in result.verdicts]
    assert judged == [(3, True), (3, False), (20, True), (30, False)]
    assert not result.holds


def test_a_row_whose_work_went_wrong_is_broken_and_has_no_figure(servers):
    row = Row("row", "", {"a": lambda turn: verify("Items", 9, 10)}, [])

    result = measure(row, servers, scale=1, rounds=1)

    assert (result.holds, result.medians) == (False, {})
    assert result.fault == "a: Items: expected 10, found 9."
    assert "BROKEN" in report.as_text({}, [result])


def test_the_chart_draws_a_shorter_time_as_so_many_times_as_fast():
    [target] = ROWS["latency"].targets
    medians = {"Taskcore": {"median ms": 4}, "PgQueuer": {"median ms": 2}}
    result = Result(ROWS["latency"], {}, medians, [target.judge(medians)])

    drawn = ElementTree.fromstring(chart.draw(json.loads(report.as_json({}, [result]))))

    assert [each.text for each in drawn if each.text][-2:] == [
        "submit to start · PgQueuer",
        "0.50x",
    ]
    assert chart.LABELS.keys() <= {(row.name, x.what) for row in ROWS.values() for x in row.targets}


@pytest.mark.parametrize(("figure", "ratio", "holds"), [(0, 1, True), (2, math.inf, False)])
def test_a_ratio_to_zero_is_judged(figure, ratio, holds):
    target = Target("ratio", ("a", "CPU %"), "<=", 1.5, over=("b", "CPU %"))

    verdict = target.judge({"a": {"CPU %": figure}, "b": {"CPU %": 0}})

    assert (verdict.value, verdict.holds) == (ratio, holds)


def test_a_row_with_only_some_sides_keeps_the_targets_that_they_can_answer():
    row = ROWS["noop"].only(["default", "PgQueuer", "Celery"])

    assert [*row.sides, *row.context] == ["default", "PgQueuer", "Celery"]
    assert [target.what for target in row.targets] == ["default, to PgQueuer"]


def test_an_unknown_side_is_refused_with_the_known_ones():
    refused = CliRunner().invoke(main, ["runs", "--sides", "default,fast"])

    assert refused.exit_code == 2
    assert "No side starts with 'fast'. These rows have 'default', 'tuned'" in refused.output


def test_an_unknown_row_is_refused_with_the_known_ones():
    refused = CliRunner().invoke(main, ["nop"])

    assert refused.exit_code == 2
    assert "'noop'" in refused.output


def test_an_unknown_peer_is_refused_with_the_known_ones():
    refused = CliRunner().invoke(main, ["--peers", "pgqueuer,cron"])

    assert refused.exit_code == 2
    assert "'pgqueuer'" in refused.output
