"""django-tasks-db's worker and producer. The first argument names the function to run."""

import sys
import time

from django.core.management import call_command
from django_tasks import task

from benchmarks import orm_work


@task
def sell(number: int) -> int:
    return orm_work.sell(number)


def install() -> None:
    call_command("migrate", verbosity=0)


def work() -> None:
    print("listening", flush=True)
    call_command("db_worker", "--interval=0.01", "--no-startup-delay", "--no-reload", verbosity=0)


def enqueue(count: str) -> None:
    """It has no call for many tasks, so this inserts the rows that `enqueue` would, together."""
    from django.db import connection
    from django_tasks_db.models import DBTaskResult, get_date_max

    connection.ensure_connection()
    print(time.time())
    DBTaskResult.objects.bulk_create(
        DBTaskResult(
            args_kwargs={"args": [number], "kwargs": {}},
            task_path=sell.module_path,
            run_after=get_date_max(),
            backend_name=sell.backend,
        )
        for number in range(int(count))
    )
    # Without statistics, each of its claims may sort every waiting task.
    connection.cursor().execute(f"analyze {DBTaskResult._meta.db_table}")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
