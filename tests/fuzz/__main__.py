"""Fuzz the parsers until the time is up, then try every stated limit. Exits with 1 at a fault."""

import argparse
import os
import secrets
import signal
import subprocess
import sys
import time
import traceback
import warnings
from collections import Counter
from itertools import count
from pathlib import Path
from random import Random
from tempfile import NamedTemporaryFile

import hypothesis

from tests.fuzz.caps import cap
from tests.fuzz.mutation import mutant, swollen
from tests.fuzz.targets import ONE_IN, TARGETS, attempt

_SWOLLEN_BYTES = (9_000, 60_000)
# A linear reader takes a fraction of this for the largest input, and a quadratic one far more.
_SECONDS_FOR_AN_INPUT = 5
_MUTANTS_IN_A_ROUND = 300
_SWOLLEN_IN_A_ROUND = 6


class TooSlow(BaseException):
    """No `except Exception` of the product can take it for a refusal."""


def main():
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--seconds", type=float, default=60, help="of fuzzing (default: 60)")
    parser.add_argument("--no-limits", action="store_true", help="leave out the limits' trials")
    given = parser.parse_args()
    print(f"Seed {given.seed}", flush=True)
    if os.fork() == 0:  # so that its caps bind none of the servers that the trials start
        sys.exit(_fuzz(given.seed, given.seconds))
    failed = os.wait()[1] != 0
    if not given.no_limits:
        here = Path(__file__).parent
        names = ("test_amplifiers", "test_limits", "large_limits", "workflow_limits")
        files = [here / f"{name}.py" for name in names]
        failed |= subprocess.call([sys.executable, "-m", "pytest", "-q", *files]) != 0
    sys.exit(failed)


def _fuzz(seed, seconds):
    cap(0, int(seconds) + 300, megabytes=1024)
    warnings.simplefilter("ignore")  # such as the compiler's, about a template
    signal.signal(signal.SIGPROF, _too_slow)
    hypothesis.settings.register_profile("long", database=None, deadline=None)
    hypothesis.settings.load_profile("long")
    from tests.fuzz import test_references

    properties = [test for name, test in vars(test_references).items() if name.startswith("test_")]
    tried, accepted, end = Counter(), Counter(), time.monotonic() + seconds
    for number in count():
        random = Random(f"{seed} {number}")
        for name, (_, samples, words, _) in TARGETS.items():
            inputs = [mutant(random, samples, words) for _ in range(_MUTANTS_IN_A_ROUND)]
            for size in random.choices(_SWOLLEN_BYTES, k=_SWOLLEN_IN_A_ROUND):
                inputs.append(swollen(random, samples, words, size))
            inputs = inputs[:: ONE_IN.get(name, 1)]
            tried[name] += len(inputs)
            accepted[name] += sum(_attempt(name, data) for data in inputs)
        for test in properties:
            hypothesis.seed(random.random())(test)()
        if time.monotonic() > end:
            break
    for name in TARGETS:
        print(f"{name:18}{tried[name]:10,} inputs, {accepted[name]:,} accepted")
    print(f"No fault in {tried.total():,} inputs, and {number + 1} rounds of generated ones.")


def _attempt(name, data):
    signal.setitimer(signal.ITIMER_PROF, _SECONDS_FOR_AN_INPUT)
    try:
        return attempt(name, data)
    except (Exception, TooSlow):
        traceback.print_exc()
        with NamedTemporaryFile(prefix=f"{name}-", delete=False) as file:
            file.write(data)
        sys.exit(f"A fault in {name}. Its input is in {file.name}.")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _too_slow(*_):
    raise TooSlow(f"One input took over {_SECONDS_FOR_AN_INPUT} s of CPU time.")


if __name__ == "__main__":
    main()
