"""`taskcore up` over a running private stack whose schema lacks a breaking migration."""

import psycopg

from taskcore.stack.stack import Stack
from tests.production.stack.test_up import greeting, service, write_source
from tests.stack.shell import Shell

# A later migration has renamed `troubles`, so an empty table stands in for it.
UNDO = """
    create table taskcore.troubles (kind text constraint troubles_kind_check check (true));
    alter table taskcore.migrations drop breaking;
    alter table taskcore.runs drop missed;
    alter table taskcore.runners drop migration;
    delete from taskcore.migrations where number = 12"""


def test_up_stops_the_services_migrates_and_starts_them_again(tmp_path):
    shell = Shell(tmp_path, tmp_path / "home")
    write_source(shell, "hello")
    try:
        shell.run("up", "tasks.py", "--detach")
        runner = service(shell, "runner")
        with psycopg.connect(Stack(shell.home).addresses["TASKCORE_DATABASE_URL"]) as conn:
            conn.execute(UNDO)
        assert "Stopping the services" in shell.run("up", "--detach").stderr
        assert not runner.is_running()
        assert greeting(shell) == "hello"
    finally:
        shell.run("down")
