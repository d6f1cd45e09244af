"""Work that a window, an expiry, a gateway's outage or other tenants hold back."""

import time
from functools import partial

from tests.chaos.evidence.history import THROTTLED
from tests.chaos.load.stories.batches import small_batch
from tests.chaos.load.stories.runs import job


def perishables(callers, key, dice):
    """One is long overdue. The others go one at a time, which is too slow for the last."""
    now = round(time.time(), 3)
    with callers.transaction() as inside:
        for number, after in enumerate([-5, 0.5, 0.5, 0.5, 0.5]):
            callers.schedule("perishable", f"{key}.{number}", now + after, inside)


def crowd(task, tenants, callers, key, dice):
    with callers.transaction() as inside:
        for number, tenant in enumerate(tenants):
            callers.submit(task, f"{key}.{number}", {}, inside, tenant=tenant)


def tenants_batches(callers, key, dice):
    for number, (tenant, count) in enumerate([("big", 4), ("big", 3), (THROTTLED, 2)]):
        callers.submit_items("send_per_tenant", f"{key}.{number}", count, tenant=tenant)


STORIES = [
    (partial(job, "in_hours"), 1.5),
    (partial(small_batch, "send_in_hours", 6), 5),
    (perishables, 5),
    *[(partial(job, "call_gateway"), 10)] * 2,
    (partial(small_batch, "send_by_gateway", 6), 8),
    (partial(crowd, "per_tenant", [*["big"] * 4, *[THROTTLED] * 2]), 6),
    (partial(crowd, "by_turns", [*["big"] * 4, "small", "small", None]), 5),
    (tenants_batches, 7),
]
