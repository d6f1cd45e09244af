"""Commands that act on a run."""

import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from taskcore.cli import filters, output, progress
from taskcore.cli.arguments import (
    complete_run,
    connect,
    json_option,
    run_argument,
    start_options,
    wait_option,
)
from taskcore.model.states import AMENDED_STATES, SETTLED_STATES

if TYPE_CHECKING:
    from datetime import datetime

    from taskcore import Client


def _one_or_many(command: Callable[..., None]) -> Callable[..., None]:
    with_filters: Callable[..., None] = filters.run_filters(
        filters.many_options(json_option(command))
    )
    return click.argument("run", required=False, shell_complete=complete_run)(with_filters)


@click.command()
@_one_or_many
def pause(run: str | None, as_json: bool, **many: Any) -> None:
    """Pause a run, or all that match. A batch's items in flight finish, and no more start."""
    if filters.names_one(run, "RUN", many):
        output.show_run(connect().pause(run), as_json)
    else:
        filters.act_on_many(connect().pause_many, ("pause", "paused", "run"), as_json, **many)


@click.command()
@wait_option
@_one_or_many
def resume(run: str | None, wait: bool, as_json: bool, **many: Any) -> None:
    """Resume a paused run, or all that match. A batch goes on where it was."""
    client = connect()
    if filters.names_one(run, "RUN", many, wait):
        progress.finish(client, client.resume(run), wait, as_json)
    else:
        filters.act_on_many(client.resume_many, ("resume", "resumed", "run"), as_json, **many)


@click.command()
@click.option("--reason", help="Kept with the run.")
@_one_or_many
def stop(run: str | None, reason: str | None, as_json: bool, **many: Any) -> None:
    """Stop a run, or all that match."""
    if filters.names_one(run, "RUN", many):
        output.show_run(connect().stop(run, reason), as_json)
    else:
        act = partial(connect().stop_many, reason=reason)
        filters.act_on_many(act, ("stop", "stopped", "run"), as_json, **many)


@click.command()
@click.option("--all", "everything", is_flag=True, help="Include what failed for good.")
@wait_option
@_one_or_many
def retry(run: str | None, everything: bool, wait: bool, as_json: bool, **many: Any) -> None:
    """Try a run again, or all that match; of a batch, only the items that failed or never ran.

    With filters, it leaves out runs that are in doubt, replaced, stopped or skipped, unless
    --state names that.
    """
    client = connect()
    if filters.names_one(run, "RUN", many, wait):
        progress.finish(client, client.retry(run, all=everything), wait, as_json)
    else:
        act = partial(client.retry_many, all=everything)
        filters.act_on_many(act, ("retry", "retried", "run"), as_json, **many)


@click.command()
@run_argument
@click.argument("keys", nargs=-1, metavar="[KEY]...")
@click.option(
    "--as",
    "state",
    type=click.Choice(SETTLED_STATES),
    required=True,
    help="`pending` does the work again.",
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask before settling all that is in doubt.")
@wait_option
@json_option
def settle(
    run: str, keys: tuple[str, ...], state: str, yes: bool, wait: bool, as_json: bool
) -> None:
    """Say what became of a run in doubt, or of its items: those named, or all.

    A batch that has ended redoes only the items that become pending.
    """
    client = connect()
    as_of = _confirm(client, run, state) if not (keys or yes) and sys.stdin.isatty() else None
    progress.finish(client, client.settle(run, state, keys or None, as_of=as_of), wait, as_json)


@click.command()
@run_argument
@click.argument("keys", nargs=-1, required=True, metavar="KEY...")
@click.option("--as", "state", type=click.Choice(AMENDED_STATES), required=True)
@click.option("--reason", required=True, help="Kept with each item, beside its earlier outcome.")
@json_option
def amend(run: str, keys: tuple[str, ...], state: str, reason: str, as_json: bool) -> None:
    """Record what later became of a batch's items, such as a delivery receipt.

    The run keeps its state. `retry` resends the items that have failed.
    """
    output.show_run(connect().amend(run, state, keys, reason=reason), as_json)


@click.command()
@run_argument
@start_options
@json_option
def move(run: str, at: str | None, delay: float | None, as_json: bool) -> None:
    """Change when a run starts, if it has not yet. `--in 0` starts it now."""
    if (at is None) == (delay is None):
        raise click.UsageError("Give either --at TIME or --in DURATION.")
    output.show_run(connect().move(run, at, delay=delay), as_json)


def _confirm(client: "Client", run: str, state: str) -> "datetime":
    """Asks, with the count: more items may be in doubt than when the user last looked."""
    review = client.review(run)
    if count := review.to_settle:
        items = f"{count:,} item{'s' * (count > 1)}"
        click.confirm(f"Settle {items} of run {run} as {state}?", abort=True, err=True)
    return review.as_of
