"""However an async handler is wrapped, it runs on the one event loop."""

import asyncio
import functools
import threading
from contextvars import ContextVar
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psycopg
import pytest

from taskcore import App
from taskcore.local import Manager
from taskcore.testing import run_task, run_task_async
from tests.harness import effects
from tests.harness.waiting import until

app = App("wrapped")
gateway = functools.cache(lambda: httpx.AsyncClient(trust_env=False))
span = ContextVar("span", default=None)


def traced(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        span.set("traced")
        return function(*args, **kwargs)

    return wrapper


def run_to_its_end(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return asyncio.run(function(*args, **kwargs))

    return wrapper


async def loop_id(ctx):
    loop = asyncio.get_running_loop()
    # An address could be that of an earlier loop, now closed.
    return vars(loop).setdefault("first_run", ctx.run_id)


class Callable:
    async def __call__(self, ctx):
        return await loop_id(ctx)


class Request:
    def __init__(self, ctx):
        self.__call = loop_id(ctx)

    def __await__(self):
        return self.__call.__await__()


SHAPES = {
    "bare": loop_id,
    "decorated": traced(traced(loop_id)),
    "partial": functools.partial(traced(loop_id)),
    "object": Callable(),
    "partial_of_object": functools.partial(Callable()),
    "returns_coroutine": lambda ctx: loop_id(ctx),
    "returns_awaitable": lambda ctx: Request(ctx),
}
TASKS = [app.task(handler, name=name) for name, handler in SHAPES.items()]
app.task(run_to_its_end(loop_id), name="own_loop")


@traced
async def numbers(ctx, url: str):
    await gateway().get(url)
    return range(40)


@app.batch(items=numbers, concurrency=4)
@traced
async def send(ctx, item, url: str):
    return [(await gateway().get(url)).status_code, span.get()]


@app.task(transactional=True)
@traced
async def pay(ctx, fail: bool = False):
    for _ in range(7):  # often enough for psycopg to prepare it
        await ctx.db.execute("insert into paid values (%s)", [ctx.run_id])
    async with ctx.db.transaction(force_rollback=True):
        await ctx.db.execute("delete from paid")
    if fail:
        await ctx.db.commit()


@app.task(transactional=True)
@run_to_its_end
async def pay_blocking(ctx):
    ctx.db.execute("insert into paid values (%s)", [ctx.run_id])


@app.task
@traced
async def sleeper(ctx):
    try:
        effects.record("asleep")
        await asyncio.sleep(600)
    finally:
        await asyncio.sleep(0.05)
        effects.record("cleaned")


class Gateway(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send_response(204)
        self.end_headers()


@pytest.fixture(scope="module")
def one(shared):
    """A runner with one process, and so with one loop."""
    shared.services[-1].kill()
    shared.sql("create table paid (run bigint)")
    shared.runner().ready()
    return shared


def test_every_shape_of_handler_shares_the_workers_loop(one):
    loops = {name: one.client.submit(name).wait(60).result for name in SHAPES}
    assert loops == dict.fromkeys(SHAPES, loops["bare"] or "an id")


def test_a_decorator_that_runs_the_coroutine_itself_still_may(one):
    run = one.client.submit("own_loop").wait(60)
    assert run.result == run.id
    run = one.client.submit("pay_blocking").wait(60)
    assert one.sql("select count(*) from paid where run = %s", run.id) == [(1,)]


def test_a_decorated_loader_and_handler_share_one_http_client(one):
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            run = one.client.submit("send", {"url": f"http://127.0.0.1:{server.server_port}"})
            run.wait(60)
        finally:
            server.shutdown()
    assert [item.error or item.result for item in one.client.items(run)] == [[204, "traced"]] * 40


def test_a_decorated_transactional_handler_gets_an_async_connection(one):
    for fail, rows in ((False, 7), (True, 0), (False, 7)):
        run = one.client.submit("pay", {"fail": fail}).wait(60)
        assert "must not end" in run.error if fail else run.state == "succeeded"
        assert one.sql("select count(*) from paid where run = %s", run.id) == [(rows,)]


def test_a_stop_cancels_a_decorated_handler_and_waits_for_its_cleanup(one):
    run = one.client.submit("sleeper")
    until(lambda: one.effects("asleep"))
    assert run.stop().wait(60).state == "stopped" and one.effects("cleaned")


def test_every_shape_shares_a_managers_loop():
    with Manager() as manager:
        assert {manager.submit(task).wait(60).result for task in TASKS} == {1}


def test_every_shape_runs_on_the_loop_of_an_async_test():
    async def results():
        asyncio.get_running_loop().first_run = "the test's"
        return {(await run_task_async(task)).result for task in TASKS}

    assert asyncio.run(results()) == {"the test's"}


def test_a_unit_test_may_give_a_decorated_handler_either_sort_of_connection(servers):
    table = "create temp table paid (run bigint) on commit drop"  # a pooler keeps the session
    count = "select count(*) from paid"
    with psycopg.connect(servers.database_url) as db:
        db.execute(table)
        assert run_task(pay, db=db).error is None and db.execute(count).fetchone() == (7,)

    async def paid():
        async with await psycopg.AsyncConnection.connect(servers.database_url) as db:
            await db.execute(table)
            run = await run_task_async(pay, db=db)
            return run.error, await (await db.execute(count)).fetchone()

    assert asyncio.run(paid()) == (None, (7,))
