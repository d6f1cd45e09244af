"""Batches with a trial, a brake or late receipts, and a task whose failures raise alerts."""

import time

from taskcore import App
from tests.chaos.load.handlers.common import NOTIFY, RETRY
from tests.chaos.load.handlers.recording import recorded

app = App("chaos_campaigns")


def send(ctx, item):
    """Every third item fails at its first try."""
    with recorded(ctx, item, failures=int(item.key) % 3 == 1):
        time.sleep(0.1)


app.batch(send, name="send_with_trial", concurrency=4, notify=NOTIFY, **RETRY)
app.batch(
    send, name="send_with_brake", concurrency=2, pause_on_failures="2%", notify=NOTIFY, **RETRY
)
app.batch(send, name="send_for_receipts", concurrency=2, **RETRY)


@app.task(notify=NOTIFY, **RETRY)
def fragile(ctx):
    with recorded(ctx, failures=2):
        time.sleep(0.05)
