"""Dependencies, stepped by hand."""

from datetime import UTC, datetime, timedelta

import pytest

from taskcore import InvalidInput, TaskcoreError, WrongState

HOURLY = {"cron": "5 * * * *", "timezone": "UTC"}
DAILY = {"after": ["extract"], "per": "day", "timezone": "UTC"}
DIAMOND = {"a": {}, "b": {"after": "a"}, "c": {"after": "a"}, "d": {"after": ["b", "c"]}}


def at(day, hour=0, minute=0):
    return datetime(2020, 3, day, hour, minute, tzinfo=UTC)


def upstream_of(graph, run):
    return graph.fleet.sql("select upstream from taskcore.runs where id = %s", run.id)[0][0]


def test_flows_that_overlap_never_mix(graph):
    graph.define(**DIAMOND)
    graph.client.submit_many("a", [{}, {}], keys=["one", "two"], tenant="acme")
    graph.work("a")
    (b1, b2), (c1, c2) = graph.claim("b"), graph.claim("c")
    for claim, result in ((b1, "b1"), (c2, "c2")):
        graph.end(claim, result=result)
    graph.settle()
    assert graph.states("d") == ["waiting", "waiting"]
    assert graph.client.why(graph.runs("d")[0]) == [f"It waits for c: run {c1['id']} is running."]
    for claim, result in ((b2, "b2"), (c1, "c1")):
        graph.end(claim, result=result)
    graph.settle()
    graph.work("d")
    assert [(r.key, r.tenant, upstream_of(graph, r)) for r in graph.runs("d")] == [
        ("one", "acme", {"b": "b1", "c": "c1"}),
        ("two", "acme", {"b": "b2", "c": "c2"}),
    ]


@pytest.mark.parametrize("remedy", ["retry", "mark"])
def test_a_failure_blocks_visibly_until_it_is_retried_or_marked(graph, remedy):
    graph.define(a={}, b={"after": "a"})
    failed = graph.run("a", "failed")
    [blocked] = graph.runs("b")
    assert graph.client.why(blocked)[0].startswith(f"It is blocked by a: run {failed.id} failed")
    assert graph.client.blocked_by(failed) == [blocked.id]
    assert graph.client.mark(failed, "succeeded", dry_run=True).state == "failed"
    _ = failed.retry() if remedy == "retry" else graph.client.mark(failed, "succeeded")
    graph.work("a")
    assert graph.states("b") == ["queued"]


@pytest.mark.parametrize(
    ("outcome", "states"),
    [
        (None, ["queued", "skipped", "skipped", "queued"]),
        ("failed", ["waiting", "queued", None, "queued"]),
        ("skipped", ["skipped", "skipped", "skipped", "queued"]),
    ],
)
def test_when_chooses_the_branch_and_what_a_success_rules_out_is_skipped_all_the_way(
    graph, outcome, states
):
    graph.define(
        a={},
        ok={"after": "a"},
        mend={"after": {"task": "a", "when": "failed"}},
        tell={"after": "mend"},
        tidy={"after": {"task": "a", "when": "ended"}},
    )
    graph.run("a", outcome)
    assert [(graph.states(t) or [None])[0] for t in ("ok", "mend", "tell", "tidy")] == states


def test_join_any_fires_once_on_the_first(graph):
    graph.define(**DIAMOND | {"d": {"after": ["b", "c"], "join": "any"}})
    graph.run("a")
    graph.work("c")
    assert len(graph.work("d")) == 1
    graph.work("b")
    assert graph.states("d") == ["succeeded"]


def test_a_branch_that_skips_itself_blocks_nothing_while_the_other_is_at_work(graph):
    graph.define(**DIAMOND | {"d": {"after": ["b", "c"], "join": "any"}})
    graph.run("a")
    [skipped], [rejoin] = graph.work("b", "skipped"), graph.runs("d")
    assert [reason.code for reason in graph.client.why(rejoin)] == ["waits_for"]
    assert graph.client.blocked_by(skipped) == []
    [(incidents,)] = graph.fleet.sql("select taskcore.needs_attention(null, 100)")
    assert "blocked" not in [each["kind"] for each in incidents]
    graph.work("c", "skipped")
    assert graph.states("d") == ["skipped"]


def test_one_skipped_tick_rules_out_a_period_unless_any_will_do(graph):
    graph.define(extract=HOURLY, all=DAILY, any=DAILY | {"join": "any"})
    graph.run("extract", "skipped", time=at(1, 0, 5))
    assert [graph.states(task) for task in ("all", "any")] == [["skipped"], ["waiting"]]
    graph.run("extract", time=at(1, 1, 5))
    assert graph.states("any") == ["queued"]


def test_a_join_by_key_keeps_keys_and_tenants_apart_and_says_when_a_key_is_reused(graph):
    graph.define(paid={}, packed={}, ship={"after": ["paid", "packed"], "per": "key"})
    graph.run("paid", key=42)
    graph.run("packed", key=43)
    graph.run("packed", key=42, tenant="other")
    assert graph.states("ship") == ["waiting"] * 3
    graph.run("packed", key=42)
    assert [(run.key, run.tenant) for run in graph.work("ship")] == [("42", None)]
    graph.run("paid", key=42)
    graph.run("paid")
    reused, keyless = graph.runs("ship")[3:]
    assert (reused.state, keyless.state) == ("skipped", "skipped")
    assert "already had" in reused.error and "has no key" in keyless.error


def test_a_required_parameter_comes_from_upstream(graph):
    graph.define(a={}, b={"after": "a"})
    graph.fleet.sql("update taskcore.tasks set required_params = '{order}' where name = 'b'")
    graph.run("a", params={"order": 7, "other": 1})
    graph.run("a")
    assert [(run.state, run.params) for run in graph.runs("b")] == [
        ("queued", {"order": 7}),
        ("skipped", {}),
    ]


def test_runs_pair_by_logical_time_however_late_they_end(graph):
    graph.define(a={"cron": "0 */2 * * *"}, b={"after": "a", "per": "hour"})
    for hour in (2, 4):
        graph.client.submit("a", time=at(1, hour))
    two, four = graph.claim("a")
    graph.end(four, "failed")
    graph.end(two)
    graph.settle()
    assert {run.time.hour: run.state for run in graph.runs("b")} == {2: "queued", 4: "waiting"}


@pytest.mark.parametrize(
    ("day", "hours"), [("2020-03-28", 24), ("2020-03-29", 23), ("2020-10-25", 25)]
)
def test_a_backfilled_day_from_before_the_task_existed_waits_for_all_its_hours(graph, day, hours):
    berlin = {"timezone": "Europe/Berlin"}
    graph.define(extract=HOURLY | berlin, load=DAILY | berlin)
    assert len(graph.client.backfill("extract", day, day).runs) == hours
    for _ in range(hours):
        assert graph.states("load") in ([], ["waiting"])
        [claim] = graph.claim("extract")
        graph.end(claim)
        graph.settle()
    assert graph.states("load") == ["queued"]


def test_the_day_a_task_was_applied_needs_only_its_later_ticks_and_a_later_gap_blocks(graph):
    graph.define(extract=HOURLY, load=DAILY)
    graph.applied_at(at(1, 21, 30))
    for time in [at(1, 22, 5), at(1, 23, 5), *(at(2, hour, 5) for hour in range(24) if hour != 7)]:
        graph.run("extract", time=time)
    assert graph.states("load") == ["queued", "waiting"]
    [reason] = graph.client.why(graph.runs("load")[1])
    assert "extract for 2020-03-02 07:00 UTC" in reason and "backfill" in reason
    graph.client.rerun("extract", time=at(2, 7, 5))
    graph.work("extract")
    assert graph.states("load") == ["queued", "queued"]


def test_a_month_needs_every_day_of_a_derived_task_and_keeps_them_when_their_runs_are_gone(graph):
    graph.define(
        extract={"cron": "0 1 * * *"}, load=DAILY, report={"after": "load", "per": "month"}
    )
    for day in range(1, 32):
        assert graph.states("report") in ([], ["waiting"])
        graph.run("extract", time=at(day, 1))
        graph.work("load", result=day)
        graph.fleet.sql("delete from taskcore.runs where task <> 'report' and time < %s", at(day))
    [report] = graph.runs("report")
    assert (report.state, report.time, upstream_of(graph, report)) == (
        "queued",
        at(1),
        {"load": 31},
    )


def test_a_coarser_upstream_serves_every_period_in_it_and_every_tenant(graph):
    graph.define(
        rates={"cron": "0 0 1 * *"}, sales={}, bill={"after": ["rates", "sales"], "per": "day"}
    )
    graph.run("sales", time=at(5), tenant="a")
    assert graph.states("bill") == ["waiting"]
    graph.run("rates", time=at(1))
    graph.run("sales", time=at(6), tenant="b")
    graph.run("sales", time=at(1) + timedelta(days=31), tenant="b")
    assert graph.states("bill") == ["queued", "queued", "waiting"]


def test_previous_keeps_a_tasks_own_cycles_in_order_and_skips_days_with_no_tick(graph):
    graph.define(
        extract={"cron": "0 1 * * mon-fri", "overlap": "allow", "timezone": "UTC"},
        load=DAILY | {"after": ["extract", {"task": "load", "previous": True}]},
    )
    graph.client.backfill("extract", "2020-03-05", "2020-03-10")
    for claim in reversed(graph.claim("extract")):
        graph.end(claim)
        graph.settle()
    assert [graph.work("load")[0].time.day for _ in range(4)] == [5, 6, 9, 10]


def test_apply_judges_waiting_runs_again(graph):
    graph.define(**DIAMOND)
    graph.run("a")
    graph.work("b")
    graph.define(**DIAMOND | {"d": {"after": "b"}})
    graph.settle()
    assert graph.states("d") == ["queued"]


@pytest.mark.parametrize(("halt", "go_on"), [("pause", "resume"), ("stop", "retry")])
def test_a_waiting_run_that_is_halted_and_restarted_still_waits(graph, halt, go_on):
    graph.define(**DIAMOND)
    graph.run("a")
    graph.work("b")
    [run] = graph.runs("d")
    getattr(run, halt)()
    assert getattr(run, go_on)().state == "waiting"
    graph.settle()
    assert graph.claim("d") == []
    getattr(run, halt)()
    graph.work("c")
    getattr(run, go_on)()
    graph.settle()
    assert graph.states("d") == ["queued"]


def test_rerun_downstream_sends_all_descendants_back_so_that_no_join_uses_a_stale_success(graph):
    graph.define(**DIAMOND)
    first = graph.run("a")
    for task in "bcd":
        graph.work(task, result="old")
    planned = graph.client.rerun(first, downstream=True, dry_run=True).runs
    assert [(run.id, run.task) for run in planned] == [(None, task) for task in "abcd"]
    assert len(graph.runs("d")) == 1
    graph.client.rerun(first, downstream=True)
    graph.work("a")
    graph.work("b", result="new")
    assert graph.states("d") == ["succeeded", "waiting"]
    graph.work("c", result="new")
    [again] = graph.work("d")
    assert (again.generation, upstream_of(graph, again)) == (2, {"b": "new", "c": "new"})
    with pytest.raises(WrongState, match="not the latest"):
        graph.client.rerun(first)


def test_rerun_downstream_is_refused_whole_while_a_descendant_is_at_work(graph):
    graph.define(**DIAMOND)
    first = graph.run("a")
    graph.claim("c")
    with pytest.raises(WrongState, match="of c is at work"):
        graph.client.rerun(first, downstream=True)
    assert (graph.states("a"), graph.states("b")) == (["succeeded"], ["queued"])


def test_backfill_downstream_reaches_tasks_that_have_their_own_cron(graph):
    nightly = DAILY | {"cron": "0 2 * * *", "offset": "-1d"}
    graph.define(extract=HOURLY, load=nightly)
    for generation in (1, 2):
        graph.client.backfill("extract", "2020-03-01", "2020-03-02", downstream=True)
        graph.settle()
        assert graph.claim("load") == []
        assert len(graph.work("extract")) == 48
        assert [(r.time, r.generation) for r in graph.work("load")] == [
            (at(1, 2), generation),
            (at(2, 2), generation),
        ]


def test_a_redo_that_would_reach_a_batch_needs_to_be_told_so(graph):
    graph.define(extract=HOURLY, load=DAILY, plain={})
    graph.fleet.sql(
        "update taskcore.tasks set kind = 'batch', has_loader = true where name = 'load'"
    )
    words = ("backfill", "extract", "--from", "2020-03-01", "--to", "2020-03-01T01:05")
    refused = graph.fleet.cli(*words)
    assert refused.returncode == 1 and "reach the batch load" in refused.stderr
    assert "reach the batch load" in graph.fleet.cli(*words, "--dry-run").stderr
    assert graph.runs("extract") == []
    assert graph.fleet.cli(*words, "--again").stdout.count("extract") == 2
    with pytest.raises(InvalidInput, match="neither a schedule nor a period"):
        graph.client.backfill("plain", at(1), at(2))


def test_an_ending_costs_the_same_in_a_large_graph_and_in_a_large_join(graph):
    leaves = {f"leaf{n}": {"after": "root"} for n in range(400)}
    graph.define(root={}, **leaves, join={"after": list(leaves)})
    graph.run("root")
    graph.work("leaf0")
    graph.end_for_master(*graph.claim("leaf1"))
    assert (
        0
        < graph.worker.rows_read(lambda: graph.worker.value("select taskcore.advance_graph(9)"))
        < 60
    )


def test_graph_draws_a_tree_or_mermaid(graph):
    graph.define(**DIAMOND | {"a": HOURLY, "c": {"after": {"task": "a", "when": "failed"}}})
    lines = graph.fleet.cli("graph").stdout.splitlines()
    assert lines[0].startswith("a  (5 * * * *")
    assert lines[1:] == ["├─ b", "│  └─ d", "└─ c  (when failed)", "   └─ d  (see above)"]
    assert graph.fleet.cli("graph", "b").stdout.splitlines()[1:] == ["└─ b", "   └─ d"]
    assert "  t0 -->|when failed| t2\n" in graph.fleet.cli("graph", "--mermaid").stdout


@pytest.mark.parametrize("per", [None, "key", "day"])
def test_a_rerun_and_a_later_rerun_downstream_use_the_latest_upstream_run(graph, per):
    graph.define(a={}, b={"after": "a", "per": per})
    first = graph.run("a", result=1, key="k")
    [child] = graph.work("b")
    graph.client.rerun(first)
    graph.work("a", result=2)
    graph.client.rerun(child)
    graph.settle()
    assert [upstream_of(graph, run) for run in graph.work("b")] == [{"a": 2}]
    for result, downstream in ((3, False), (4, True)):
        graph.client.rerun(graph.runs("a")[-1], downstream=downstream)
        graph.settle()
        assert graph.claim("b") == []
        graph.work("a", result=result)
    assert [upstream_of(graph, run) for run in graph.work("b")] == [{"a": 4}]


def test_a_rerun_does_not_pass_a_failed_upstream_run(graph):
    graph.define(a={}, b={"after": "a"})
    graph.run("a", "failed")
    graph.client.rerun(graph.runs("b")[0].stop())
    graph.settle()
    assert graph.states("b") == ["stopped", "waiting"]


def test_a_first_day_with_none_of_an_upstream_tasks_ticks_is_skipped(graph):
    graph.define(
        early={"cron": "0 1 * * *"}, other={}, load={"after": ["early", "other"], "per": "day"}
    )
    graph.applied_at(at(1, 1, 30))
    graph.run("other", time=at(1, 2))
    assert [(run.state, run.error) for run in graph.runs("load")] == [
        ("skipped", "early has no run in this period.")
    ]


def test_a_run_that_is_being_retried_has_not_ended(graph):
    graph.define(a={}, b={}, tidy={"after": [{"task": "a", "when": "ended"}, "b"], "per": "key"})
    graph.run("a", "failed", key=1).retry()
    graph.run("b", key=1)
    assert graph.states("tidy") == ["waiting"]
    graph.work("a")
    assert graph.states("tidy") == ["queued"]


def test_a_new_edge_counts_the_run_that_has_already_ended(graph):
    roots = {"a": {}, "b": {}, "c": {}}
    graph.define(**roots, join={"after": ["a", "b"], "per": "key"})
    for task in "ac":
        graph.run(task, key=1)
    graph.define(**roots, join={"after": ["a", "b", "c"], "per": "key"})
    graph.run("b", key=1)
    assert graph.states("join") == ["queued"]


def test_a_tick_opens_no_run_of_its_own_in_a_join_of_tenants(graph):
    graph.define(
        rates={"cron": "0 0 * * *"}, sales={}, bill={"after": ["rates", "sales"], "per": "day"}
    )
    graph.run("sales", time=at(1, 5), tenant="acme")
    graph.run("rates", time=at(1))
    assert [(run.tenant, run.state) for run in graph.runs("bill")] == [("acme", "queued")]


def test_the_first_tenant_takes_over_the_run_that_a_tick_opened_before_any_was_known(graph):
    graph.define(
        rates={"cron": "0 0 * * *"}, sales={}, bill={"after": ["rates", "sales"], "per": "day"}
    )
    graph.run("rates", time=at(1))
    assert graph.states("bill") == ["waiting"]
    for tenant in ("acme", "zenith"):
        graph.run("sales", time=at(1, 5), tenant=tenant)
    queued = [("acme", "queued"), ("zenith", "queued")]
    assert [(run.tenant, run.state) for run in graph.runs("bill")] == queued
    graph.run("sales", time=at(1, 6))
    assert [(run.tenant, run.state) for run in graph.runs("bill")] == [*queued, (None, "queued")]


def test_an_edit_rewrites_no_past_period_and_a_waiting_run_keeps_its_zone(graph):
    graph.define(extract={"cron": "0 0,12 * * *"}, load=DAILY)
    graph.run("extract", time=at(1))
    graph.define(extract=HOURLY, load=DAILY)
    with pytest.raises(TaskcoreError, match="cannot change its `timezone`"):
        graph.define(load=DAILY | {"timezone": "Asia/Tokyo"}, extract=HOURLY)
    graph.run("extract", time=at(1, 12))
    assert graph.states("load") == ["queued"]


def test_a_manual_run_of_a_job_for_yesterday_is_for_yesterday(graph):
    graph.define(a={"cron": "0 23 * * *", "offset": "-1d2h"})
    run = graph.client.submit("a")
    assert run.created_at - run.time == run.created_at - run.refresh().time == timedelta(hours=26)


def test_very_many_ticks_are_refused_for_one_period_but_may_feed_it_through_shorter_ones(graph):
    with pytest.raises(AssertionError, match="over 50,000 runs of b"):
        graph.define(a={"every": "1s"}, b={"after": "a"}, c={"after": "b", "per": "month"})
    graph.define(
        a={"every": "1s"}, b={"after": "a", "per": "hour"}, c={"after": "b", "per": "month"}
    )
    graph.run("b", time=at(1))
    assert graph.client.why(graph.runs("c")[0])[-1] == f"And {31 * 24 - 21} more."
