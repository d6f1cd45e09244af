"""The manual's backup and restore, onto new servers that get their logins from `taskcore roles`."""

import json
import shutil
import subprocess
from collections import Counter
from contextlib import closing

import psycopg
import pytest

from taskcore import App, Publisher
from taskcore.stack import programs
from taskcore.stack.servers import Servers
from tests.harness import effects
from tests.harness.databases import new_database
from tests.harness.fleet import Fleet
from tests.harness.loaders import numbers
from tests.harness.waiting import until

app = App("restore")

COUNT, HALF = 2_000, 1_000


def hold(item):
    if int(item.key) >= HALF:
        effects.wait_at("second half")


@app.batch(items=numbers, concurrency=8)
def send(ctx, item):
    hold(item)
    effects.record("sent", key=item.key)


@app.batch(items=numbers, concurrency=2, transactional=True)
def pay(ctx, item):
    ctx.db.execute("insert into paid values (%s)", [int(item.key)])
    hold(item)


@app.task(after=["send"], message="restore.report")
def report(ctx): ...


def tool(name, *words):
    """From the release that the servers run, since an older pg_dump refuses a newer server."""
    path = programs.postgres(None, False).bin / name
    subprocess.run([path, *map(str, words)], check=True, capture_output=True)


def settings_in(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines())


@pytest.fixture
def new_servers(tmp_path):
    servers = Servers(tmp_path / "new servers")
    try:
        servers.postgres.start()
        servers.rabbitmq.launch()  # only so that it has an address
        servers.rabbitmq.wipe()
        yield servers
    finally:
        servers.rabbitmq.kill()
        servers.stop()


def import_at_boot(broker, definitions):
    """With the owner's login added, by which `start` knows that the broker is ready."""
    own = json.loads((broker.directory / "definitions.json").read_text())
    folder = broker.directory / "imported"
    folder.mkdir()
    shutil.copy(definitions, folder / "1.json")
    owner = {"users": own["users"][-1:], "permissions": own["permissions"][-1:]}
    (folder / "2.json").write_text(json.dumps(owner))
    (broker.directory / "conf.d/import.conf").write_text("definitions.local.path = imported\n")
    broker.start()


@pytest.mark.timeout(600)
def test_a_dump_from_the_middle_of_a_batch_restores_and_finishes(own, new_servers, tmp_path):
    own.sql("create table paid (n integer)")
    own.up()
    batches = [own.client.submit(task, {"count": COUNT}) for task in ("send", "pay")]
    own.client.schedule("report", "later", delay="30d")
    until(lambda: batches[0].refresh().items.succeeded == HALF, timeout=120)
    until(lambda: batches[1].refresh().items.succeeded, timeout=120)
    tool("pg_dump", "--format=custom", "--file", tmp_path / "dump", own.database_url)
    assert own.sql("select from taskcore.items where state = 'running'")
    for service in own.services:
        service.kill()

    (folder := tmp_path / "restored").mkdir()
    with (
        new_database(new_servers.database_url, "template0") as url,
        closing(Fleet(url, new_servers.broker_url, folder)) as new,
    ):
        tool("pg_restore", "--no-owner", "--no-acl", "-1", "--dbname", url, tmp_path / "dump")
        for command in (["migrate"], ["roles", folder]):
            assert (done := new.cli(*command)).returncode == 0, done.stderr
        tool("psql", "--set=ON_ERROR_STOP=1", "--file", folder / "roles.sql", url)
        import_at_boot(new_servers.rabbitmq, folder / "rabbitmq.json")
        logins = {k: settings_in(folder / f"{k}.env") for k in ("master", "runner", "publisher")}
        runner_role = psycopg.conninfo.conninfo_to_dict(logins["runner"]["TASKCORE_DATABASE_URL"])
        new.sql(f"grant insert on paid to {runner_role['user']}")
        new.open("second half")
        new.sources = own.sources
        new.master(**logins["master"]).ready()
        new.runner(**logins["runner"]).ready()

        for run in batches:
            assert new.owner.wait(run.id, 120).state == "succeeded"
            new.check_counters(run)
        sent = Counter(int(each["key"]) for each in own.effects("sent") + new.effects("sent"))
        assert sent == dict.fromkeys(range(COUNT), 1)
        assert new.sql("select count(*), count(distinct n) from paid") == [(COUNT, COUNT)]
        with Publisher(logins["publisher"]["TASKCORE_BROKER_URL"]) as publisher:
            publisher.publish("restore.report", {})
        until(lambda: len(new.owner.runs(task="report", state="succeeded")) == 2)
        assert [timer.key for timer in new.owner.timers()] == ["later"]
