"""The guide to SQLAlchemy."""

import asyncio

import psycopg
import pytest

from taskcore.testing import run_task, run_task_async


@pytest.mark.follows("docs/reference/transactions.md")
def test_the_guides_tasks_write_through_their_sessions(page, fleet):
    guide = {"__name__": __name__}
    exec(page.take("python", 'App("bank")'), guide)
    fleet.sql("create table accounts (id integer primary key, balance integer)")

    async def open_account():
        async with await psycopg.AsyncConnection.connect(fleet.database_url) as conn:
            return await run_task_async(guide["open_account"], {"account": 1}, db=conn)

    assert asyncio.run(open_account()).error is None
    with fleet.connect() as conn:
        assert run_task(guide["deposit"], {"account": 1, "amount": 5}, db=conn).error is None
    assert fleet.sql("select id, balance from accounts") == [(1, 5)]
