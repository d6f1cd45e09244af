"""Apps whose number of tasks a row chooses."""

import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.stamps import stamp
from benchmarks.workloads import customer, greet, stamp_and_greet
from taskcore import App


def chains(length: int, count: int) -> App:
    app = App("graphs")
    for chain in range(count):
        for number in range(length):
            after = [f"chain{chain}_{number - 1}"] if number else []
            app.task(_link(number, after), name=f"chain{chain}_{number}", after=after)
    return app


def fan(width: int) -> App:
    app = App("graphs")
    leaves = [f"leaf{number}" for number in range(width)]
    app.task(lambda ctx: customer(0), name="root")
    for leaf in leaves:
        app.task(lambda ctx: greet(**ctx.upstream["root"]), name=leaf, after="root")
    app.task(lambda ctx: len(ctx.upstream), name="join", after=leaves)
    return app


def ticking(count: int, every: str | None) -> App:
    app = App("graphs")
    for number in range(count):
        app.task(_ticking(number), name=f"ticking{number}", every=every)
    return app


def write_source(folder: Path, make: Callable[..., App], *arguments: object) -> str:
    """A file that a runner can load. Each has a new name, since Python imports a name once."""
    path = folder / f"graph_{uuid.uuid4().hex}.py"
    name = make.__name__
    path.write_text(f"from {__name__} import {name}\n\napp = {name}(*{arguments!r})\n")
    return str(path)


def _link(number: int, after: list[str]) -> Callable[[Any], dict[str, Any]]:
    """Its payload is the result of the task before it."""

    def link(ctx: Any) -> dict[str, Any]:
        payload = ctx.upstream[after[0]] if after else customer(0)
        stamp("link", payload["number"])
        return customer(number + 1)

    return link


def _ticking(number: int) -> Callable[[Any], str]:
    return lambda ctx: stamp_and_greet(**customer(number))
