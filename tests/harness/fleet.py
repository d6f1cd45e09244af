"""Real services around one database, started through the command line, each as its own role.

The client is a caller too, so a right that a role lacks fails whichever test needs it.
"""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg

from taskcore import Client
from taskcore.definitions.loading import load_definitions
from taskcore.stack.logins import private_url
from taskcore.stack.services import ROLES
from taskcore.store.db.database import Database
from taskcore.store.tasks import applying
from tests.harness import production
from tests.harness.waiting import until

ROOT = Path(__file__).parents[2]
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_URLS = ("TASKCORE_DATABASE_URL", "TASKCORE_DATABASE_DIRECT_URL", "TASKCORE_BROKER_URL")


def as_role(url, kind):
    """The owner's URL, or one through a proxy, with that role's login. Any other stays as it is."""
    return private_url(url, kind) if urlsplit(url).username == "taskcore" else url


def _is_inherited(variable):
    return "TASKCORE" not in variable or (production.IS_ON and variable.endswith("_CA_FILE"))


class Service:
    def __init__(self, fleet, words, environment, log):
        self.log_path = log
        self._fleet = fleet
        self._role = words[0]
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "taskcore", *words],
                env=environment,
                stdout=file,
                stderr=file,
                start_new_session=fleet.starts_sessions,
            )

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def own_log(self):
        """Without the failures of handlers, whose tracebacks are no fault of the service."""
        theirs = '"taskcore.failures"', '"django.tasks"', '"django_tasks"'
        return "\n".join(x for x in self.log.splitlines() if not any(map(x.count, theirs)))

    def get(self, path):
        """The status and the text of one of its pages."""
        listening = until(lambda: self._alive() and '"listening"' in self.log and self.log)
        line = next(line for line in listening.splitlines() if '"listening"' in line)
        try:
            with _direct.open(json.loads(line)["url"] + path, timeout=60) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def ready(self):
        until(lambda: self._alive() and self.get("/readyz")[0] == 200, timeout=90, every=0.05)
        return self

    def workers(self):
        return psutil.Process(self.process.pid).children()

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()
        if self._role == "runner":
            with suppress(psycopg.OperationalError):
                self.end_lease()

    def end_lease(self):
        """So that no test waits for a lease, and none needs one so short that a stall loses it."""
        statement = "update taskcore.runners set lease = 0 where name like %s"
        self._fleet.sql(statement, f"%:{self.process.pid}")

    def _alive(self):
        assert self.process.poll() is None, self.log
        return True


class Fleet:
    """Handlers reach `tests.harness.effects`; `effects` and `open` here are its other end."""

    starts_sessions = False  # one for each service

    def __init__(self, database_url, broker_url, folder):
        self.database_url = database_url
        self.broker_url = broker_url
        self.folder = folder
        self.client = Client(as_role(database_url, "caller"))
        self.owner = Client(database_url)  # for what a caller may not do
        self.sources = []
        self.services = []
        self.environment = {
            **{name: value for name, value in os.environ.items() if _is_inherited(name)},
            "TASKCORE_DATABASE_URL": database_url,
            "TASKCORE_BROKER_URL": broker_url,
            "TASKCORE_HOME": str(folder / "home"),
            "EFFECTS": str(folder),
            "PYTHONPATH": str(ROOT),
        }

    def apply(self, *sources):
        """Applies files of tasks. Runners started from now on load them."""
        self.sources = list(map(str, sources))
        database = Database(self.database_url)
        defined = load_definitions(self.sources)
        applying.apply(
            database,
            list(defined.specs.values()),
            False,
            defined.limits,
            check=defined.check,
            connections=list(defined.connections.values()),
        )
        database.close()
        return self

    def master(self, **environment):
        return self.start(["master"], environment)

    def scanner(self, period="30s", **environment):
        return self.start(["scanner"], {"TASKCORE_SCAN_PERIOD": period, **environment})

    def runner(self, *options, **environment):
        """One worker process, unless `options` say otherwise."""
        return self.start(["runner", *self.sources, "--processes=1", *options], environment)

    def up(self, *runner_options):
        """A master and a runner, both ready."""
        master, runner = self.master(), self.runner(*runner_options)
        return master.ready(), runner.ready()

    def start(self, words, environment):
        log = self.folder / f"{words[0]}-{len(self.services)}.log"
        environment = self.environment | environment
        if direct := production.past_pooler(environment["TASKCORE_DATABASE_URL"]):
            environment.setdefault("TASKCORE_DATABASE_DIRECT_URL", direct)
        for name, url in environment.items():
            if name in _URLS and words[0] in ROLES:
                environment[name] = as_role(url, ROLES[words[0]])
        self.services.append(Service(self, words, environment, log))
        return self.services[-1]

    def cli(self, *words, **environment):
        return subprocess.run(
            [sys.executable, "-m", "taskcore", *map(str, words)],
            env=self.environment | environment,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def connect(self, **options):
        return psycopg.connect(self.database_url, **options)

    def sql(self, statement, *params):
        with self.connect(autocommit=True) as conn:
            cursor = conn.execute(statement, params or None)
            return cursor.fetchall() if cursor.description is not None else None

    def stop_autovacuum(self):
        """For a test that counts reads: a vacuum at any moment has statements planned anew."""
        tables = self.sql("select tablename from pg_tables where schemaname = 'taskcore'")
        alter = "alter table taskcore.{} set (autovacuum_enabled = off)"
        self.sql(";".join(alter.format(table) for (table,) in tables))

    def effects(self, name, **matching):
        path = self.folder / f"{name}.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [each for each in map(json.loads, lines) if matching.items() <= each.items()]

    def open(self, gate):
        (self.folder / f"{gate}.gate").touch()

    def check_counters(self, run):
        """Counters equal the ledger, in one snapshot."""
        [(counted, ledger)] = self.sql(
            """select array[c.total, c.succeeded, c.skipped, c.failed, c.in_doubt, c.running],
                      (select array[count(*), count(*) filter (where state = 'succeeded'),
                                    count(*) filter (where state = 'skipped'),
                                    count(*) filter (where state = 'failed'),
                                    count(*) filter (where state = 'in_doubt'),
                                    count(*) filter (where state = 'running')]
                       from taskcore.items where ledger_id = r.ledger_id)
               from taskcore.runs r, taskcore.ledger_counts(r.ledger_id) c where r.id = %s""",
            run.id,
        )
        assert counted == ledger

    def close(self):
        for service in self.services:
            if service.process.poll() is None:
                workers = service.workers()
                service.process.kill()
                service.process.wait()
                for worker in workers:
                    with suppress(psutil.NoSuchProcess):
                        worker.kill()
            print(f"--- {service.log_path.name}\n{service.log[-3000:]}")
        self.client.close()
        self.owner.close()
        for service in self.services:
            assert "Traceback" not in service.own_log
            assert "illegal move" not in service.log
