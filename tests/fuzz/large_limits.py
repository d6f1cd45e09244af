"""The stated limits that take long, or need servers. scripts/fuzz runs these, and CI does not."""

import json
from datetime import UTC, datetime, timedelta
from itertools import repeat

import psycopg
import pytest

from taskcore import App, Client, Item, Publisher
from tests.fuzz.caps import assert_holds
from tests.fuzz.limits import KB, LIMITS, MB, Limit, nested, text_as_json
from tests.harness.site import Site
from tests.harness.waiting import until

pytestmark = pytest.mark.timeout(1200)
app = App()


@app.task(message="echo")
def echo(ctx, x=None):
    return x


@app.task
def make(ctx, size: int):
    return text_as_json(size)


@app.batch
def echo_items(ctx, item):
    return item.data


@app.task(cron="* * * * *", queue="nobody")
def each_minute(ctx, x=None): ...


@pytest.mark.parametrize(
    "limit", [each for each in LIMITS if not each.is_cheap], ids=lambda each: each.trial.__name__
)
def test_a_large_file_works_at_the_limit_and_is_refused_past_it(limit):
    assert_holds(limit, seconds=60)


def runs_in_a_call(count, url):
    assert len(Client(url).submit_many("echo", (None for _ in range(count)))) == count


def timers_in_a_call(count, url):
    timers = ({"key": n, "delay": 10**7} for n in range(count))
    assert Client(url).schedule_many("echo", timers) == ["created"] * count


def megabytes_in_a_call(count, url):
    params = {"x": text_as_json(MB - len('{"x":}'))}
    assert len(Client(url).submit_many("echo", repeat(params, count))) == count


def runs_in_a_backfill(count, url):
    last = datetime(2026, 1, 1, tzinfo=UTC)
    redone = Client(url).backfill("each_minute", last - timedelta(minutes=count - 1), last)
    assert len(redone.runs) == count


@pytest.mark.parametrize(
    "limit",
    [
        Limit(runs_in_a_call, 1_000_000, 10**18, "at most 1,000,000", False),
        Limit(timers_in_a_call, 1_000_000, 10**18, "at most 1,000,000", False),
        Limit(megabytes_in_a_call, 256, 900_000, "at most 256 MB", False),
        Limit(runs_in_a_backfill, 100_000, 10**9, "over 100,000 runs", False),
    ],
    ids=lambda each: each.trial.__name__,
)
def test_a_large_call_works_at_the_limit_and_is_refused_past_it(own, limit):
    assert_holds(limit, own.database_url, seconds=60, megabytes=2048)


def numbers(size):
    """PostgreSQL writes a space after each comma, so this is half as large again as jsonb."""
    count, rest = divmod(size - len('{"x":[]}') + 1, 2)
    return {"x": [10**rest] + [1] * (count - 1)}


@pytest.mark.parametrize("params", [numbers(MB), {"x": nested(63)}], ids=["large", "deep"])
def test_parameters_at_the_limit_reach_the_handler_by_call_timer_and_message(capped, params):
    first = capped.client.submit("echo", params).id
    capped.client.schedule("echo", key="a", delay=0, params=params)
    with Publisher(capped.broker_url) as publisher:
        publisher.publish("echo", params)
    started = "select array_agg(id) from taskcore.runs where task = 'echo' and id >= %s"
    until(lambda: len(capped.sql(started, first)[0][0]) == 3)
    for id in capped.sql(started, first)[0][0]:
        assert capped.client.get(id).wait(60).result == params["x"]


@pytest.mark.parametrize(
    ("value", "most", "far", "words"),
    [(text_as_json, MB - len('{"x": }'), 50 * MB, "larger"), (nested, 63, 500, "nested")],
)
def test_sql_takes_parameters_at_the_limit_and_refuses_them_past_it(
    capped, value, most, far, words
):
    def submit(size):
        text = json.dumps({"x": value(size)})
        return capped.sql("select taskcore.submit('echo', params => %s)", text)[0][0]

    assert capped.client.get(submit(most)).wait(60).result == value(most)
    for size in (most + 1, far):
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=words):
            submit(size)


def test_a_runner_keeps_a_result_at_the_limit_and_no_larger_one(capped):
    runs = capped.client.submit_many("make", [{"size": size} for size in (MB, MB + 1, 100 * MB)])
    kept, *refused = (run.wait(60) for run in runs)
    assert kept.result == text_as_json(MB)
    assert all(run.state == "failed" and "larger than 1,024 KB" in run.error for run in refused)


def test_a_runner_takes_an_item_at_the_limit(capped):
    given = [Item(size, text_as_json(size)) for size in (64 * KB, 256 * KB)]
    kept, dropped = capped.client.items(capped.client.submit("echo_items", items=given).wait(60))
    assert (kept.result, dropped.state) == (given[0].data, "succeeded")
    assert dropped.data == given[1].data and "larger than 64 KB" in dropped.error


def keys_in_an_amendment(count, url, run):
    assert Client(url).amend(run, "failed", range(count), reason="lost").items.failed == count


def test_an_amendment_works_at_the_limit_and_is_refused_past_it(capped):
    run = capped.client.submit("echo_items", items=range(100_000)).wait(300)
    limit = Limit(keys_in_an_amendment, 100_000, 10**18, "100,000", False)
    assert_holds(limit, capped.database_url, run.id, seconds=30)


def test_a_request_works_at_the_limit_and_is_refused_past_it(capped):
    site = Site(capped, capped.services[0])
    http = site.caller()

    def submit(size):
        body = b'{"task": "echo"}'.ljust(size)
        return http.post("/api/v1/runs", content=body, headers={"Content-Type": "application/json"})

    def upload(size):
        rows = b"".join(b"%d,%s\n" % (n, b"x" * 200_000) for n in range(size // 200_006))
        form = {"data": {"task": "echo_items"}, "files": {"file": ("a.csv", b"key,a\n" + rows)}}
        return http.post("/api/v1/batches/preview", **form, timeout=600)

    try:
        assert submit(8 * MB).status_code == 201
        assert upload(256 * MB).json()["total"] == 256 * MB // 200_006
        for reply in (submit(8 * MB + 1), submit(100 * MB), upload(257 * MB)):
            assert reply.status_code == 413 and "larger than" in reply.text
    finally:
        site.close()
