"""Airflow's DAG. Airflow loads this file itself, in its own processes."""

import os
from typing import Any

from airflow.sdk import DAG, task

from benchmarks.stamps import stamp
from benchmarks.workloads import customer


# Not EmptyOperator, which the scheduler marks as done without running anything.
@task(multiple_outputs=False)
def link(payload: dict[str, Any]) -> dict[str, Any]:
    stamp("link", payload["number"])
    return customer(payload["number"] + 1)


with DAG("chain", schedule=None):
    result = customer(0)
    for _ in range(int(os.environ["LENGTH"])):
        result = link(result)
