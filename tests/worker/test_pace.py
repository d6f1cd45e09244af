"""How many items a slot of a transactional batch claims, and how many slots the batch uses."""

import pytest

from taskcore import Item
from taskcore.worker import pace
from taskcore.worker.pace import Pace

BUSY = {"done": 100, "seconds": 0.01, "cpu_seconds": 0.005}
WAITING = BUSY | {"cpu_seconds": 0.0001}


def fitted(seconds_each, data=None, most=500):
    shape = Pace(most)
    for _ in range(10):
        count = shape.per_slot
        shape.fit([Item("key", data)] * count, count, count * seconds_each)
        assert shape.per_slot <= 4 * count, "one quick item must not claim hundreds"
    return shape.per_slot


def test_a_slot_claims_only_as_many_items_as_are_quick_and_light():
    assert fitted(1e-6) == 500
    assert 1 < fitted(0.001) < pace.SHARING_SECONDS / 0.001
    assert fitted(1) == 1
    assert fitted(1e-6, data="x" * 250_000) == 4


@pytest.mark.parametrize(
    ("figures", "one_slot"),
    [
        (BUSY, True),
        (WAITING, False),
        (BUSY | {"done": 1}, False),
        (BUSY | {"seconds": 1, "cpu_seconds": 1}, False),
    ],
    ids=["quick", "waiting", "mostly the commit", "perhaps parallel"],
)
def test_only_quick_items_that_keep_the_process_busy_get_one_slot(figures, one_slot):
    shape = Pace(500)
    shape.weigh(**figures, slots=8)
    assert shape.has_one_slot is one_slot


def test_items_that_begin_to_wait_get_every_slot_back_for_ever_longer(monkeypatch):
    now = 0.0
    monkeypatch.setattr(pace.time, "monotonic", lambda: now)
    shape = Pace(500)
    shape.weigh(**BUSY, slots=8)
    for pause in 0.5, 1, 2:
        for _ in range(3):
            assert shape.has_one_slot
            shape.weigh(**WAITING, slots=1)
        now += pause - 0.25
        shape.weigh(**BUSY, slots=8)
        assert not shape.has_one_slot
        now += 0.25
        shape.weigh(**BUSY, slots=8)
