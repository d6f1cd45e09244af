"""The graph's step in the round that records an ending, and when a master takes it instead."""

import json

import pytest

from taskcore import App
from taskcore.model.triggers import EDGES_IN_ROUND
from tests.harness.waiting import until

app = App("hops")
app.task(lambda ctx: 1, name="first")
app.task(lambda ctx: ctx.upstream["first"] + 1, name="second", after="first")
app.task(lambda ctx: ctx.upstream["second"] + 1, name="third", after="second")


@pytest.fixture
def heard(graph):
    """What was sent on the channels since the last call: "graph", or the name of a task."""
    with graph.fleet.connect(autocommit=True) as conn:
        conn.execute("listen taskcore; listen taskcore_graph; listen last")

        def take():
            graph.fleet.sql("notify last")
            found = []
            for each in conn.notifies():
                if each.channel == "last":
                    break
                found.append(json.loads(each.payload)["task"] if each.payload else "graph")
            return found

        yield take


def started(graph, heard, task, **options):
    graph.client.submit(task, **options)
    [claim] = graph.claim(task)
    heard()
    return claim


def test_one_round_ends_a_run_and_claims_the_next_and_wakes_nobody(graph, heard):
    graph.define(a={}, b={"after": "a"})
    [claim] = graph.worker.runs("b", 1, [started(graph, heard, "a")])
    assert graph.client.get(claim["id"]).task == "b"
    assert heard() == []


def test_a_released_run_that_the_round_did_not_claim_is_announced(graph, heard):
    graph.define(a={}, b={"after": "a"}, c={"after": "a"})
    graph.worker.runs("b", 1, [started(graph, heard, "a")])
    assert (graph.states("c"), heard()) == (["queued"], ["c"])


def test_a_run_that_the_round_rules_out_is_followed_by_a_master(graph, heard):
    graph.define(a={}, b={"after": {"task": "a", "when": "failed"}}, c={"after": "b"})
    graph.end(started(graph, heard, "a"))
    assert (graph.states("b"), graph.states("c"), heard()) == (["skipped"], [], ["graph"])
    graph.settle()
    assert graph.states("c") == ["skipped"]


@pytest.mark.parametrize(("edges", "per"), [(EDGES_IN_ROUND + 1, None), (1, "day")])
def test_many_edges_or_a_period_are_left_to_a_master(graph, heard, edges, per):
    graph.define(a={}, **{f"b{n}": {"after": "a", "per": per} for n in range(edges)})
    graph.end(started(graph, heard, "a"))
    assert (graph.states("b0"), heard()) == ([], ["graph"])
    graph.settle()
    assert graph.states("b0") == ["queued"]
    assert len(heard()) == edges


def test_a_round_does_not_wait_for_a_downstream_run_that_is_locked(graph, heard):
    graph.define(a={}, b={}, join={"after": ["a", "b"], "per": "key"})
    graph.run("a", key="k")
    claim = started(graph, heard, "b", key="k")
    with graph.fleet.connect() as holder:
        holder.execute("select from taskcore.runs where task = 'join' for update")
        graph.end(claim)
    assert (graph.states("b"), graph.states("join")) == (["succeeded"], ["waiting"])
    assert heard() == ["graph"]
    graph.settle()
    assert graph.states("join") == ["queued"]


def test_a_round_sees_the_endings_that_a_master_has_yet_to_see_before_its_own(graph):
    graph.define(a={}, b={}, either={"after": ["a", "b"], "per": "key", "join": "any"})
    for task in "ab":
        graph.client.submit(task, key="k")
    graph.end_for_master(*graph.claim("a"), result=1)
    assert graph.states("either") == []
    graph.end(*graph.claim("b"), result=2)
    assert graph.fleet.sql("select upstream from taskcore.runs where task = 'either'") == [
        ({"a": 1},)
    ]


def test_a_worker_takes_a_hop_in_one_commit_unless_the_task_has_moved_to_another_queue(own):
    own.sql("""
        update taskcore.tasks set queue = 'other' where name = 'third';
        create table public.moves (task text, state text, commit xid8);
        create function public.note_move() returns trigger language plpgsql security definer as $$
        begin
            insert into public.moves values (new.task, new.state, pg_current_xact_id());
            return null;
        end $$;
        create trigger note_move after update of state on taskcore.runs
        for each row execute function public.note_move()""")
    own.runner("--queue=default").ready()
    own.client.submit("first")
    until(lambda: own.client.runs(task="third"))
    commits = "select array_agg(task || ' ' || state) from public.moves group by commit"
    assert [set(moves) for (moves,) in own.sql(f"{commits} order by commit")] == [
        {"first running"},
        {"first succeeded", "second queued", "second running"},
        {"second succeeded", "third queued"},
    ]
