"""The functions that an App runs once in each process, and around each call of its tasks."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from taskcore.model.errors import InvalidInput

Hook = Callable[..., Any]


class Around(NamedTuple):
    """One hook, for calls that are made on a thread and for those made on the event loop."""

    on_thread: Hook
    on_loop: Hook


class Hooks:
    def __init__(self) -> None:
        self.on_start: list[Hook] = []
        self.around: list[Around] = []

    def add_on_start(self, hook: Hook) -> None:
        _check_arguments("on_start", hook)
        self.on_start.append(hook)

    def add_around(self, hook: Hook, on_loop: Hook | None = None) -> None:
        """`on_loop` takes the place of `hook` around an `async def` handler."""
        _check_arguments("around", hook, "ctx")
        inner = inspect.unwrap(hook)
        if not (inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner)):
            raise InvalidInput(
                f"@app.around: {name_of(hook)} must yield once. The handler runs at the yield."
            )
        self.around.append(Around(hook, on_loop or hook))


def name_of(hook: object) -> str:
    return getattr(hook, "__name__", "the hook")


def _check_arguments(decorator: str, hook: Hook, *arguments: str) -> None:
    try:
        inspect.signature(hook).bind(*arguments)
    except TypeError:
        raise InvalidInput(
            f"@app.{decorator}: {name_of(hook)} must be a function that takes "
            f"({', '.join(arguments)})."
        ) from None
    except ValueError:  # some built-in functions have no signature
        pass
