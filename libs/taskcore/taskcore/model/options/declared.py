"""Every option of a task. `Option` explains what a declaration says.

To add one, declare it here, add its columns to `taskcore.tasks` in a migration, give it a row in
docs/reference/README.md, and write the code that obeys it.
"""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, get_args

from taskcore.model.options import value_types as types
from taskcore.model.options.option import Option
from taskcore.model.options.value_types import Rate, Tolerance, Window, choice, whole
from taskcore.model.triggers import PERIODS, Edge

SCHEDULED = ("cron", "every")
_NO_SCHEDULES = "it starts runs on a period through `every` only"
_NO_TRIGGERS = "it has no triggers"
_NO_ALERTS = "it raises no alerts"
_NO_TENANTS = "it has no limits for tenants"
_NO_TOLERANCE = Tolerance()


@dataclass(frozen=True, slots=True)
class Options:
    """A task's options, once they are read. Durations are in seconds."""

    # For people. None of these is shown to a tenant: a docstring was not written for customers.

    description: Annotated[
        str | None,
        Option(
            types.DESCRIPTION,
            "What it does, in one line.",
            public=True,
            for_tenants=False,
            local=True,
        ),
    ] = None
    owner: Annotated[
        str | None,
        Option(
            types.OWNER,
            "The team or person to ask about it.",
            public=True,
            for_tenants=False,
            local=True,
        ),
    ] = None
    tags: Annotated[
        tuple[str, ...],
        Option(types.TAGS, "Names to find it by.", public=True, for_tenants=False, local=True),
    ] = ()

    # Failures

    retries: Annotated[
        int,
        Option(
            whole(0, 10_000), "Attempts after the first.", public=True, local=True, testing=True
        ),
    ] = 0
    retry_on: Annotated[
        tuple[type[BaseException], ...],
        Option(
            types.EXCEPTIONS,
            "Only these exceptions are retried. If it is empty, all are.",
            public=True,
            for_tenants=False,
            local=True,
            testing=True,
            python_only=True,
        ),
    ] = ()
    backoff: Annotated[
        float,
        Option(
            types.DURATION,
            "The wait before the first retry. It doubles.",
            public=True,
            local=True,
            testing=True,
        ),
    ] = 10.0
    timeout: Annotated[
        float | None,
        Option(
            types.TIME_LIMIT,
            "The longest that an attempt may take.",
            public=True,
            local=True,
            testing=True,
        ),
    ] = None
    on_crash: Annotated[
        str,
        Option(
            choice("retry", "fail"),
            "When the outcome is lost with a runner.",
            public=True,
            local=True,
        ),
    ] = "retry"
    transactional: Annotated[
        bool,
        Option(
            types.FLAG,
            "Commit the handler's writes together with its outcome.",
            public=True,
            local="it has no database",
            testing=True,
            python_only=True,
        ),
    ] = False

    # Where and when runs start

    queue: Annotated[
        str,
        Option(
            types.NAME,
            "Which runners take it.",
            public=True,
            local="it has no runners to choose between",
        ),
    ] = "default"
    isolated: Annotated[
        bool,
        Option(
            types.FLAG,
            "Each call has a process to itself.",
            public=True,
            local="it calls every handler in your own process",
            python_only=True,
        ),
    ] = False
    priority: Annotated[
        int, Option(whole(-1_000_000, 1_000_000), "Higher goes first.", public=True, local=True)
    ] = 0
    concurrency: Annotated[
        int | None,
        Option(
            types.CONCURRENCY,
            "Runs at once, across all runners.",
            public=True,
            local=True,
            limits_starts=True,
            batch_default=32,
        ),
    ] = None
    rate: Annotated[
        Rate | None,
        Option(
            types.RATE,
            "Starts in a period, such as 30/m.",
            public=True,
            local=True,
            limits_starts=True,
        ),
    ] = None
    tenant_concurrency: Annotated[
        int | None,
        Option(
            types.CONCURRENCY,
            "As `concurrency`, for each tenant.",
            public=True,
            local=_NO_TENANTS,
            limits_starts=True,
        ),
    ] = None
    tenant_rate: Annotated[
        Rate | None,
        Option(
            types.RATE,
            "As `rate`, for each tenant.",
            public=True,
            local=_NO_TENANTS,
            limits_starts=True,
        ),
    ] = None
    window: Annotated[
        Window | None,
        Option(
            types.WINDOW,
            "The hours in which it may start, such as 08:00-21:00.",
            public=True,
            local="it does not keep to hours",
            limits_starts=True,
        ),
    ] = None
    timezone: Annotated[
        str | None,
        Option(
            types.ZONE, "A place, such as Asia/Shanghai.", public=True, local=True, testing=True
        ),
    ] = None
    serial: Annotated[
        str | None,
        Option(
            types.NAME,
            "A group whose runs with the same key go one at a time.",
            public=True,
            local="it has no serial keys",
        ),
    ] = None
    expires: Annotated[
        float | None,
        Option(
            types.TIME_LIMIT,
            "Skip a run that cannot start this soon after it is due.",
            public=True,
            local="it skips no run",
            limits_starts=True,
        ),
    ] = None
    uses: Annotated[
        tuple[str, ...],
        Option(
            types.NAMES,
            "The shared limits that it counts against.",
            public=True,
            local="it has no shared limits",
            limits_starts=True,
        ),
    ] = ()

    # Schedules

    cron: Annotated[
        tuple[str, ...],
        Option(
            types.TEXTS,
            "One or more cron expressions, in quotes.",
            public=True,
            local=_NO_SCHEDULES,
            in_schedule=True,
        ),
    ] = ()
    every: Annotated[
        float | None,
        Option(
            types.PERIOD,
            "A fixed period of 1s or more.",
            public=True,
            local=_NO_SCHEDULES,
            in_schedule=True,
        ),
    ] = None
    offset: Annotated[
        str | None,
        Option(
            types.OFFSET,
            "Added to a tick to give its logical time, such as -1d.",
            public=True,
            local=True,
            only_with=SCHEDULED,
            in_schedule=True,
        ),
    ] = None
    calendar: Annotated[
        str | dict[str, Any] | None,
        Option(
            types.CALENDAR,
            "A country's code, or one of `calendars`.",
            public=True,
            local=True,
            only_with=SCHEDULED,
            in_schedule=True,
        ),
    ] = None
    workday: Annotated[
        int | None,
        Option(
            whole(-31, 31),
            "Which working day of the month. -1 is the last.",
            public=True,
            local=True,
            only_with=SCHEDULED,
            in_schedule=True,
        ),
    ] = None
    # None means `all` if a join by period waits for this task, and `latest` otherwise.
    missed: Annotated[
        str | None,
        Option(
            choice("latest", "all", "skip"),
            "Which ticks to run after downtime.",
            public=True,
            local=True,
        ),
    ] = None
    overlap: Annotated[
        str,
        Option(
            choice("queue", "skip", "replace", "allow"),
            "If the last tick has not ended.",
            public=True,
            local=True,
        ),
    ] = "queue"

    # Dependencies and messages

    after: Annotated[
        tuple[Edge, ...],
        Option(types.EDGES, "The tasks that this one waits for.", public=True, local=_NO_TRIGGERS),
    ] = ()
    per: Annotated[
        str | None,
        Option(
            choice(*PERIODS, "key"),
            "Which upstream runs belong together.",
            public=True,
            local=True,
            only_with=("after",),
        ),
    ] = None
    join: Annotated[
        str,
        Option(
            choice("all", "any"),
            "Wait for all upstream tasks, or for the first.",
            public=True,
            local=True,
            only_with=("after",),
        ),
    ] = "all"
    # Its other keys are templates, which may contain the project's own constants.
    message: Annotated[
        dict[str, Any] | None,
        Option(
            types.MESSAGE,
            "The topic whose messages start this task.",
            public=("topic", "cancel", "delay", "again"),
            local=_NO_TRIGGERS,
        ),
    ] = None

    # Alerts

    deadline: Annotated[
        float | None,
        Option(
            types.TIME_LIMIT,
            "Alert if a run is not done this long after it is due.",
            public=True,
            local=_NO_ALERTS,
        ),
    ] = None
    # Never shown, because an address may contain its own password.
    notify: Annotated[
        tuple[str, ...], Option(types.RECEIVERS, "Where alerts go.", local=_NO_ALERTS)
    ] = ()

    # Batches

    item_timeout: Annotated[
        float | None,
        Option(
            types.TIME_LIMIT,
            "The longest that a call for items may take.",
            public=True,
            local=True,
            testing=True,
            batch_only=True,
        ),
    ] = None
    chunk: Annotated[
        int | None,
        Option(
            whole(1, 100_000),
            "Items in each call.",
            public=True,
            local=True,
            testing=True,
            batch_only=True,
        ),
    ] = None
    tolerate: Annotated[
        Tolerance,
        Option(
            types.TOLERANCE,
            "Failed items that still count as success.",
            public=True,
            local=True,
            testing=True,
            batch_only=True,
        ),
    ] = _NO_TOLERANCE
    pause_on_failures: Annotated[
        float | None,
        Option(
            types.SHARE,
            "Pause and alert when this share of the last 100 items has failed.",
            public=True,
            local="it pauses no run",
            testing=True,
            batch_only=True,
        ),
    ] = None
    keep: Annotated[
        str,
        Option(
            choice("all", "failed"),
            "Which items stay in the ledger.",
            public=True,
            local=True,
            testing=True,
            batch_only=True,
        ),
    ] = "all"
    duplicates: Annotated[
        str,
        Option(
            choice("refuse", "first"),
            "When two items have one key and different data.",
            public=True,
            local=True,
            testing=True,
            batch_only=True,
        ),
    ] = "refuse"


OPTIONS: dict[str, Option] = {
    field.name: replace(get_args(field.type)[1], name=field.name, default=field.default)
    for field in fields(Options)
}
