"""Each row of the benchmark still drives the product. No test here asserts a timing."""

import pytest

from benchmarks import workloads
from benchmarks.rounds import measure
from benchmarks.rows import ROWS

PEERS = ("PgQueuer", "Airflow", "DBOS", "Celery", "Absurd", "django-tasks-db")


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", ROWS)
def test_our_sides_of_a_row_give_the_figures_that_its_targets_need(servers, name, monkeypatch):
    monkeypatch.setattr(workloads, "_SETTLING_SECONDS", 5)  # to set timers on a busy machine
    ours = [side for side in ROWS[name].sides if not side.startswith(PEERS)]

    result = measure(ROWS[name].only(ours), servers, scale=0.001, rounds=1)

    assert result.fault is None
    assert list(result.medians) == ours
    assert all(each.figure[1] in result.medians[each.figure[0]] for each in ROWS[name].targets)
