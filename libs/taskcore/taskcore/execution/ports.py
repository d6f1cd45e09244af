"""The interfaces through which the round loop uses the database and checks parameters."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from taskcore.execution.notes import Note
from taskcore.execution.outcome import Outcome
from taskcore.model.entries import Entry

# id, attempt, key, tenant, logical time, parameters as JSON, ledger id, upstream results, metadata
_Json = dict[str, Any] | None
ClaimedRun = tuple[int, int, str | None, str | None, float, str, int | None, _Json, _Json]
# id, attempt, key, data, weight
ClaimedItem = tuple[int, int, str, Any, float]


class WorkNotice(NamedTuple):
    """A task has runs to claim or, if `batch` is set, that run of it has items.

    `commit` names the transaction that made the work, so that a second copy can be recognised. It
    is None if a master found the work by polling.
    """

    task: str
    batch: int | None
    commit: str | None


class Disconnected(Exception):
    """The call may or may not have taken effect."""


class NoConnection(Disconnected):
    """No connection could be opened for a slot's work, which therefore has not begun."""


class GivenUp(Exception):
    """This worker's work has gone to others, and it can record nothing more."""


class Parameters(Protocol):
    @property
    def signature(self) -> str: ...
    @property
    def accepted(self) -> list[str] | None: ...
    @property
    def required(self) -> list[str]: ...
    def read(self, as_json: str) -> Mapping[str, Any]:
        """Raises InvalidInput, naming the field."""


class RunRequest(NamedTuple):
    task: str
    slots: int
    cursor: Mapping[str, Any] | None
    parameters: Parameters


class RunReply(NamedTuple):
    """claim_runs.sql describes the fields."""

    claimed: Sequence[ClaimedRun]
    wait: float | None
    probe: bool
    limited: bool
    cursor: Mapping[str, Any] | None
    lateness: Sequence[float] | None


class ItemRequest(NamedTuple):
    """For `slots` more slots of `per_slot` items each, beside the slots that are `in_use`."""

    run: int
    in_use: int
    slots: int
    per_slot: int


class ItemReply(NamedTuple):
    """item_round.sql describes the fields."""

    claimed: Sequence[ClaimedItem]
    wait: float | None
    probe: bool
    attempt: int
    spent: bool
    resends: Mapping[str, int] | None = None


class Transaction(Protocol):
    """The transaction around transactional handlers. Its methods may raise Disconnected."""

    db: Any

    async def begin(self, limit: float | None) -> None:
        """`limit` is the time limit of the work, in seconds."""

    async def mark(self) -> None: ...
    async def undo(self, failure: Outcome | None) -> None:
        """Back to the last mark. A `failure` from a full disk loses the whole transaction."""

    async def commit(
        self, batch: int | None, outcomes: Sequence[Outcome]
    ) -> Exception | str | None:
        """Records the outcomes and commits. Returns why not, if it has rolled back instead."""

    async def end(self, reusable: bool) -> None: ...
    def is_aborted(self) -> bool: ...
    def async_db(self) -> Any:
        """For a coroutine that a `def` handler returns: `db` as an asynchronous connection."""

    def abort(self) -> None:
        """From another thread: stops what the handler is doing in the database."""


class StepCall(NamedTuple):
    """What a handler's `ctx` asks of the store. take_steps.sql has the verbs. `body` is JSON."""

    run: int
    attempt: int
    verb: str
    body: str


class ChildTask(NamedTuple):
    """A task as it is applied. `checked_json` checks parameters, and raises InvalidInput."""

    row: Mapping[str, Any]
    checked_json: Callable[[object], str]


class ChildStore(Protocol):
    """What starting children needs besides a `StepCall`. Any thread may call it."""

    def known(self, name: str) -> ChildTask | None:
        """The task as it was last learnt. The store refuses a submit if that is out of date."""

    def learn(self, row: Mapping[str, Any]) -> ChildTask: ...
    def load(self, entries: Iterable[Entry], duplicates: str) -> tuple[int, str]:
        """A new ledger's id and digest. Raises NoConnection before it has read any entry."""

    async def submit_in(self, db: Any, run: int, body: str) -> Any:
        """The verb `submit`, in the transaction of a transactional handler."""


class Steps(Protocol):
    """Where a run's checkpoints and waits are kept. Any thread may call it."""

    is_draining: bool  # the process means to end, so workflows should go on in another

    @property
    def children(self) -> ChildStore: ...

    def ask(self, call: StepCall, answer: Callable[[Any], None]) -> None:
        """Calls `answer` with the reply, from any thread, once the call has committed.

        Calls take effect in their order, and before any outcome that comes after them.
        """

    def transaction(self, is_async: bool, run: int) -> AbstractContextManager[Transaction]:
        """For a transactional checkpoint. Raises NoConnection if it must try again later."""


class Store(Protocol):
    """Calls may raise GivenUp, or Disconnected. After Disconnected, call `reconnect` first."""

    @property
    def children(self) -> ChildStore: ...
    def run_round(
        self, outcomes: Sequence[Outcome], requests: Sequence[RunRequest]
    ) -> list[RunReply]: ...
    def item_round(self, outcomes: Sequence[Outcome], request: ItemRequest) -> ItemReply: ...
    def notifications(self, seconds: float, wake_up: int, listen: bool) -> Sequence[WorkNotice]:
        """The notifications that have come. It waits up to `seconds` for the first one.

        The wait also ends when the descriptor `wake_up` is readable.
        """

    def join_batch(self, run: int, task: str) -> tuple[ClaimedRun, str] | None:
        """The run, and its ledger's token."""

    def kind_tasks(self, names: Sequence[str]) -> Mapping[str, int]:
        """The priority of each of these whose kind this worker's runner has installed."""

    def take_steps(self, calls: Sequence[StepCall]) -> list[Any]: ...
    def conclude_batch(self, run: int) -> None: ...
    def note(self, notes: Sequence[Note]) -> None: ...
    def set_circuit_breaker(self, task: str, wait: float | None, reason: str | None) -> None: ...
    def reconnect(self, kept_runs: Sequence[int], kept_items: Sequence[int]) -> None: ...
    def connection_room(self, most: int) -> tuple[int, float]:
        """How many slots may use a connection now, and the monotonic time when one more may."""

    # These two are called from slots, and use connections of their own.
    def load(self, entries: Iterable[Entry], duplicates: str) -> int: ...
    def transaction(self, is_async: bool, run: int) -> Transaction: ...
