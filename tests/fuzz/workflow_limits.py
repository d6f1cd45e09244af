"""The stated limits of workflows, at their real size. scripts/fuzz runs these, and CI does not."""

import itertools

import pytest

from taskcore import App, WrongState
from tests.fuzz.limits import KB, MB, text_as_json

pytestmark = pytest.mark.timeout(1200)
app = App()


@app.task
def make(ctx, size: int = 2, padding: str = ""):
    return text_as_json(size)


@app.workflow
def steps(ctx, count: int):
    """Its last step suspends it, so that all the others are replayed."""
    total = sum(ctx.checkpoint("one", lambda: 1) for _ in range(count - 1))
    ctx.sleep("2s")
    return total + 1


@app.task
def result_of_a_step(ctx, count: int):
    return len(ctx.checkpoint("make", lambda: text_as_json(count))) + 2


@app.task
def arguments_of_a_step(ctx, count: int):
    return ctx.checkpoint("measure", len, "x" * (count * KB - 100)) // KB + 1


@app.workflow
def megabytes_of_steps(ctx, count: int):
    made = [ctx.checkpoint("make", lambda: text_as_json(MB - KB)) for _ in range(count)]
    ctx.sleep("2s")
    return made.count(text_as_json(MB - KB))


@app.workflow
def children(ctx, count: int):
    ended = ctx.wait(ctx.submit_many(make, ({} for _ in range(count))))
    return sum(child.state == "succeeded" for child in ended)


@app.task
def megabytes_for_children(ctx, count: int):
    return len(ctx.submit_many(make, itertools.repeat({"padding": "x" * (MB - KB)}, count)))


@app.workflow
def megabytes_from_children(ctx, count: int):
    ended = ctx.wait(ctx.submit_many(make, [{"size": MB - KB}] * count))
    return sum(child.result == text_as_json(MB - KB) for child in ended)


@app.workflow
def signalled(ctx, count: int):
    ctx.receive("start")
    return [ctx.receive("number") for _ in range(count)]


@pytest.mark.parametrize(
    ("task", "most", "far", "words"),
    [
        ("steps", 10_000, 10**18, "10,000 checkpoints and waits"),
        ("result_of_a_step", MB, 100 * MB, "larger than 1,024 KB"),
        ("arguments_of_a_step", 1024, 100_000, "larger than 1,024 KB"),
        ("megabytes_of_steps", 32, 10**18, "32 MB"),
        ("children", 100_000, 10**18, "100,000 children"),
        ("megabytes_for_children", 32, 90_000, "32 MB"),
        ("megabytes_from_children", 32, 200, "32 MB"),
    ],
)
def test_a_run_works_at_the_limit_and_fails_past_it(capped, task, most, far, words):
    at, *past = (
        capped.client.submit(task, {"count": count}).wait(300) for count in (most, most + 1, far)
    )

    assert (at.state, at.error, at.result, at.attempt <= 2) == ("succeeded", None, most, True)
    for run in past:
        assert run.state == "failed" and words in run.error


def test_a_run_keeps_as_many_signals_as_the_limit_and_receives_them_in_order(capped):
    run = capped.client.submit("signalled", {"count": 999})
    capped.client.pause(run)
    for number in range(999):
        capped.client.signal(run, "number", number)
    capped.client.signal(run, "start")

    with pytest.raises(WrongState, match="1,000 signals"):
        capped.client.signal(run, "number", 999)
    capped.client.resume(run)
    assert run.wait(300).result == list(range(999))
