"""What the master sends over RabbitMQ, and what both services serve over HTTP."""

import json

import kombu
import pytest
from prometheus_client.parser import text_string_to_metric_families

from taskcore import App
from taskcore.bus import topology
from taskcore.bus.address import Address
from tests.harness.waiting import until

app = App("master")
app.batch(lambda ctx, item: None, name="send")
app.task(lambda ctx: None, name="elsewhere", queue="gpu")


@app.task
def second_time(ctx):
    assert ctx.attempt == 2


@pytest.fixture
def subscribe(shared):
    with topology.kombu_connection(Address(shared.broker_url)) as connection:

        def bound(exchange, routing_key):
            queue = kombu.Queue("", exchange, routing_key, exclusive=True, durable=False)(
                connection
            )
            queue.declare()
            return lambda: until(lambda: queue.get(no_ack=True))

        yield bound


def test_a_burst_of_runs_is_one_message_for_their_queue(shared, subscribe):
    message = subscribe(topology.DISPATCH, "#")
    shared.client.submit_many("elsewhere", [{}] * 1_000)
    shared.client.submit("second_time")
    first, second = message(), message()
    assert first.delivery_info["routing_key"] == "gpu"
    assert [json.loads(each.body)["work"][0]["task"] for each in (first, second)] == [
        "elsewhere",
        "second_time",
    ]


def test_each_ending_of_a_run_is_one_event(shared, subscribe):
    event = subscribe(topology.EVENTS, "run.*.second_time")
    run = shared.client.submit("second_time", key="events").wait(10).retry().wait(10)
    events = []
    while len(events) < 2:
        events += [each for each in [event()] if json.loads(each.body)["run"] == run.id]
    assert [each.delivery_info["routing_key"] for each in events] == [
        "run.failed.second_time",
        "run.succeeded.second_time",
    ]
    assert len({each.properties["message_id"] for each in events}) == 2


def test_both_services_serve_health_and_metrics_without_users_data(shared):
    shared.client.submit("send", key="secret-key", tenant="secret-tenant", items=range(50)).wait(10)
    runner = shared.services[1]
    until(
        lambda: (
            'item_attempts_total{outcome="succeeded",task="send"} 50.0' in runner.get("/metrics")[1]
        )
    )
    for service in shared.services:
        assert service.get("/healthz") == service.get("/readyz") == (200, "ok\n")
        page = service.get("/metrics")[1]
        assert "secret" not in page
        assert {f.name.partition("_")[0] for f in text_string_to_metric_families(page)} == {
            "taskcore"
        }
