"""Commands that run one service in the foreground. The services are found by entry point."""

import os
from collections.abc import Callable
from typing import Any

import click

from taskcore.cli import output
from taskcore.cli.arguments import DurationType, SizeType, connect, json_option
from taskcore.model.drain import SAFE_SECONDS, UNSAFE_SECONDS


def _listening(command: Callable[..., None]) -> Callable[..., None]:
    host = click.option("--host", default="127.0.0.1", show_default=True, help="Where to listen.")
    port = click.option(
        "--port",
        type=click.IntRange(0, 65535),
        default=0,
        help="For HTTP, with /metrics, /healthz and /readyz. Default: any; the log names it.",
    )
    return host(port(command))


def _serve(service: str, **options: Any) -> None:
    from importlib.metadata import entry_points

    from taskcore import settings
    from taskcore.store.db.database import connection_options

    # A service keeps reconnecting while the database is down. Check the URL now, or the service
    # would retry a malformed one for ever.
    connection_options(settings.database_url())
    entry_points(group="taskcore.services")[service].load()(**options)


@click.command()
@_listening
def master(**options: Any) -> None:
    """Run a master. It tells runners of work, and serves the console and the API."""
    _serve("master", **options)


@click.command()
@_listening
def scanner(**options: Any) -> None:
    """Run a scanner. It turns the timers that are due soon into scheduled runs."""
    _serve("scanner", **options)


@click.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...", type=click.Path(readable=False))
@click.option(
    "--queue",
    "queues",
    multiple=True,
    default=["default"],
    show_default=True,
    help="A queue to serve; may be repeated. '*' is every queue.",
)
@click.option(
    "--processes",
    type=click.IntRange(1, 256),
    default=lambda: min(os.cpu_count() or 1, 4),
    help="Worker processes. Default: one for each core, up to 4.",
)
@click.option(
    "--slots",
    type=click.IntRange(1, 10_000),
    help="Runs or items at once, in each process. Default: 128, and quick runs are claimed a few "
    "for each slot.",
)
@click.option(
    "--connections",
    type=click.IntRange(1, 1_000),
    help="Transactional handlers and loads at once, in each process. Default: 8, or fewer if that "
    "would make over 32 in all.",
)
@click.option(
    "--isolated-processes",
    type=click.IntRange(1, 1_000),
    default=lambda: min(max(os.cpu_count() or 1, 16), 32),
    help="The most processes for isolated calls. Default: one for each core, from 16 to 32.",
)
@click.option(
    "--max-memory",
    type=SizeType(),
    help="Replace a worker process that uses more, such as 1G, once its work is done.",
)
@click.option("--snapshot", hidden=True)  # from `up --reload`
@click.option(
    "--drain",
    type=DurationType(),
    help=f"How long work may finish after SIGTERM. Default: {SAFE_SECONDS:g}s, and "
    f"{UNSAFE_SECONDS / 3600:g}h for work that is unsafe to redo.",
)
@click.option(
    "--grace",
    type=DurationType(),
    default="10s",
    show_default=True,
    help="How long a handler may ignore a stop or a timeout.",
)
@click.option(
    "--ephemeral",
    is_flag=True,
    help="Local shell jobs end with this runner, as in a container: wait for them as it drains.",
)
@_listening
def runner(sources: tuple[str, ...], queues: tuple[str, ...], **options: Any) -> None:
    """Run a runner for task files' tasks, and those of each SOURCE: a .py file or module:app."""
    from taskcore.model.options import read_identifier

    named = [name for given in queues for name in given.split(",")]
    chosen = None if "*" in named else list(map(read_identifier, named))
    options["connections"] = options["connections"] or max(1, min(8, 32 // options["processes"]))
    options["reserves"] = options["slots"] is None
    options["slots"] = options["slots"] or 128
    _serve("runner", sources=list(sources), queues=chosen, **options)


@click.command()
@click.option("--lost", is_flag=True, help="Also those that were given up in the last day.")
@json_option
def runners(lost: bool, as_json: bool) -> None:
    """List the runners."""
    found = connect().runners(lost=lost)
    if as_json:
        return output.print_json_array(found)
    rows = (
        (
            *(r.id, r.name, r.state, ",".join(r.queues or "*")),
            *(len(r.workers), r.slots, output.local_time(r.started_at), " ".join(r.tasks)),
        )
        for r in found
    )
    headers = ("RUNNER", "NAME", "STATE", "QUEUES", "WORKERS", "SLOTS", "STARTED", "TASKS")
    return output.print_table(headers, rows, "No runners.")
