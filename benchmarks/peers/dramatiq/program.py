"""Dramatiq's worker and producer. The first argument names the function to run."""

import json
import os
import sys
import threading
import time

import dramatiq
from dramatiq.brokers.rabbitmq import RabbitmqBroker
from dramatiq.common import dq_name

from benchmarks.stamps import stamp
from benchmarks.workloads import customer, due_times, paced_calls, stamp_and_greet

broker = RabbitmqBroker(url=os.environ["BROKER_URL"])


@dramatiq.actor(broker=broker, queue_name=os.environ["QUEUE"])
def stamped_run(number: int, name: str) -> None:
    stamp_and_greet(number, name)  # it warns of a result that it has nowhere to keep


@dramatiq.actor(broker=broker, queue_name=os.environ["QUEUE"])
def link(number: int, name: str, length: int) -> None:
    stamp("link", number)
    if number + 1 < length:
        link.send(**customer(number + 1), length=length)


def work() -> None:
    broker.emit_after("process_boot")
    broker.declare_queue(stamped_run.queue_name, ensure=True)
    # The timeout, in milliseconds, is also how often it looks at the messages that it holds.
    worker = dramatiq.Worker(broker, worker_threads=1, worker_timeout=10)
    worker.queue_prefetch = 500
    worker.delay_prefetch = 65_535  # the most: all are in memory before they are due
    worker.start()
    print("listening", flush=True)
    threading.Event().wait()


def flood(count: str) -> None:
    broker.declare_queue(stamped_run.queue_name, ensure=True)
    print(time.time())
    for number in range(int(count)):
        stamped_run.send(**customer(number))
    broker.close()


def pace(count: str) -> None:
    broker.declare_queue(stamped_run.queue_name, ensure=True)
    print(json.dumps(paced_calls(int(count), lambda n: stamped_run.send(**customer(n)))))
    broker.close()


def start_chain(length: str) -> None:
    link.send(**customer(0), length=int(length))
    broker.close()


def set_timers(count: str, apart_ms: str) -> None:
    dues = due_times(int(count), int(apart_ms), ms_to_set_one=0.6)
    for number, due in enumerate(dues):
        # What `delay=` makes, but for an instant and not relative to the call.
        message = stamped_run.message(**customer(number)).copy(
            queue_name=dq_name(stamped_run.queue_name), options={"eta": round(due * 1000)}
        )
        broker.enqueue(message)
    broker.close()
    print(json.dumps(dues))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
