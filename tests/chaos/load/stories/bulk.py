"""Actions on many. Between the count and the action, targets change and others come to match."""

import time


def retry_many(callers, key, dice):
    """A chore always fails."""
    with callers.transaction() as inside:
        runs = [
            callers.submit("chore", f"{key}.{number}", {"failures": 99}, inside)
            for number in range(4)
        ]
    while any(not run.ended for run in callers.client.runs(task="chore", key=f"{key}.0")):
        time.sleep(0.5)
    bulk, counted = callers.count("retry", "chore", key, state="failed")
    callers.submit("chore", f"{key}.late", {"failures": 99})
    if str(runs[0]) in bulk.counted:
        callers.act("retry", "chore", runs[0])
    time.sleep(dice.uniform(0, 0.5))
    callers.confirm(bulk, counted)


def stop_many(callers, key, dice):
    with callers.transaction() as inside:
        for number, delay in enumerate([0.3, 1, 3]):
            callers.submit("errand", f"{key}.{number}", {}, inside, delay=delay)
    bulk, counted = callers.count("stop", "errand", key)
    callers.submit("errand", f"{key}.late", {}, delay=1.5)
    time.sleep(dice.uniform(0, 1))
    callers.confirm(bulk, counted)


def unschedule_many(callers, key, dice):
    now = round(time.time(), 3)
    with callers.transaction() as inside:
        for number, after in enumerate([2.5, 0.5, 1.5, 3]):
            callers.schedule("remind", f"{key}.{number}", now + after, inside)
    bulk, counted = callers.count("unschedule", "remind", key)
    callers.schedule("remind", f"{key}.late", now + 2)
    callers.schedule("remind", f"{key}.0", now + 2)
    time.sleep(dice.uniform(0, 1))
    callers.confirm(bulk, counted)


STORIES = [(retry_many, 5), (stop_many, 5), (unschedule_many, 5)]
