"""Submits over HTTP, against the least that FastAPI and PostgreSQL can do for a request."""

import asyncio
import json
import re
import sys
import time
from contextlib import closing

import uvloop

from benchmarks.ours.fleet import COMMAND
from benchmarks.ours.schema import install
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import BrokenTurn, Turn, verify
from benchmarks.workloads import customer
from taskcore import settings
from taskcore.store.access import tokens
from taskcore.store.db.database import Database

CLIENTS = 32
REQUESTS = 20_000
_WARMING = 5  # requests of each client, before the clock starts
_BODY = json.dumps({"task": "stamped_run", "params": customer(1)})
_PORT = re.compile(r'"port": (\d+)\D')  # as a server logs it once it is listening


def _ours(turn: Turn) -> Figures:
    """No runner takes part, as nothing reads the bare route's rows."""
    install(turn.database_url)
    with closing(Database(turn.database_url)) as database:
        token = tokens.create(database, "benchmark", "submitter")
    turn.environment |= {
        settings.DATABASE_URL: turn.database_url,
        settings.BROKER_URL: turn.broker_url,
    }
    return _post(turn, (COMMAND, "master", "--port=0"), token, "taskcore.runs")


def _bare(turn: Turn) -> Figures:
    turn.sql("create table plain (id bigserial primary key, task text, params json)")
    program = (sys.executable, "-m", "benchmarks.peers.bare_route", turn.database_url)
    return _post(turn, program, "", "plain")


def _post(turn: Turn, program: tuple[object, ...], token: str, table: str) -> Figures:
    server = turn.start(*program)
    port = int(turn.until("the server", lambda: _PORT.search(turn.log(server)))[1])
    request = (
        f"POST /api/v1/runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(_BODY)}\r\n\r\n{_BODY}"
    ).encode()
    each = turn.scaled(REQUESTS // CLIENTS)
    uvloop.run(_clients(port, request, _WARMING))
    began = time.perf_counter()
    uvloop.run(_clients(port, request, each))
    took = time.perf_counter() - began
    verify("Rows", turn.value(f"select count(*) from {table}"), CLIENTS * (each + _WARMING))
    return {"rate /s": CLIENTS * each / took}


async def _clients(port: int, request: bytes, count: int) -> None:
    """On bare sockets: an HTTP library would cost more than either server, and hide the gap."""

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            for _ in range(count):
                writer.write(request)
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
                if not head.startswith(b"HTTP/1.1 201"):
                    raise BrokenTurn(f"A request was refused: {body!r}")

    await asyncio.gather(*(client() for _ in range(CLIENTS)))


ROW = Row(
    "http",
    f"POST /api/v1/runs from {CLIENTS} clients",
    {"bare": _bare, "Taskcore": _ours},
    [Target("rate, to bare", ("Taskcore", "rate /s"), ">=", 0.5, over=("bare", "rate /s"))],
)
