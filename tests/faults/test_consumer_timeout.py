"""Work that outlasts the time for which RabbitMQ lets a consumer hold a message."""

import os

import kombu
import pytest

from taskcore import App
from taskcore.bus import topology
from taskcore.bus.address import Address
from taskcore.stack.servers import Servers
from tests.harness import effects
from tests.harness.waiting import until

app = App("consumer-timeout")


@app.task
def long(ctx):
    effects.record("long", key=ctx.key)
    effects.wait_at("long")


@pytest.fixture
def impatient_broker(own, tmp_path, monkeypatch):
    for environment in (os.environ, own.environment):  # it has no TLS, whatever the other has
        monkeypatch.delitem(environment, "TASKCORE_BROKER_CA_FILE", raising=False)
    broker = Servers(tmp_path / "broker").rabbitmq
    broker.directory.mkdir(parents=True)
    (broker.directory / "advanced.config").write_text(
        "[{rabbit, [{consumer_timeout, 1000}, {channel_tick_interval, 200}]}]."
    )
    try:
        broker.start()
        yield broker.url
    finally:
        broker.kill()
        broker.stop()


def hold_a_message_until_the_broker_objects(url):
    with topology.kombu_connection(Address(url)) as connection:
        queue = kombu.Queue("held", durable=True)
        connection.Producer().publish("", routing_key="held", declare=[queue])
        with pytest.raises(Exception, match=r"acknowledgement.*timed out"):
            connection.Consumer(queue, on_message=lambda message: None).consume()
            while True:
                connection.drain_events()


def test_a_job_and_a_timer_that_outlast_it_each_run_once(own, impatient_broker):
    own.environment["TASKCORE_BROKER_URL"] = impatient_broker
    _, runner = own.up()
    own.client.submit("long", key="job")
    own.client.schedule("long", "timer", delay="100ms")
    until(lambda: len(own.effects("long")) == 2)
    hold_a_message_until_the_broker_objects(impatient_broker)
    own.open("long")
    assert [run.wait(60).attempt for run in own.client.runs()] == [1, 1]
    assert len(own.effects("long")) == 2 and "duty failed" not in runner.log
