"""Celery's worker and producer. The first argument names the function to run."""

import json
import os
import sys
import time
from datetime import UTC, datetime
from functools import partialmethod

from celery import Celery, signals
from kombu.asynchronous import Hub

from benchmarks.workloads import customer, due_times, greet, paced_calls, stamp_and_greet

_IN_FLIGHT = 2_000

app = Celery(broker=os.environ["BROKER_URL"])
app.conf.update(
    task_default_queue=os.environ["QUEUE"],
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=0,  # no limit: with one, the rest of a burst stalls for seconds
    worker_redirect_stdouts=False,
)


@app.task(name="stamped_run")
def stamped_run(number: int, name: str) -> str:
    return stamp_and_greet(number, name)


@app.task(name="noop_message", ignore_result=False)
def noop_message(number: int, name: str) -> str:
    return greet(number, name)


@app.task(name="sell", ignore_result=False)
def sell(number: int) -> int:
    from benchmarks import orm_work

    return orm_work.sell(number)


@signals.worker_ready.connect
def _announce(**_: object) -> None:
    print("listening", flush=True)


def install() -> None:
    _keep_results()


def work(workload: str = "timers") -> None:
    if workload == "orm":
        # Without DJANGO_SETTINGS_MODULE, Celery does not check or close connections at each task.
        from benchmarks import orm_work  # noqa: F401
    if workload in ("results", "orm"):
        _keep_results()
    if workload != "timers":
        app.conf.worker_prefetch_multiplier = 500  # so that the workers share the messages
    # Its loop fires ten timers and may then sleep for a second, and no setting changes that.
    Hub.fire_timers = partialmethod(Hub.fire_timers, max_timers=1_000_000)
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["worker", "--pool=solo", "--concurrency=1", *alone])


def flood(count: str) -> None:
    with app.producer_or_acquire() as producer:
        print(time.time())
        for number in range(int(count)):
            stamped_run.apply_async((), customer(number), producer=producer)


def pace(count: str) -> None:
    with app.producer_or_acquire() as producer:
        calls = paced_calls(
            int(count), lambda n: stamped_run.apply_async((), customer(n), producer=producer)
        )
    print(json.dumps(calls))


def set_timers(count: str, apart_ms: str) -> None:
    with app.producer_or_acquire() as producer:
        dues = due_times(int(count), int(apart_ms), ms_to_set_one=1)
        for number, due in enumerate(dues):
            eta = datetime.fromtimestamp(due, UTC)
            stamped_run.apply_async((), customer(number), eta=eta, producer=producer)
    print(json.dumps(dues))


def publish(count: str, workload: str) -> None:
    """As Taskcore's `publish_many`. Celery's own `confirm_publish` would wait after each one."""
    unconfirmed: set[int] = set()
    task, payload = (
        (sell, lambda n: {"number": n}) if workload == "orm" else (noop_message, customer)
    )

    def confirm(tag: int, multiple: bool) -> None:
        unconfirmed.difference_update([n for n in unconfirmed if n <= tag] if multiple else [tag])

    with app.producer_or_acquire() as producer:
        producer.channel.confirm_select()
        producer.channel.events["basic_ack"].add(confirm)
        began = time.time()
        for number in range(1, int(count) + 1):
            unconfirmed.add(number)
            task.apply_async((), payload(number), producer=producer)
            while unconfirmed and (number % _IN_FLIGHT == 0 or number == int(count)):
                producer.connection.drain_events(timeout=60)
    print(began, time.time())


def _keep_results() -> None:
    app.conf.result_backend = "db+" + os.environ["DATABASE_URL"].replace("://", "+psycopg2://", 1)
    app.conf.database_engine_options = {"pool_pre_ping": False}
    # Unless it believes that it has forked, it opens a connection for each result.
    app.backend.session_manager.forked = True


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
