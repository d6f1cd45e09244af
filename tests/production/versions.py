"""Runs `scripts/test` of the last commit on each supported PostgreSQL and Python, from conda-forge.

Each pair gets a fresh clone, so it also gets a fresh install.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from taskcore.stack.fetch import fetched
from tests.harness.fleet import ROOT

# Each version is in one pair at least. All twelve pairs would take hours.
PAIRS = ("15:3.11", "16:3.12", "17:3.13", "18:3.13")

_VERSIONS_IN_USE = """
import sys
from taskcore.stack.programs import installed_postgres
print(f"{installed_postgres().series}:{sys.version_info.major}.{sys.version_info.minor}")
"""


def passes(pair, pytest_arguments):
    postgres, python = pair.split(":")
    with tempfile.TemporaryDirectory(prefix="taskcore-versions-") as scratch:
        clone, first_on_path = Path(scratch, "clone"), Path(scratch, "bin")
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        # Links, since the whole folders would also put their own openssl and so on first.
        first_on_path.mkdir()
        (first_on_path / "python3").symlink_to(fetched("python", python) / "bin/python3")
        for name in "initdb", "psql", "pg_dump", "pg_restore":
            (first_on_path / name).symlink_to(fetched("postgresql", postgres) / "bin" / name)
        env = os.environ | {"PATH": f"{first_on_path}:{os.environ['PATH']}"}
        env.pop("TASKCORE_FETCH_SERVERS", None)
        there = {"cwd": clone, "env": env}

        subprocess.run(["scripts/setup", "dev"], check=True, **there)
        in_use = subprocess.check_output([".venv/bin/python", "-c", _VERSIONS_IN_USE], **there)
        assert in_use.decode().strip() == pair, f"The tests would run on {in_use}, not {pair}."
        return subprocess.call(["scripts/test", *pytest_arguments], **there) == 0


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other arguments go to pytest.", allow_abbrev=False
    )
    parser.add_argument("--pair", action="append", metavar="POSTGRESQL:PYTHON", help="e.g. 18:3.12")
    options, pytest_arguments = parser.parse_known_args()
    outcomes = {pair: passes(pair, pytest_arguments) for pair in options.pair or PAIRS}
    for pair, passed in outcomes.items():
        print(
            "PostgreSQL {}, Python {}:".format(*pair.split(":")), "passed" if passed else "FAILED"
        )
    return 0 if all(outcomes.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
