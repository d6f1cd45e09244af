"""What `up` adds to the time that the servers need. Each side starts from an empty home."""

import time

from benchmarks.ours.fleet import COMMAND
from benchmarks.ours.schema import SOURCE
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn, verify
from benchmarks.workloads import customer
from taskcore import Client, settings
from taskcore.stack.servers import FETCH_SERVERS, Servers


def _servers(turn: Turn) -> Figures:
    servers = _private_servers(turn)
    began = time.perf_counter()
    servers.start()
    return {"ready in s": time.perf_counter() - began}


def _up(turn: Turn) -> Figures:
    servers = _private_servers(turn)
    turn.environment |= {settings.HOME: str(turn.folder / "home"), FETCH_SERVERS: "1"}
    turn.cleanup.callback(turn.run, COMMAND, "down")
    began = time.perf_counter()
    turn.run(COMMAND, "up", "--detach", SOURCE)
    took = time.perf_counter() - began
    with Client(servers.database_url) as client:
        verify("Runners once up has returned", len(client.runners()), 1)
        verify("A first run", client.submit("noop_run", customer(0)).wait(60).state, "succeeded")
    return {"ready in s": took}


def _private_servers(turn: Turn) -> Servers:
    servers = Servers(turn.folder / "home", fetch=True)
    turn.cleanup.callback(servers.stop)
    turn.cleanup.callback(servers.rabbitmq.kill)  # its clean shutdown takes seconds
    return servers


ROW = Row(
    "up",
    "taskcore up with a source, against starting the servers alone",
    {"servers": _servers, "up": _up},
    [Target("after the servers", ("up", "ready in s"), "<=", 3, minus=("servers", "ready in s"))],
)
