"""A graph that a test steps by hand: it ends runs itself, and takes the master's steps."""

import json
from contextlib import closing

from taskcore import App
from taskcore.definitions.checks import faults_of
from taskcore.definitions.parameters.parameters import Parameters
from taskcore.definitions.sources import Declared
from taskcore.store.db.database import Database
from taskcore.store.tasks import applying
from taskcore_master import graph
from tests.harness.by_hand import HandWorker
from tests.harness.fleet import as_role


class HandGraph:
    def __init__(self, fleet):
        self.fleet = fleet
        self.client = fleet.client
        self.database = Database(as_role(fleet.database_url, "master"))
        self.worker = HandWorker(fleet)

    def define(self, **options_by_task):
        app = App()
        for name, options in options_by_task.items():
            app.task(lambda ctx, **params: None, name=name, **options)
        specs = {n: Declared("test", t, Parameters(t)).spec() for n, t in app.tasks.items()}
        faults = faults_of(specs, ())
        assert not faults, faults
        with closing(Database(self.fleet.database_url)) as owner:
            applying.apply(owner, list(specs.values()), dry_run=False)

    def applied_at(self, since):
        self.fleet.sql("update taskcore.limits set since = %s", since)

    def settle(self):
        while graph.advance(self.database):
            pass

    def claim(self, task, count=1_000):
        return self.worker.runs(task, count)

    def end(self, claim, outcome=None, result=None):
        ending = {"outcome": outcome, "result": json.dumps(result), "error": outcome}
        self.worker.runs("", 0, [claim | ending])

    def end_for_master(self, *ending, **options):
        """As `end`, but the graph is locked meanwhile, so the round leaves the step to a master."""
        with self.database.transaction() as conn:
            conn.execute("select pg_advisory_xact_lock(taskcore.lock_key('graph', 0))")
            self.end(*ending, **options)

    def work(self, task, outcome=None, result=None):
        """Claims and ends all that the task has ready, and returns those runs."""
        ended = []
        while claims := self.claim(task):
            for claim in claims:
                self.end(claim, outcome, result)
            ended += [self.client.get(claim["id"]) for claim in claims]
        self.settle()
        return ended

    def run(self, task, outcome=None, result=None, **options):
        submitted = self.client.submit(task, **options)
        self.work(task, outcome, result)
        return submitted.refresh()

    def runs(self, task):
        return self.client.runs(task=task, limit=10_000)[::-1]

    def states(self, task):
        return [run.state for run in self.runs(task)]

    def close(self):
        self.worker.conn.close()
        self.database.close()
