"""Random graphs, orders, failures, retries and reruns, against a plain reference."""

import itertools
import random
from collections import Counter
from datetime import UTC, datetime

import pytest

CYCLES = 3


def random_graph(chance, per):
    """Each task's upstream tasks. Without `per`, joins need a single root."""
    upstream = {f"t{n}": [] for n in range(1 if per is None else chance.randint(1, 3))}
    while len(upstream) < 8:
        inputs = chance.sample(sorted(upstream), min(len(upstream), chance.randint(1, 3)))
        upstream[f"t{len(upstream)}"] = inputs
    return upstream


def descendants(upstream, task):
    below = {name for name, inputs in upstream.items() if task in inputs}
    return below.union(*(descendants(upstream, name) for name in below))


@pytest.mark.parametrize("per", [None, "key", "day"])
@pytest.mark.parametrize("seed", range(4))
def test_each_downstream_task_runs_once_a_cycle_on_that_cycles_inputs(graph, seed, per):
    chance = random.Random(f"{seed} {per}")
    upstream = random_graph(chance, per)
    graph.define(
        **{
            name: {"after": inputs, "per": per} if inputs else {}
            for name, inputs in upstream.items()
        }
    )
    client, tokens = graph.client, itertools.count(1)
    # The reference: the result that stands for each task and cycle, and the run that gave it.
    standing, successes, expected = {}, Counter(), Counter()
    expected.update(itertools.product(upstream, range(1, CYCLES + 1)))
    unsubmitted = [slot for slot in expected if not upstream[slot[0]]]
    running, failed, reruns = {}, [], 4

    def submit():
        task, day = unsubmitted.pop(chance.randrange(len(unsubmitted)))
        client.submit(task, key=day, time=datetime(2020, 1, day, chance.randrange(24), tzinfo=UTC))

    def claim():
        for task in chance.sample(sorted(upstream), len(upstream)):
            for claimed in graph.claim(task, 1):
                [(time, inputs)] = graph.fleet.sql(
                    "select time, upstream from taskcore.runs where id = %s", claimed["id"]
                )
                day = time.astimezone(UTC).day
                assert (inputs or {}) == {name: standing[name, day][0] for name in upstream[task]}
                assert (task, day) not in standing and (task, day) not in running
                running[task, day] = claimed
                return True
        return False

    def end():
        slot = chance.choice(sorted(running))
        claimed = running.pop(slot)
        record = chance.choice([graph.end, graph.end_for_master])
        if chance.random() < 0.25:
            record(claimed, "failed")
            failed.append((slot, claimed["id"]))
        else:
            standing[slot] = (next(tokens), claimed["id"])
            successes[slot] += 1
            record(claimed, result=standing[slot][0])

    def retry():
        client.retry(failed.pop(chance.randrange(len(failed)))[1])

    def rerun():
        nonlocal reruns
        task, day = chance.choice(sorted(standing))
        slots = {(name, day) for name in {task} | descendants(upstream, task)}
        if not slots & (running.keys() | {slot for slot, _ in failed}):
            reruns -= 1
            client.rerun(standing[task, day][1], downstream=True)
            expected.update(slot for slot in slots if standing.pop(slot, None))

    while True:
        moves = [submit] * bool(unsubmitted) + [end] * 2 * bool(running) + [retry] * bool(failed)
        if not moves:
            graph.settle()
            if not claim():
                break
            continue
        rare = [rerun] * bool(reruns and standing and chance.random() < 0.3)
        chance.choice([*moves, *rare, claim, claim, graph.settle])()

    assert successes == expected
    assert all(run.ended for run in client.runs(limit=1_000))
