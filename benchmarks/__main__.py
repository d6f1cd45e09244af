"""The command line."""

import signal
import sys
import tempfile
from pathlib import Path

import click

from benchmarks import report
from benchmarks.rounds import measure
from benchmarks.row import Row
from benchmarks.rows import ROWS
from benchmarks.turn import ROOT, BrokenTurn
from taskcore.model.errors import TaskcoreError
from taskcore.stack.servers import Servers

_LISTING = "\n".join(["\b", "Rows:", *(f"  {row.name:<12}{row.title}" for row in ROWS.values())])
_PEERS = sorted({side.lower() for row in ROWS.values() for side in row.context})


def _peers(context: click.Context, option: click.Parameter, text: str) -> list[str]:
    choice = click.Choice(_PEERS, case_sensitive=False)
    return [choice.convert(name.strip(), option, context) for name in text.split(",")]


def _narrowed(rows: list[Row], text: str) -> list[Row]:
    """The rows with only the sides that `--sides` names. One that is left with none is dropped."""
    known = list(dict.fromkeys(side for row in rows for side in (*row.sides, *row.context)))
    chosen = []
    for start in text.lower().split(","):
        matching = [side for side in known if side.lower().startswith(start.strip())]
        if not matching:
            sides = ", ".join(map(repr, known))
            message = f"No side starts with {start!r}. These rows have {sides}."
            raise click.BadParameter(message, param_hint="--sides")
        chosen += matching
    return [row for row in (each.only(chosen) for each in rows) if row.sides or row.context]


@click.command(epilog=_LISTING)
@click.argument("names", nargs=-1, metavar="[ROW]...", type=click.Choice(list(ROWS)))
@click.option(
    "--scale",
    type=click.FloatRange(0, min_open=True),
    default=1.0,
    show_default=True,
    help="Multiplies every count. The targets are set for 1.",
)
@click.option(
    "--rounds",
    type=click.IntRange(1),
    default=3,
    show_default=True,
    help="Each figure is the median of this many.",
)
@click.option(
    "--peers",
    default=", ".join(_PEERS),
    show_default=True,
    callback=_peers,
    help="Those to run, with commas between. One that a target depends on always runs.",
)
@click.option(
    "--sides",
    default="",
    help="Run only the sides whose names start with one of these, such as default,pgqueuer. "
    "A target that needs another side is not judged.",
)
@click.option(
    "--json",
    "path",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    default=ROOT / "benchmarks" / "results.json",
    help="Where the figures go. Default: benchmarks/results.json.",
)
def main(
    names: tuple[str, ...], scale: float, rounds: int, peers: list[str], sides: str, path: Path
) -> None:
    """Measure each ROW, or all, on private servers.

    Exits with 1 if a target is missed, and with 2 if a row could not be measured.
    """
    rows = _narrowed([ROWS[name] for name in names or ROWS], sides)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # so that the servers are stopped
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="taskcore-benchmark-") as home:
        servers = Servers(Path(home), fetch=True)
        try:
            servers.start()
            conditions = report.conditions(servers, scale, rounds)
            results = [measure(row, servers, scale, rounds, peers) for row in rows]
        except (BrokenTurn, TaskcoreError) as error:
            click.echo(error, err=True)
            sys.exit(2)
        finally:
            servers.stop()
    click.echo(report.as_text(conditions, results))
    path.write_text(report.as_json(conditions, results))
    click.echo(f"The figures of each round are in {path}.", err=True)
    if any(result.fault for result in results):
        sys.exit(2)
    sys.exit(0 if all(result.holds for result in results) else 1)


if __name__ == "__main__":
    main(prog_name="scripts/benchmark")
