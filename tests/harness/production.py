"""The private servers as a platform team would run them: behind PgBouncer, and over TLS."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest
import trustme

from taskcore.stack import programs
from taskcore.stack.logins import private_login
from taskcore.stack.ports import free_port, is_listening
from taskcore.stack.servers import Servers
from taskcore.store.access.roles import KINDS
from tests.harness.programs import program
from tests.harness.waiting import until

# With this set, `servers` in every test is a ProductionServers, and `fleet.client` is a caller.
IS_ON = bool(os.environ.get("TEST_AS_PRODUCTION"))

_POOLER = """
[databases]
* = host=localhost port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
pool_mode = transaction
default_pool_size = {size}
max_client_conn = 1000
server_round_robin = 1
server_login_retry = 1
auth_type = scram-sha-256
auth_file = users.txt
client_tls_sslmode = prefer
client_tls_cert_file = server.pem
client_tls_key_file = server.pem
server_tls_sslmode = {server_tls}
server_tls_ca_file = ca.pem
log_connections = 0
log_disconnections = 0
"""
_BROKER = """
listeners.ssl.1 = 127.0.0.1:{port}
ssl_options.certfile = server.pem
ssl_options.keyfile = server.pem
"""
# The last two are for the tests' own connections.
_CA_VARIABLES = (
    *("TASKCORE_DATABASE_CA_FILE", "TASKCORE_BROKER_CA_FILE"),
    *("PGSSLROOTCERT", "SSL_CERT_FILE"),
)
_server_ports = {}  # by the port of the pooler in front


def on_port(url, port, host="127.0.0.1"):
    parts = urlsplit(url)
    return parts._replace(netloc=f"{parts.netloc.rpartition('@')[0]}@{host}:{port}").geturl()


def past_pooler(url):
    """None unless `url` is a pooler's."""
    parts = urlsplit(url)
    port = None if "," in parts.netloc else _server_ports.get(parts.port)  # a list of hosts
    return port and on_port(url, port)


def pooler_users(owner):
    logins = [("taskcore", urlsplit(owner).password), *(private_login(owner, k) for k in KINDS)]
    return "".join(f'"{name}" "{password}"\n' for name, password in logins)


class Pooler:
    """PgBouncer in transaction mode. Each transaction gets the next session in turn."""

    def __init__(self, server_port, users, certificates, size=50, server_tls="verify-full"):
        self.port = free_port()
        # It will not run as root, and another user cannot enter pytest's directories.
        self.folder = Path(tempfile.mkdtemp(prefix="taskcore-pooler-"))
        shutil.copytree(certificates, self.folder, dirs_exist_ok=True)
        (self.folder / "users.txt").write_text(users)
        configuration = _POOLER.format(
            server_port=server_port, port=self.port, size=size, server_tls=server_tls
        )
        (self.folder / "pgbouncer.ini").write_text(configuration)
        if account := programs.postgres_account():
            for path in (self.folder, *self.folder.iterdir()):
                os.chown(path, account["user"], account["group"])
        with (certificates.parent / f"pgbouncer-{self.port}.log").open("w") as log:
            command = [program("pgbouncer"), "pgbouncer.ini"]
            self._process = subprocess.Popen(command, cwd=self.folder, stderr=log, **account)
        until(lambda: self._process.poll() is not None or is_listening(self.port))
        assert self._process.poll() is None, Path(log.name).read_text()
        _server_ports[self.port] = server_port

    def close(self):
        del _server_ports[self.port]
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.folder)


class TlsServers(Servers):
    """Both also speak TLS, with a certificate for these names from an authority of their own."""

    def __init__(self, home, names=("127.0.0.1", "localhost")):
        super().__init__(home)
        self.certificates = home / "certificates"
        self.certificates.mkdir(parents=True)
        self.ca_file = str(self.certificates / "ca.pem")
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        self._pem = authority.issue_cert(*names).private_key_and_cert_chain_pem
        self._pem.write_to_path(self.certificates / "server.pem")
        self._tls_port = free_port()
        (self.rabbitmq.directory / "conf.d").mkdir(parents=True)
        self._pem.write_to_path(self.rabbitmq.directory / "server.pem")
        (self.rabbitmq.directory / "conf.d/tls.conf").write_text(
            _BROKER.format(port=self._tls_port)
        )

    @property
    def broker_url(self):
        return on_port(self.rabbitmq.url, self._tls_port).replace("amqp:", "amqps:")

    def start(self):
        super().start()
        data = self.postgres.data
        if not (pem := data / "server.pem").exists():
            self._pem.write_to_path(pem)
            pem.chmod(0o600)
            os.chown(pem, data.stat().st_uid, data.stat().st_gid)
            with (data / "postgresql.conf").open("a") as configuration:
                configuration.write("ssl = on\nssl_cert_file = 'server.pem'\n")
                configuration.write("ssl_key_file = 'server.pem'\n")
            os.kill(self.postgres.pid, signal.SIGHUP)
            until(lambda: _accepts(self.postgres.url + "?sslmode=require"))
        until(lambda: is_listening(self._tls_port))

    def pooler(self, size=50, more_users=""):
        users = pooler_users(self.postgres.url) + more_users
        return Pooler(self.postgres.port, users, self.certificates, size)


class ProductionServers(TlsServers):
    """While they run, every connection that this process or a fleet makes verifies them."""

    def __init__(self, home):
        super().__init__(home)
        self._pooler = None
        start_broker = self.rabbitmq.start

        def start_without_tls():
            with pytest.MonkeyPatch.context() as patch:  # it logs in at its plain port
                patch.delenv("TASKCORE_BROKER_CA_FILE", raising=False)
                start_broker()
            until(lambda: is_listening(self._tls_port))

        self.rabbitmq.start = start_without_tls

    @property
    def database_url(self):
        return on_port(self.postgres.url, self._pooler.port)

    def start(self):
        super().start()
        if self._pooler is None:
            self._pooler = self.pooler()
            self._patch = pytest.MonkeyPatch()
            for name in _CA_VARIABLES:
                self._patch.setenv(name, self.ca_file)
            self._patch.setenv("PGSSLMODE", "verify-full")
        until(lambda: _accepts(self.database_url))

    def stop(self):
        if self._pooler is not None:
            self._patch.undo()
            self._pooler.close()
        super().stop()


def _accepts(url):
    with suppress(psycopg.OperationalError), psycopg.connect(url, connect_timeout=5) as conn:
        return conn.execute("select true").fetchone()
