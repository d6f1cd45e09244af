"""`expires` holds for runs that wait: in a line, or for upstream runs."""

from datetime import UTC, datetime, timedelta

import pytest

from taskcore.execution.outcome import NOT_BEGUN

EXPIRED = "Expired: it had not started 60s after it was due."


def sweep_after(graph, span):
    graph.fleet.sql("update taskcore.runs set due_at = due_at - %s::interval", span)
    graph.worker.value("select taskcore.sweep_runs()")


def test_a_run_that_waits_its_turn_expires_while_the_one_before_still_runs(graph):
    graph.define(cut={"serial": "grid"}, restore={"serial": "grid", "expires": "1m"})
    graph.client.submit("cut", key="k")
    assert graph.claim("cut")
    restore = graph.client.submit("restore", key="k")
    assert graph.claim("restore") == []
    sweep_after(graph, "30s")
    assert restore.refresh().state == "waiting"
    sweep_after(graph, "31s")
    assert (restore.refresh().state, restore.error) == ("skipped", EXPIRED)
    assert graph.fleet.sql("select kind, run_id from taskcore.alerts") == [("expired", restore.id)]


@pytest.mark.parametrize(
    ("endings", "state"),
    [
        (["lost answer"], "skipped"),
        (["not_begun", "lost answer", "not_begun"], "skipped"),
        (["interrupted"], "queued"),
        (["interrupted", "not_begun"], "queued"),
    ],
)
def test_a_run_that_was_claimed_expires_only_if_its_handler_never_began(graph, endings, state):
    graph.define(cut={"expires": "1m"})
    run, worker = graph.client.submit("cut"), graph.worker
    for ending in endings:
        [claim] = graph.claim("cut")
        if ending == "lost answer":
            worker.epoch += 1
            sql = "select taskcore.reconnect_worker(%s, %s, '{}', '{}')"
            worker.value(sql, worker.id, worker.epoch)
        else:
            detail = ending if ending == NOT_BEGUN else None
            worker.runs("", 0, [claim | {"outcome": "returned", "result": detail}])
    sweep_after(graph, "61s")
    assert run.refresh().state == state


def test_a_join_that_lacks_an_upstream_run_expires_and_a_late_one_does_not_start_it(graph):
    graph.define(a={}, b={}, both={"after": ["a", "b"], "per": "key", "expires": "1m"})
    graph.run("a", key="k")
    sweep_after(graph, "61s")
    [both] = graph.runs("both")
    assert (both.state, both.error) == ("skipped", EXPIRED)
    graph.run("b", key="k")
    assert graph.claim("both") == []
    both.retry()
    graph.settle()
    assert [each["id"] for each in graph.claim("both")] == [both.id]


def test_a_join_by_period_is_not_due_before_its_period_is_over(graph):
    graph.define(a={}, b={}, both={"after": ["a", "b"], "per": "day", "expires": "1m"})
    now = datetime.now(UTC)
    for time in (now, now - timedelta(days=2)):
        graph.run("a", time=time)
    sweep_after(graph, "61s")
    assert graph.states("both") == ["waiting", "skipped"]
