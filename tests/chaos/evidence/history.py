"""All that a fault run has recorded, as plain data. Times are seconds on one clock."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from taskcore.model.states import ENDED

LATER_SECONDS = 0.4  # how long each Later of the load asks to wait
UNAVAILABLE_SECONDS = 0.7  # and each Unavailable
GRACE_SECONDS = 3  # how long a handler may ignore its timeout
MOST_MEGABYTES = 250  # of a worker
THROTTLED = "slow"  # the tenant that a throttle holds to one at a time
RECEIVERS = ("steady", "flaky")  # of each alert


def parts_of(key):
    """The elements of the `for_each` with this key."""
    return [f"{key}-{letter}" for letter in "cab"]


@dataclass
class Policy:
    kind: str = "python"
    retries: int = 0
    on_crash: str = "retry"
    transactional: bool = False
    most_at_once: int | None = None
    period: int | None = None
    missed: str | None = None
    overlap: str = "queue"
    serial: str | None = None
    after: list[str] = field(default_factory=list)
    grain: str | None = None  # hour or day, for the tasks that are backfilled
    rate: tuple[int, float] | None = None  # starts, and seconds
    uses: list[str] = field(default_factory=list)
    for_each: bool = False
    timeout: float | None = None  # of a run, or of each item of a batch
    expires: float | None = None
    has_window: bool = False
    tenant_concurrency: int | None = None
    tenant_rate: tuple[int, float] | None = None
    brake: int | None = None  # how many of the last 100 items must fail
    notifies: bool = False


@dataclass
class Move:
    """A state that the database gave a run or an item. A deletion is the state `deleted`."""

    at: float
    state: str
    worker: int | None = None
    attempt: int = 0
    xid: int = 0
    in_doubt: bool = False
    error: str | None = None
    postponed_until: float | None = None  # set if this move recorded a Later
    code: str | None = None  # of the error
    began: float = 0  # when its transaction did


@dataclass
class Step:
    """What a handler says of one checkpoint, submit or wait."""

    kind: str
    name: str
    asked: float
    execution_began: float
    seconds: float | None = None  # its timeout
    count: int = 1  # of its children
    answered: float = math.inf
    value: object = None
    suspended: bool = False
    # If a checkpoint's function was called: its idempotency key, and what it returned.
    token: str | None = None
    result: str | None = None


@dataclass
class Execution:
    """What a handler says that it did. It has no outcome if its process ended first."""

    began: float
    pid: int = 0
    attempt: int = 0
    outcome: str | None = None
    ended: float = math.inf
    token: str | None = None
    upstream: dict = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    runner: str = ""
    version: int = 1  # of the code
    remarks: list[str] = field(default_factory=list)


@dataclass
class Work:
    """An item, or what a run has in common with one."""

    moves: list[Move] = field(default_factory=list)
    executions: list[Execution] = field(default_factory=list)
    payments: int = 0

    @property
    def last(self):
        return next(move for move in reversed(self.moves) if move.state != "deleted")

    def first(self, *states):
        """When it first had one of these states."""
        return next((move.at for move in self.moves if move.state in states), math.inf)


@dataclass(kw_only=True)
class Run(Work):
    id: int
    task: str
    key: str | None = None
    label: str | None = None  # the parameter by which a caller knows its run
    tenant: str | None = None
    params: dict = field(default_factory=dict)
    time: float = 0
    finished_at: float = 0  # as its row last said
    replaces: int | None = None
    items: dict[str, Work] = field(default_factory=dict)
    log: list[str] = field(default_factory=list)
    result: object = None
    ancestors: list[int] = field(default_factory=list)  # its parent first
    stored: dict[str, tuple[float, str]] = field(default_factory=dict)  # checkpoints: when, what
    debits: list[tuple[str, str]] = field(default_factory=list)  # by transactional checkpoints

    def steps_by_name(self, *kinds):
        """Of all its executions, in the order in which it came to them."""
        found = defaultdict(list)
        for step in (step for each in self.executions for step in each.steps):
            if step.kind in kinds:
                found[step.name].append(step)
        return found

    @property
    def withdrawn(self):
        return self.moves[-1].state == "deleted" and self.last.state not in ENDED

    @property
    def is_forgotten(self):
        return self.moves[-1].state == "deleted" and self.last.state in ENDED

    def __str__(self):
        return f"run {self.id} ({self.task})"


@dataclass
class Worker:
    pid: int
    runner_pid: int
    released_in: int | None = None  # the transaction that gave it up
    past_lease: bool = False


@dataclass
class Call:
    """`fate` is done, undone, or unknown: one whose answer was lost may take effect at any time."""

    verb: str
    task: str
    key: str | date
    began: float = 0
    ended: float = math.inf
    fate: str = "unknown"
    answer: object = None
    label: str | None = None
    due: float = 0
    count: int = 0
    transaction: str | None = None
    committed: float | None = None  # by when its transaction had
    first: int | None = None  # the size of a batch's trial
    items: list[str] = field(default_factory=list)  # the keys that it amends


@dataclass
class Bulk:
    """An action on many. Its targets are named as in a `Call`, and each has one."""

    verb: str
    task: str
    group: str
    counted: list[str]
    count_began: float = 0
    count_ended: float = 0
    began: float = 0
    ended: float = math.inf
    tries: int = 0
    changed: list[str] | None = None  # None until it is answered
    refused: list[str] = field(default_factory=list)


@dataclass
class Notice:
    """A message that a receiver has accepted. `counts` is by task and kind of alert."""

    receiver: str
    at: float
    counts: dict[tuple[str, str], int]
    unnamed: int = 0  # alerts that it had no room for


@dataclass
class Fault:
    kind: str
    target: str
    began: float
    ended: float = math.inf
    pid: int | None = None


@dataclass
class Calm:
    """A spell with no fault, and how many seconds each kind of work took to move in it."""

    began: float
    ended: float = math.inf
    stalls: dict[str, float] = field(default_factory=dict)


@dataclass
class Event:
    """An ending, and the span of the transaction in which a master published it."""

    run: int
    state: str
    taken: float
    confirmed: float


@dataclass
class History:
    policies: dict[str, Policy] = field(default_factory=dict)
    shared_limits: dict[str, int] = field(default_factory=dict)
    applied_at: float = 0
    calm_at: float = 0
    retention: float = math.inf
    faults: list[Fault] = field(default_factory=list)
    calms: list[Calm] = field(default_factory=list)
    lags: list[tuple[float, float]] = field(default_factory=list)  # when the proxies got no CPU
    calls: list[Call] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    workers: dict[int, Worker] = field(default_factory=dict)
    rejected: list[str] = field(default_factory=list)  # message ids
    cancels: dict[str, float] = field(default_factory=dict)  # when each key's was taken in
    published: list[Event] = field(default_factory=list)
    heard: list[tuple[str, int, str]] = field(default_factory=list)  # message id, run, state
    unheard: list[tuple[float, float]] = field(default_factory=list)  # the subscriber's outages
    bulks: list[Bulk] = field(default_factory=list)
    windows: list[tuple[float, float]] = field(default_factory=list)  # when work could start
    notices: list[Notice] = field(default_factory=list)
    sends: list[tuple[str, float]] = field(default_factory=list)  # as masters recorded: whom, when
    strays: list[Execution] = field(default_factory=list)  # of runs that the database never had
    incidents: list["Breach"] = field(default_factory=list)  # seen while the run went on

    def crashed(self, claim):
        """Whether it was closed by giving up its worker."""
        worker = self.workers.get(claim.taken.worker)
        return worker is not None and worker.released_in == claim.closed.xid

    def disturbed(self, runner, since, until):
        """The seconds of this span in which a fault lay on that runner or on its database."""
        others = ("master", "scanner", "runner ", "runners to", "callers", "rabbitmq", "deploy")
        seconds = 0
        for fault in sorted(self.faults, key=lambda fault: fault.began):
            if fault.target.startswith(runner) or not fault.target.startswith(others):
                seconds += max(0, min(fault.ended, until) - max(fault.began, since))
                since = max(since, fault.ended)
        return seconds

    def starved(self, since, until):
        """The seconds of this span in which the machine was too busy to serve the links."""
        return sum(max(0, min(ended, until) - max(began, since)) for began, ended in self.lags)


class Breach(NamedTuple):
    promise: str
    detail: str
    run: int | None = None
    item: str | None = None
