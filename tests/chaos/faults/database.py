"""The run's PostgreSQL, with what an administrator can do to it."""

import os
import shutil
import subprocess
from urllib.parse import urlsplit

import psycopg

from taskcore.stack import programs
from taskcore.stack.daemon import Daemon
from taskcore.stack.postgres import Postgres, _access_to
from taskcore.stack.servers import _told_to_fetch
from tests.chaos.faults.disk import Disk
from tests.harness.waiting import until

# The disk is memory, so little of it goes to the write-ahead log.
_SETTINGS = """
shared_buffers = 64MB
min_wal_size = 32MB
max_wal_size = 128MB
wal_keep_size = 64MB
log_line_prefix = '%m [%p] %u %e '
"""
_ROLES = """\
create role administrator login superuser password '{password}'
create role neighbour login password '{password}'
"""
_IS_SYNCHRONOUS = "select true from pg_stat_replication where sync_state = 'sync'"


class DatabaseServer(Postgres):
    """It has a disk of its own. Its log is outside, so that a full disk does not cut that short."""

    def __init__(self, home):
        self.disk = Disk(home / "disk")
        super().__init__(self.disk.path, _told_to_fetch())
        self._home = home
        self._daemon = Daemon(home, "postgresql")

    def url_of(self, role):
        parts = urlsplit(self.url)
        return parts._replace(netloc=parts.netloc.replace(parts.username, role, 1)).geturl()

    def administer(self, *statements):
        """Returns the first value of the last statement, if it has one."""
        with psycopg.connect(self.url_of("administrator"), autocommit=True) as conn:
            cursor = [conn.execute(each) for each in statements][-1]
            return (cursor.fetchone() or [None])[0] if cursor.description else None

    def configure(self, name, value):
        """For the sessions that are open, too."""
        self.administer(f"alter system set {name} = '{value}'", "select pg_reload_conf()")

    def watch_log(self, state):
        """A function that says whether Taskcore has met an error with that SQLSTATE since."""
        log = self._daemon.log
        start = log.stat().st_size

        def was_met():
            with log.open(errors="replace") as file:
                file.seek(start)
                return any(f" {state} " in x and "] taskcore" in x for x in file)

        return was_met

    def follow(self, primary):
        """Starts as a synchronous replica, so that no acknowledged commit can be lost."""
        self._programs = primary._programs
        self.data.mkdir(mode=0o700, parents=True)
        if account := programs.postgres_account():
            os.chown(self.data, account["user"], account["group"])
        shutil.copy(primary._identity_file, self._identity_file)
        with _access_to(self.data) as options:
            command = [self._programs.bin / "pg_basebackup", "--checkpoint=fast", "--no-manifest"]
            command += ["--write-recovery-conf", "--pgdata", options["env"]["PGDATA"]]
            command += ["--dbname", primary.url_of("administrator")]
            copied = subprocess.run(command, capture_output=True, text=True, **options)
        assert copied.returncode == 0, copied.stderr
        self.start()
        primary.configure("synchronous_standby_names", "*")
        until(lambda: primary.administer(_IS_SYNCHRONOUS), every=0.1)
        # Commits wait for the replica only once the checkpointer has read the setting. This one
        # does, and so the replica has all the earlier ones too.
        primary.administer("checkpoint", "select pg_logical_emit_message(true, '', '')")

    def keep_data(self):
        """Copies the files of the stopped server to where they outlive its disk."""
        if not self.disk.refusal:
            subprocess.run(["cp", "-a", self.directory, self._home], check=True)

    def discard(self):
        self.kill()
        self.stop()
        shutil.rmtree(self.directory, ignore_errors=True)
        self.disk.close()

    def _create_cluster(self, password):
        super()._create_cluster(password)
        with (self.data / "postgresql.conf").open("a") as configuration:
            configuration.write(_SETTINGS)
        single = "postgres --single --exit_on_error=on postgres"
        self._run(self.data, single, _ROLES.format(password=password))
