"""The task of the `orm` row. Only its workers load Django: no other row's, and not the driver."""

from typing import Any

from taskcore import App

app = App("orm")


@app.on_start
def set_up_django() -> None:
    from benchmarks import orm_work  # noqa: F401


@app.task
def sell(ctx: Any, number: int) -> int:
    from benchmarks import orm_work

    return orm_work.sell(number)
