"""APScheduler in one process, since it cannot share a job store."""

import json
import os
import sys
import threading
from datetime import UTC, datetime

from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler

from benchmarks.workloads import customer, due_times, stamp_and_greet


def set_and_work(count: str, apart_ms: str) -> None:
    url = os.environ["DATABASE_URL"].replace("postgresql:", "postgresql+psycopg:", 1)
    # Each of its transactions is one statement, so BEGIN and COMMIT would only add round trips.
    store = SQLAlchemyJobStore(url, engine_options={"isolation_level": "AUTOCOMMIT"})
    scheduler = BackgroundScheduler(jobstores={"default": store}, timezone=UTC)
    scheduler.start(paused=True)
    dues = due_times(int(count), int(apart_ms), ms_to_set_one=3)
    for number, due in enumerate(dues):
        scheduler.add_job(
            stamp_and_greet,
            "date",
            kwargs=customer(number),
            run_date=datetime.fromtimestamp(due, UTC),
            misfire_grace_time=None,  # or it would drop a job that is a second late
        )
    scheduler.resume()
    print("set", json.dumps(dues), flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
