"""How soon a runner tries again to stop a job whose host did not answer."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from taskcore.model.kind import ConnectionFault
from taskcore.store.db.database import Database
from taskcore.store.shell import jobs
from taskcore_runner.hosts.session import HostUnreachable
from taskcore_runner.kinds.shell import sweep
from tests.harness.fleet import as_role

JOB = """insert into taskcore.jobs (
             token, run_id, attempt, host, connection, queue, losses, closed, sweeps)
         values ('1-a', 1, 1, 'far', '{"name": "far"}', 'default', 0, true, %s)"""
WAIT = "select date_part('epoch', sweep_at - now()) from taskcore.jobs"


@pytest.mark.parametrize(
    ("fault", "earlier_tries", "seconds"),
    [(HostUnreachable, 6, 30), (HostUnreachable, 200, 600), (ConnectionFault, 5, 320)],
    ids=["out of reach", "out of reach for hours", "login refused"],
)
def test_only_a_long_outage_or_a_refusal_makes_the_wait_long(
    fleet, monkeypatch, fault, earlier_tries, seconds
):
    def run(*_, **__):
        raise fault("login", "It failed.")

    host = SimpleNamespace(name="far", root="jobs", run=run)
    monkeypatch.setattr(sweep, "target_of", lambda _: SimpleNamespace(host=host))
    fleet.sql(JOB, earlier_tries)
    with closing(Database(as_role(fleet.database_url, "runner"))) as database:
        [spent] = jobs.take_spent(database, "here", None, 10)
        sweep._sweep_remote(database, spent, 1)

    [(wait,)] = fleet.sql(WAIT)
    assert seconds - 20 < wait <= seconds
