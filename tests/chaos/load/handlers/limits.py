"""Tasks with a window, an expiry, a gateway that goes down, or tenants."""

import time
from datetime import UTC, datetime

from taskcore import App, Unavailable
from tests.chaos.evidence.history import UNAVAILABLE_SECONDS
from tests.chaos.load.handlers.common import NOTIFY, first_call, work
from tests.chaos.load.handlers.recording import recorded

app = App("chaos_limits")
# Closed for hours to come. `keep_hours` opens it.
_HOUR = (datetime.now(UTC).hour + 12) % 24
_CLOSED = {"window": f"{_HOUR}:00-{_HOUR}:01", "timezone": "UTC"}
_PER_TENANT = {"concurrency": 4, "tenant_concurrency": 2, "tenant_rate": "5/s"}
_OUTAGE_SECONDS = 1.2


def slow_run(ctx, label: str = ""):
    with recorded(ctx):
        time.sleep(0.45)


def slow_item(ctx, item):
    with recorded(ctx, item):
        time.sleep(0.45)


def _call_gateway(ctx, item=None):
    """The first call for each key finds the gateway down, and it is back a moment later."""
    with recorded(ctx, item):
        _, down_since = first_call(ctx)
        if time.time() < down_since + _OUTAGE_SECONDS:
            raise Unavailable("The gateway is down.", wait=UNAVAILABLE_SECONDS)
        time.sleep(0.1)


@app.task
def call_gateway(ctx):
    _call_gateway(ctx)


@app.batch(concurrency=3)
def send_by_gateway(ctx, item):
    _call_gateway(ctx, item)


app.task(work, name="in_hours", **_CLOSED)
app.batch(slow_item, name="send_in_hours", concurrency=3, **_CLOSED)
app.task(slow_run, name="perishable", expires="1s", concurrency=1, notify=NOTIFY)
app.task(slow_run, name="per_tenant", **_PER_TENANT)
app.batch(slow_item, name="send_per_tenant", **_PER_TENANT)
app.task(work, name="by_turns", concurrency=1)
