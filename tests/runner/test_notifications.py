"""The ways in which a worker learns of work, each with the others out of action."""

import json
import math
import os
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from taskcore import App
from taskcore.bus.publisher import BusPublisher
from taskcore.bus.topology import DISPATCH
from taskcore.definitions.sources import load_sources
from taskcore.execution.ports import Disconnected
from taskcore.store.claims.rounds import WorkerStore
from taskcore.store.db.database import Database
from taskcore.store.runners import runners
from taskcore.worker.claim_backoff import ClaimBackoff
from taskcore.worker.work_sources import WorkSources
from tests.harness import production
from tests.harness.proxy import Proxy
from tests.harness.waiting import until

app = App("notifications")
JUNK = [
    "",
    "[]",
    "{}",
    "[" * 7000,
    '["default", "near", null, null, true]',
    '{"queue": "default", "task": []}',
    '{"queue": "a", "task": "b", "batch": "c"}',
]


@app.task
def near(ctx):
    pass


@app.task(queue="far")
def far(ctx):
    pass


@pytest.fixture
def direct(own):
    return production.past_pooler(own.database_url) or own.database_url


@pytest.fixture
def without_heartbeats(own, direct):
    """A runner with no master, whose heartbeats wait for a lock."""
    own.runner(TASKCORE_LEASE="10m", TASKCORE_DATABASE_URL=direct).ready()
    own.client.submit("near").wait(60)
    with own.connect() as conn:
        conn.execute("select from taskcore.runners for no key update")
        until(
            lambda: own.sql("select from pg_locks where transactionid is not null and not granted")
        )
        yield own


def test_an_idle_worker_hears_the_database_itself(without_heartbeats):
    assert without_heartbeats.client.submit("near").wait(60).state == "succeeded"


def test_a_worker_hears_from_the_broker_what_the_database_did_not_tell_it(without_heartbeats):
    fleet = without_heartbeats
    with fleet.connect() as conn:
        conn.execute("set local taskcore.notify = off")
        run = fleet.client.submit("near", conn=conn)
    with closing(BusPublisher(fleet.broker_url)) as publisher:
        publisher.tell(DISPATCH.name, "default", json.dumps({"work": [{"task": "near"}]}))
        publisher.confirm()
    assert run.wait(60).state == "succeeded"


def test_a_worker_hears_only_notifications_and_only_those_of_its_queues(own, direct):
    store, (wake_up, writer) = WorkerStore(direct, 1, ["default", "a"]), os.pipe()
    assert store.notifications(0.001, wake_up, True) == []
    own.sql("select pg_notify('taskcore', junk) from unnest(%s::text[]) junk", JUNK)
    own.client.submit("far")
    own.client.submit("near")
    [(task, batch, _)] = until(lambda: store.notifications(60, wake_up, True))
    assert (task, batch) == ("near", None)
    os.write(writer, b".")
    assert store.notifications(3600, wake_up, True) == []


def test_a_busy_worker_reads_all_that_has_come_so_that_no_backlog_grows(own, direct):
    store, (wake_up, _) = WorkerStore(direct, 1), os.pipe()
    store.notifications(0.001, wake_up, True)
    own.sql("""select pg_notify('taskcore',
                   json_build_object('queue', 'default', 'task', 'near', 'batch', n)::text)
               from generate_series(1, 600) n""")
    with socket.socket(fileno=os.dup(store._connection.fileno())) as same:
        select.select([same], [], [], 60)
        until(lambda: len(same.recv(2**16, socket.MSG_PEEK)) > 40_000)
    store._read_at = -math.inf
    assert len(store.notifications(0, wake_up, True)) > 350  # libpq's buffer holds under 250


def test_a_worker_does_not_wait_long_to_listen_on_a_frozen_connection(
    own, direct, worker, monkeypatch
):
    with ThreadPoolExecutor() as pool, closing(Proxy(direct)) as proxy:
        store, (wake_up, _) = WorkerStore(proxy.url, worker().id), os.pipe()
        store.reconnect([], [])
        monkeypatch.setattr("taskcore.store.claims.rounds._TIMEOUT", 0.05)
        proxy.freeze()
        with pytest.raises(Disconnected):
            pool.submit(store.notifications, 1, wake_up, True).result(20)


def test_a_worker_stops_listening_once_the_fleet_is_large(own, direct):
    last_said = "select from pg_stat_activity where datname = current_database() and query = %s"
    own.runner(TASKCORE_LEASE="10m", TASKCORE_DATABASE_URL=direct).ready()
    until(lambda: own.sql(last_said, "listen taskcore"))
    own.sql("""insert into taskcore.workers (runner_id, pid, takes_suspects)
               select id, 0, false from taskcore.runners, generate_series(1, 16)""")
    until(lambda: own.sql(last_said, "unlisten taskcore"))
    assert own.client.submit("near").wait(60).state == "succeeded"


def test_the_second_copy_of_a_notification_asks_for_nothing():
    declared = load_sources([__file__])["near"]
    tasks = {"near": (declared.task, declared.parameters)}
    sources = WorkSources(tasks, None, None, None, 1, lambda task: True)

    def asks(commit):
        sources.notify([("near", None, commit)], 0)
        source = sources.of_runs["near"]
        asked, source.claim_at = source.claim_at == 0, math.inf
        return asked

    assert [asks(commit) for commit in ("7", "7", "8", None, None)] == [
        True,
        False,
        True,
        True,
        True,
    ]


@pytest.mark.parametrize(("alike", "longest"), [(1, 0), (5, 0.04), (900, 0.2)])
def test_a_worker_that_asked_in_vain_rests_for_longer_the_more_rivals_it_has(
    alike, longest, monkeypatch
):
    backoff, rests = ClaimBackoff(), []
    backoff.alike = alike
    monkeypatch.setattr("taskcore.worker.claim_backoff.time", SimpleNamespace(monotonic=lambda: 0))
    for _ in range(1_000):
        backoff.record_claim(won=False)
        rests.append(backoff.until)
    assert min(rests) <= 0.1 * longest and 0.9 * longest <= max(rests) <= longest
    backoff.record_claim(won=True)
    assert backoff.until == 0


def test_a_heartbeat_counts_all_workers_and_those_with_the_same_queues(own, worker):
    first, _, other = worker(), worker(), worker()
    own.sql("update taskcore.runners set queues = '{far}' where id = %s", other.runner)
    with closing(Database(own.database_url)) as database:
        sweeps = [runners.heartbeat(database, each.runner) for each in (first, other)]
    assert [(each["workers"], each["alike"]) for each in sweeps] == [(3, 2), (3, 1)]
