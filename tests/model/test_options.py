from datetime import time

import pytest

from taskcore import InvalidInput
from taskcore.model.options import Rate, Tolerance, Window, read_options
from taskcore.model.triggers import read_calendar


@pytest.mark.parametrize(
    ("name", "written", "read"),
    [
        ("rate", "200/s", Rate(200, 1)),
        ("rate", "5 / 10 minutes", Rate(5, 600)),
        ("rate", "1/500ms", Rate(1, 0.5)),
        ("window", "22:00-6:30", Window(time(22), time(6, 30))),
        ("window", "08:00-24:00", Window(time(8), time(0))),
        ("tolerate", 3, Tolerance(items=3)),
        ("tolerate", "2.5%", Tolerance(share=0.025)),
        ("timeout", "10m", 600),
        ("concurrency", None, 32),
    ],
)
def test_an_option_is_read_as_its_author_wrote_it(name, written, read):
    assert getattr(read_options({name: written, "timezone": "UTC"}, batch=True), name) == read


def test_no_transaction_stays_open_for_ever_by_default():
    task, batch = (read_options({"transactional": True}, batch=each) for each in (False, True))
    assert (task.timeout, batch.timeout, batch.item_timeout) == (300, None, 300)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"retrys": 1}, 'Did you mean "retries"'),
        ({"retries": True}, 'retries: "True" is not a whole number'),
        ({"concurrency": 0}, "from 1 to 1,000,000"),
        ({"timeout": 0}, "Leave it out"),
        ({"rate": 200}, "Write it like 200/s"),
        ({"rate": "1/0s"}, "not a rate"),
        ({"window": "08:00-21:00"}, "needs a zone"),
        ({"window": "08:00-08:00"}, "not a span of hours"),
        ({"timezone": "Asia/Shangai"}, 'Did you mean "Asia/Shanghai"'),
        ({"tolerate": 1.5}, "neither a count"),
        ({"transactional": "yes"}, "neither True nor False"),
        ({"keep": "faild"}, 'Did you mean "failed"'),
        ({"queue": "a b"}, "not a name"),
    ],
)
def test_a_bad_option_is_refused_with_the_remedy(given, message):
    with pytest.raises(InvalidInput, match=message):
        read_options(given, batch=True)


@pytest.mark.parametrize("name", ["chunk", "items"])
def test_a_batchs_option_on_a_task_points_to_batches(name):
    with pytest.raises(InvalidInput, match=r"Use @app\.batch"):
        read_options({name: 1}, batch=False)


def test_an_empty_window_is_refused_however_it_is_spelled():
    with pytest.raises(InvalidInput):
        read_options({"window": "8:00-08:00", "timezone": "UTC"}, batch=False)


@pytest.mark.parametrize("kind", [set, frozenset])
def test_a_calendars_set_of_days_is_stored_in_one_order(kind):
    days = [f"2027-01-{day:02}" for day in range(1, 29)]

    assert read_calendar({"name": "ours", "holidays": kind(days)})["holidays"] == days


@pytest.mark.parametrize("names", [[], ["a", "b"]])
def test_an_edge_names_one_task(names):
    with pytest.raises(InvalidInput, match="is not text"):
        read_options({"after": {"task": names}}, batch=False)
