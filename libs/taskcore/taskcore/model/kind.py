"""What a kind of task declares. docs/reference/kinds.md describes how to write one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from taskcore.model.errors import TaskcoreError


@dataclass(frozen=True)
class Key:
    """A key of a task or of a connection, in a task file. Its value is text."""

    help: str
    mapping: bool = False  # names and their texts. `defaults` are merged with a task's own
    many: bool = False  # one text or several, which arrive as a list
    template: bool = False  # rendered at each attempt. For a task's keys only
    secret: bool = False  # in a task it may be a reference; in a connection it must be one
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Connects:
    """A kind's tasks name a connection under `key`. Its URL has one of `schemes`."""

    key: str
    schemes: tuple[str, ...]
    settings: Mapping[str, Key] = field(default_factory=dict)
    required: bool = True


@dataclass(frozen=True)
class Connection:
    """As a runner has it: `settings` hold the secrets themselves."""

    name: str
    url: str
    settings: Mapping[str, Any] = field(repr=False)
    jump: "Connection | None" = None


class ConnectionFault(TaskcoreError):
    """`step` is a word or two for how far it got, such as `connect` or `login`."""

    def __init__(self, step: str, message: str) -> None:
        super().__init__(message)
        self.step = step


class Kind:
    """Its entry point's name is its own, and is the key that makes a task one of its kind.

    A process makes one instance, which its threads share. `taskcore check` imports the module, so
    import drivers inside `run` and `test`.
    """

    keys: ClassVar[Mapping[str, Key]] = {}
    connects: ClassVar[Connects | None] = None
    on_crash: ClassVar[str] = "fail"
    # Its work goes on when its runner has gone, and the same attempt then attaches to it again.
    # Such a kind must record each launch in `store.shell`, as the shell kind does.
    outlives_runner: ClassVar[bool] = False

    def check(self, values: Mapping[str, Any]) -> Iterable[tuple[str, str]]:
        """A key and a sentence for each fault of a task. `params.NAME` points into a mapping."""
        return ()

    def check_connection(self, values: Mapping[str, Any]) -> Iterable[tuple[str, str]]:
        """The same for a connection's `url` and settings."""
        return ()

    def run(self, ctx: Any) -> object:
        """One attempt, with a KindContext. It returns and raises as a Python handler does."""
        raise NotImplementedError

    def test(self, connection: Connection) -> str | None:
        """For `taskcore connections test`. Raises ConnectionFault, or says what it found."""
        raise ConnectionFault("test", "This kind of connection has no test.")
