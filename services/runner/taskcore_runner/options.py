"""What `taskcore runner` was told."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RunnerOptions:
    """`slots`, `connections` and `max_memory` are for each worker process.

    `queues` is None for every queue. `snapshot` is the file that `up --reload` keeps. With
    `reserves`, a worker may claim more quick runs than it has slots.
    """

    sources: list[str]
    queues: list[str] | None
    processes: int
    slots: int
    reserves: bool
    connections: int
    isolated_processes: int
    max_memory: int | None
    snapshot: str | None
    drain: float | None
    grace: float
    ephemeral: bool = False
