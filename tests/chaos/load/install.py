"""The load's definitions, and what the runners need to serve them."""

from pathlib import Path

from tests.chaos.load.jobs import write_jobs

_HERE = Path(__file__).parent
_SOURCES = [str(_HERE / "handlers" / name) for name in ("tasks.py", "workflows.py")]


def install(cluster):
    """Puts them into a new database, with the triggers that record each change."""
    cluster.fleet.sql((_HERE.parent / "evidence" / "witness.sql").read_text())
    write_jobs(cluster)
    applied = apply(cluster, version=1)
    assert applied.returncode == 0, applied.stderr


def apply(cluster, version):
    """Returns the ended command, which fails while PostgreSQL is away."""
    jobs = cluster.folder / "jobs.yaml"
    return cluster.fleet.cli("apply", *_SOURCES, jobs, CHAOS_VERSION=str(version))


def runner_words(name):
    return [*_SOURCES, "--processes=1", "--drain=300ms"]


def runner_environment(name):
    return {"CHAOS_RUNNER": name}
