"""Three RabbitMQ nodes. Each is killed in turn, so one kill takes the queues' leader."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import kombu
import pytest

from taskcore import App, Publisher, ServerUnavailable
from taskcore.bus import topology
from taskcore.bus.address import Address
from tests.harness.databases import new_database
from tests.harness.fleet import Fleet, as_role
from tests.harness.waiting import until
from tests.production.broker_cluster import BrokerCluster

app = App("cluster")
SUBSCRIBER = kombu.Queue("mine", topology.EVENTS, "#", queue_arguments={"x-queue-type": "quorum"})


@app.task(message="tick")
def count(ctx, n: int): ...


@pytest.fixture
def cluster(tmp_path):
    with closing(BrokerCluster(tmp_path)) as made:
        made.start()
        yield made


@pytest.fixture
def clustered(servers, cluster, tmp_path):
    with (
        new_database(servers.database_url) as url,
        closing(Fleet(url, cluster.url, tmp_path)) as fleet,
    ):
        yield fleet.apply(__file__)


def publish(url, over):
    """Repeats each message until it is confirmed. Returns how many were."""
    with Publisher(url) as publisher:

        def is_confirmed(n):
            with suppress(ServerUnavailable):
                publisher.publish("tick", {"n": n}, id=n)
                return True
            return False

        sent = 0
        while not over.wait(0.02):
            sent += is_confirmed(sent)
        until(lambda: is_confirmed(sent))
        return sent + 1


def announced(url):
    with topology.kombu_connection(Address(url)) as connection:
        queue = SUBSCRIBER(connection.default_channel)
        return {json.loads(each.body)["run"] for each in iter(lambda: queue.get(True), None)}


@pytest.mark.timeout(600)
def test_each_message_runs_once_and_is_announced_while_nodes_die(clustered, cluster):
    def await_more_runs():
        done = "select count(*) from taskcore.runs where state = 'succeeded'"
        before = clustered.sql("select count(*) from taskcore.runs")[0][0]
        until(lambda: clustered.sql(done)[0][0] > before + 20, timeout=120, every=0.1)

    def url(kind):
        return ";".join(as_role(node.url, kind) for node in cluster.nodes)

    services = [clustered.master(TASKCORE_BROKER_URL=url("master")).ready() for _ in range(2)]
    services += [clustered.runner(TASKCORE_BROKER_URL=url("runner")).ready()]
    with topology.kombu_connection(Address(cluster.url)) as connection:
        SUBSCRIBER(connection.default_channel).declare()
    over = threading.Event()
    with ThreadPoolExecutor() as pool:
        publishing = pool.submit(publish, url("caller"), over)
        try:
            for node in cluster.nodes:
                await_more_runs()
                node.kill()
                await_more_runs()
                for service in services:
                    service.ready()
                node.start()
        finally:
            over.set()
    sent = publishing.result()
    runs = (
        "select (params ->> 'n')::int, id from taskcore.runs where state = 'succeeded' order by id"
    )
    until(lambda: len(clustered.sql(runs)) >= sent)
    numbers, ids = zip(*clustered.sql(runs), strict=True)
    assert list(numbers) == list(range(sent))
    heard = set()
    until(lambda: heard.update(announced(cluster.url)) or heard == set(ids), every=0.5)
