"""The load's definitions, and what the runners need to serve them."""

from pathlib import Path

from tests.chaos.evidence.history import GRACE_SECONDS, MOST_MEGABYTES, THROTTLED
from tests.chaos.load.jobs import write_jobs

_HERE = Path(__file__).parent
_MODULES = ("tasks", "workflows", "overruns", "limits", "campaigns", "versions", "orm")
_SOURCES = [str(_HERE / "handlers" / f"{name}.py") for name in _MODULES]


def install(cluster):
    """Puts them into a new database, with the triggers that record each change."""
    cluster.fleet.sql((_HERE.parent / "evidence" / "witness.sql").read_text())
    write_jobs(cluster)
    applied = apply(cluster, version=1)
    assert applied.returncode == 0, applied.stderr
    for task in ("per_tenant", "send_per_tenant"):
        cluster.fleet.client.throttle(task, tenant=THROTTLED, concurrency=1)


def apply(cluster, version):
    """Returns the ended command, which fails while PostgreSQL is away."""
    jobs = cluster.folder / "jobs.yaml"
    return cluster.fleet.cli("apply", *_SOURCES, jobs, CHAOS_VERSION=str(version))


def runner_words(name):
    """One runner has no Django, which changes how a worker calls every handler."""
    sources = _SOURCES[:-1] if name == "runner 3" else _SOURCES
    limits = [f"--grace={GRACE_SECONDS}s", f"--max-memory={MOST_MEGABYTES}M"]
    return [*sources, "--processes=1", "--drain=300ms", *limits]


def runner_environment(name):
    return {"CHAOS_RUNNER": name}
