"""The checker of trials, brakes, amendments and alerts, on histories made by hand."""

import pytest

from tests.chaos.evidence.history import RECEIVERS, Call, Move, Notice, Policy
from tests.chaos.load.receivers import read_notice
from tests.chaos.promises import alerts, campaigns
from tests.chaos.promises.tests.examples import LIVE, OK, broken, run, work

FAILS = (LIVE, "failed", "failed")
EXACT = "a trial is exactly its first items"


def batch(*items, pauses=(20,)):
    """It opens at 5, and each pause lasts for 5 s."""
    made = run(key="k", at=5, items={str(key): item for key, item in enumerate(items)})
    made.moves[2:] = [x for at in pauses for x in (Move(at, "paused"), Move(at + 5, "running"))]
    return made


@pytest.mark.parametrize(
    ("starts", "pauses", "expected"),
    [
        ((10, 10, 30), [20], None),
        ((10, 10, 10), [20], EXACT),
        ((10, 10, 22), [20], EXACT),
        ((10, 30, 30), [20], EXACT),
        ((10, 30, 10), [20], EXACT),
        ((10, 19, 30), [20], EXACT),
        ((10, 10, 30), [], EXACT),
        ((10, 10, 30), [20, 40], "a batch has its trial once"),
    ],
)
def test_a_trial_pauses_once_its_first_items_have_ended(starts, pauses, expected):
    made = batch(*(work(OK, at=at) for at in starts), pauses=pauses)
    trial = Call("submit", "t", "k", first=2)
    found = broken(campaigns.trials_start_their_items_only, made, calls=[trial])
    assert found == ([expected] if expected else [])


def test_a_brake_trips_on_enough_failures_and_then_nothing_starts():
    def found(second, *later, xid=0):
        items = [work(FAILS), work(second, at=11), *(work(OK, at=at) for at in later)]
        items[1].moves[-1].xid, items[-1].moves[0].xid = 7, xid
        policy = Policy("batch", brake=2, most_at_once=2)
        return broken(campaigns.brakes_stop_claims, batch(*items), policy=policy)

    assert found(FAILS, 30, 30) == found(FAILS, 14.1) == []
    assert found(OK, 30) == ["a brake trips only on enough failures"]
    assert found(FAILS, 15, 16) == found(FAILS, 14.1, xid=7) == ["a brake stops all later claims"]


def amended(resent_with=None):
    item = work(OK, OK) if resent_with else work(OK)
    item.moves.insert(2, Move(13.5, "failed", attempt=1, xid=7, code="item_amended"))
    for execution, token in zip(item.executions, ["first", resent_with], strict=False):
        execution.token = token
    return item


def test_an_amendment_is_whole_and_a_retry_resends_it_under_a_new_key():
    def found(*items, fate="done", retried=False, ends=False):
        made = batch(*items)
        made.moves += [Move(13.5, "failed", xid=7)] * ends
        calls = [Call("amend", "t", "1", 13.4, 13.6, fate, items=["0", "1"])]
        calls += [Call("retry", "t", "1", 13.7, 13.8, "done")] * retried
        return set(broken(campaigns.amendments_are_whole, made, calls=calls))

    both, neither = (amended(), amended()), (work(OK), work(OK))
    assert found(*both) == found(*neither, fate="unknown") == set()
    assert found(amended("new"), amended("new"), retried=True) == set()
    whole = {"an amendment changes all the items that it names, or none"}
    assert found(amended(), work(OK), fate="unknown") == found(*both, fate="undone") == whole
    assert found(*neither) == {"an amendment that is accepted takes effect"}
    assert found(*both, ends=True) == {"an amendment leaves its run as it is"}
    assert found(*both, retried=True) == {"a retry resends what was amended as failed"}
    same_key = found(amended("new"), amended("first"), retried=True)
    assert same_key == {"only an amendment gives an item a new idempotency key"}


@pytest.mark.parametrize(
    ("last", "heard", "recorded", "expected"),
    [
        (FAILS, [20], [21], None),
        (FAILS, [20, 30], [31], None),
        (FAILS, [], [], "each alert reaches its receivers"),
        (FAILS, [20, 30], [21, 31], "an alert has a cause, and is sent once"),
        (OK, [20], [21], "an alert has a cause, and is sent once"),
    ],
)
def test_an_alert_is_sent_again_only_if_its_send_was_not_recorded(last, heard, recorded, expected):
    found = broken(
        alerts.alerts_reach_their_receivers,
        run(last),
        policy=Policy(notifies=True),
        notices=[Notice(name, at, {("t", "failed"): 1}) for name in RECEIVERS for at in heard],
        sends=[(name, at) for name in RECEIVERS for at in recorded],
    )
    assert found == ([expected] * len(RECEIVERS) if expected else [])


def test_a_digest_is_counted_by_task_and_kind():
    lines = "a failed 1,200 times, last at 2026-01-01\nb expired before it started at 2026-01-01"
    notice = read_notice("r", 1, {"title": "Taskcore: 1,203 alerts of 3 tasks", "message": lines})
    assert (notice.counts, notice.unnamed) == ({("a", "failed"): 1200, ("b", "expired"): 1}, 2)
