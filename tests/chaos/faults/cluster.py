"""Private servers and the services on them. Each service reaches each server through a proxy."""

import itertools
import threading
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import psutil

from taskcore.stack.postgres import create_private_roles
from taskcore.stack.processes import family_of, kill_all, marked_with
from taskcore.stack.servers import Servers
from taskcore.stack.services import ROLES
from taskcore.store.schema.migrator import migrate
from tests.chaos.faults.database import DatabaseServer
from tests.chaos.load.connections import Connections
from tests.chaos.load.install import install, runner_environment, runner_words
from tests.harness.fleet import Fleet, as_role
from tests.harness.production import on_port
from tests.harness.proxy import Proxy

LEASE = 3
RETENTION = 20
_SIZES = {"master": 2, "scanner": 2, "runner": 3}


class _Fleet(Fleet):
    """The run asks the database several questions a second, so it keeps its connections."""

    # Linux may share the CPU by session, and then services that start would starve the proxies.
    starts_sessions = True

    def __init__(self, *args):
        super().__init__(*args)
        self.connections = Connections(autocommit=True)

    def connect(self, **_):
        return self.connections.borrow(self.database_url)


class Member:
    """One place in the fleet, which a new process takes after each crash."""

    def __init__(self, cluster, role, number):
        self.role = role
        self.name = f"{role} {number}"
        self.ending = threading.Lock()
        self._cluster = cluster
        url = as_role(cluster.link(self.name, "postgres").url, ROLES[role])
        # Both ways to follow a failover are used: one address, and a list of hosts.
        if number % 2 == 0:
            url = on_port(url, f"{urlsplit(url).port},{cluster.other_host(self.name)}")
        self._environment = {
            "TASKCORE_DATABASE_URL": url,
            "TASKCORE_BROKER_URL": cluster.link(self.name, "rabbitmq").url,
            "TASKCORE_LEASE": f"{LEASE}s",
            "TASKCORE_RETENTION": f"{RETENTION}s",
            "TASKCORE_SCAN_PERIOD": "500ms",
        }

    def start(self):
        words, environment = [self.role], self._environment
        if self.role == "runner":
            words += runner_words(self.name)
            self.version = self._cluster.version
            environment = environment | runner_environment(self.name)
            environment["CHAOS_VERSION"] = str(self.version)
        with self._cluster.starting:
            if not self._cluster.stopped:
                self.service = self._cluster.fleet.start(words, environment)

    @property
    def pid(self):
        return self.service.process.pid

    @property
    def is_alive(self):
        return self.service.process.poll() is None

    @property
    def has_started(self):
        return "duty is working" in self.service.log

    def unreadiness(self):
        """What it says keeps it from being ready, if anything."""
        if not self.is_alive:
            return "it has ended"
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
        self._other_hosts = {}  # the second link of each member that lists two hosts
        self._database_numbers = itertools.count(1)
        self._databases = []
        self.members = []
        self.version = 1  # of the code that is applied
        self.starting = threading.Lock()
        self.stopped = False

    def prepare(self):
        self.callback(self._stop_servers)
        self.servers.postgres = self.new_database()
        self.servers.start()
        migrate(self.servers.database_url)
        create_private_roles(self.servers.database_url)
        self.fleet = _Fleet(self.servers.database_url, self.servers.broker_url, self.folder)
        self.callback(self.fleet.connections.close)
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

    def other_host(self, who):
        """The address of the host that is not the primary. It is down, or is a replica."""
        proxy = self.enter_context(closing(Proxy(self.servers.database_url)))
        self._other_hosts[who], proxy.port = proxy, None
        return urlsplit(proxy.url).netloc.rpartition("@")[2]

    def new_database(self):
        server = DatabaseServer(self.folder / "servers" / f"db{next(self._database_numbers)}")
        self._databases.append(server)
        return server

    def add_replica(self):
        replica = self.new_database()
        replica.follow(self.servers.postgres)
        for proxy in self._other_hosts.values():
            proxy.port = replica.port
        return replica

    def switch_to(self, replica):
        """Leads each single address to it, and discards the primary, which has ended."""
        primary, self.servers.postgres = self.servers.postgres, replica
        for who, other in self._other_hosts.items():
            self._other_hosts[who], self.links[who, "postgres"] = self.links[who, "postgres"], other
            self._other_hosts[who].port = None
        self._lead_to("postgres")
        self._databases.remove(primary)
        primary.discard()

    def restart(self, name):
        server = getattr(self.servers, name)
        with self.starting:
            if self.stopped:
                return
            server.launch()
        self._lead_to(name)  # it has a new port if another program took the old one
        server.start()

    def _lead_to(self, name):
        for (_, to), proxy in self.links.items():
            if to == name or (to, name) == ("warehouse", "postgres"):
                proxy.port = getattr(self.servers, name).port
        url = self.servers.database_url
        self.fleet.database_url = self.fleet.environment["TASKCORE_DATABASE_URL"] = url

    def _stop_servers(self):
        self.servers.rabbitmq.kill()
        self.servers.stop()
        self.servers.postgres.keep_data()
        for each in self._databases:
            each.discard()
