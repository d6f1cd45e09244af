"""Puts the load's definitions, and the triggers that record each change, into a new database."""

from pathlib import Path

from tests.chaos.load.jobs import write_jobs

_HERE = Path(__file__).parent
SOURCES = [str(_HERE / "handlers" / name) for name in ("tasks.py", "workflows.py")]


def install(cluster):
    cluster.fleet.sql((_HERE.parent / "evidence" / "witness.sql").read_text())
    applied = cluster.fleet.cli("apply", *SOURCES, write_jobs(cluster))
    assert applied.returncode == 0, applied.stderr
