"""Private servers and the services on them. Each service reaches each server through a proxy."""

import threading
from contextlib import ExitStack, closing

import psutil

from taskcore.stack.postgres import create_private_roles
from taskcore.stack.processes import family_of, kill_all, marked_with
from taskcore.stack.servers import Servers
from taskcore.store.schema.migrator import migrate
from tests.chaos.load.install import install, runner_environment, runner_words
from tests.harness.fleet import Fleet
from tests.harness.proxy import Proxy

LEASE = 3
RETENTION = 20
_SIZES = {"master": 2, "scanner": 2, "runner": 3}


class Member:
    """One place in the fleet, which a new process takes after each crash."""

    def __init__(self, cluster, role, number):
        self.role = role
        self.name = f"{role} {number}"
        self._cluster = cluster
        self._environment = {
            "TASKCORE_DATABASE_URL": cluster.link(self.name, "postgres").url,
            "TASKCORE_BROKER_URL": cluster.link(self.name, "rabbitmq").url,
            "TASKCORE_LEASE": f"{LEASE}s",
            "TASKCORE_RETENTION": f"{RETENTION}s",
            "TASKCORE_SCAN_PERIOD": "500ms",
        }

    def start(self):
        words, environment = [self.role], self._environment
        if self.role == "runner":
            words += runner_words(self.name)
            environment = environment | runner_environment(self.name)
        with self._cluster.starting:
            if not self._cluster.stopped:
                self.service = self._cluster.fleet.start(words, environment)

    @property
    def is_alive(self):
        return self.service.process.poll() is None

    @property
    def has_started(self):
        return "duty is working" in self.service.log

    def unreadiness(self):
        """What it says keeps it from being ready, if anything."""
        # A master's web process starts after its duties, and `get` would wait for it only briefly.
        if not (self.has_started and '"listening"' in self.service.log):
            return "it has not started"
        try:
            status, text = self.service.get("/readyz")
        except OSError as error:
            return f"/readyz: {error}"
        return None if status == 200 else text


class Cluster(ExitStack):
    """Whatever it starts ends with its `with` block."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.endless_mark = {"ENDLESS_JOB_OF": str(folder)}
        self.servers = Servers(folder / "servers")
        self.links = {}  # by who connects, and to which server
        self.members = []
        self.starting = threading.Lock()
        self.stopped = False

    def prepare(self):
        self.callback(self._stop_servers)
        self.servers.start()
        migrate(self.servers.database_url)
        create_private_roles(self.servers.database_url)
        self.fleet = Fleet(self.servers.database_url, self.servers.broker_url, self.folder)
        self.callback(lambda: kill_all(self.endless_jobs()))
        self.callback(self.stop_services)
        install(self)

    def start_services(self):
        self.members = [
            Member(self, role, number + 1) for role in _SIZES for number in range(_SIZES[role])
        ]
        for member in self.members:
            member.start()

    def stop_services(self):
        with self.starting:
            self.stopped = True
        running = [each.process for each in self.fleet.services if each.process.poll() is None]
        kill_all(process for each in running for process in family_of(psutil.Process(each.pid)))
        for each in running:
            each.wait()

    def endless_jobs(self):
        """Their processes that are still alive."""
        return marked_with(self.endless_mark)

    def link(self, who, server, url=None):
        proxy = self.enter_context(closing(Proxy(url or getattr(self.servers, server).url)))
        self.links[who, server] = proxy
        return proxy

    def restart(self, name):
        server = getattr(self.servers, name)
        with self.starting:
            if self.stopped:
                return
            server.launch()
        # It has a new port if another program took the old one while it was down.
        for (_, to), proxy in self.links.items():
            if to == name or (to, name) == ("warehouse", "postgres"):
                proxy.port = server.port
        self.fleet.database_url = self.servers.database_url
        server.start()

    def _stop_servers(self):
        self.servers.rabbitmq.kill()
        self.servers.stop()
