"""`scripts/faults`."""

import logging
import math
import pickle
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import click

from tests.chaos.faults.guards import GUARDS
from tests.chaos.faults.nemesis import KINDS
from tests.chaos.promises import check
from tests.chaos.report.account import account
from tests.chaos.report.summary import Record, Summary
from tests.chaos.trial import Trial

# A run that is given a count of faults ends even if they have ceased to take effect.
_MOST_SECONDS_EACH = 10


@click.command()
@click.option("--seed", type=int, help="Fixes the faults and the load. Default: a new one.")
@click.option(
    "--seeds",
    type=click.IntRange(1),
    default=1,
    help="Share the faults or the seconds among this many parts, with consecutive seeds.",
)
@click.option("--faults", type=click.IntRange(0), help="Stop once this many have taken effect.")
@click.option("--seconds", type=click.IntRange(0), help="Or strike for this long. Default: 60.")
@click.option(
    "--break",
    "guards",
    type=click.Choice(list(GUARDS)),
    multiple=True,
    help="Remove a guard, to see it caught. May be repeated.",
)
@click.option(
    "--only",
    "kinds",
    type=click.Choice(KINDS),
    metavar="KIND",
    multiple=True,
    help="Deal only this kind of fault, named as in the summary. May be repeated.",
)
@click.option(
    "--record",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Add each finished part to this file, skip the seeds that it has, and sum up all of it. "
    "Commands with different seeds may share one at the same time.",
)
def main(seed, seeds, faults, seconds, guards, kinds, path):
    """Run a mixed load on private servers under random faults, and check every promise.

    If one is broken, it exits with 1 and keeps the logs, the database and an account.
    """
    if faults is not None and seconds is not None:
        raise click.UsageError("Give --faults or --seconds, not both.")
    if faults is None:
        each, seconds = math.inf, (60 if seconds is None else seconds) / seeds
    else:
        each = math.ceil(faults / seeds)
        seconds = 60 + each * _MOST_SECONDS_EACH
    first = random.randrange(1_000_000) if seed is None else seed
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    logging.disable()  # the callers' libraries report each fault

    record = Record(path)
    for seed in range(first, first + seeds):
        if seed not in record.parts():
            record.add(seed, _run(seed, each, seconds, guards, kinds))
    summary = sum(record.parts().values(), Summary())
    click.echo(summary)
    if summary.broken:
        sys.exit(1)
    if summary.faults.total() < (faults or 0):
        sys.exit(f"Fewer than {faults} faults took effect.")


def _run(seed, faults, seconds, guards, kinds):
    folder, began = Path(tempfile.mkdtemp(prefix=f"taskcore-faults-{seed}-")), time.monotonic()
    click.echo(f"Seed {seed}. Logs are in {folder}", err=True)
    try:
        history = Trial(folder, seed, guards, kinds).run(faults, seconds)
        breaches = check(history)
    except Exception:  # the later parts can still be run
        traceback.print_exc()
        return Summary(broken=Counter(["the fault run itself works"]))
    if breaches:
        (folder / "history.pickle").write_bytes(pickle.dumps(history))
        (folder / "account.txt").write_text(account(history, breaches))
    else:
        shutil.rmtree(folder)
    verdict = f"See {folder / 'account.txt'}" if breaches else "No promise was broken."
    took = f"{len(history.faults)} faults in {time.monotonic() - began:.0f}s"
    click.echo(f"Seed {seed}: {took}. {verdict}", err=True)
    return Summary.of(history, breaches)


if __name__ == "__main__":
    main(prog_name="scripts/faults")
