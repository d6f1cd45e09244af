"""The guides to task files and to moving jobs, followed with the test's own hosts and paths."""

import re
import shlex
import tomllib
from urllib.parse import urlsplit

import pytest

from tests.harness.sshd import Sshd
from tests.harness.waiting import until

SAY_ARGUMENTS = '#!/bin/sh\necho "$@"\n'


def log_of(reader, run):
    """Once it has succeeded."""
    assert run.wait(timeout=120).state == "succeeded", run.error
    return "\n".join(line.text for line in reader.client.logs(run.id))


@pytest.fixture
def sshd(reader):
    """A host that the reader's own key and known_hosts already suit."""
    started = Sshd(reader.folder / "sshd")
    reader.write("me/.ssh/id_ed25519", started.key.read_text())
    reader.write("me/.ssh/known_hosts", f"[127.0.0.1]:{started.port} {started.host_key}\n")
    reader.fleet.environment["HOME"] = str(reader.folder / "me")
    reader.fleet.environment.pop("SSH_AUTH_SOCK", None)
    yield started
    started.close()


@pytest.mark.follows("docs/task-files.md")
def test_task_files_render_their_parameters_and_elements(page, reader):
    reader.write("etl/extract.sh", SAY_ARGUMENTS)
    reader.define(page.take("yaml", "greetings"), "greetings.yaml")
    reader.define(page.take("yaml", "list_tables"), "tables.yaml")
    reader.define(page.take("yaml", "billing", {"/opt/etl": reader.folder / "etl"}), "tasks.yaml")
    hello = reader.client.submit("hello", {"name": "Ada"}, time="2026-03-01T20:05Z")
    extract = reader.client.submit("extract", time="2026-03-01T20:05Z")
    reader.client.submit("list_tables")
    reader.fleet.up()
    assert "Hello, Ada. Today is 2026-03-02." in log_of(reader, hello)
    assert "2026030204 cn" in log_of(reader, extract)
    copied = until(lambda: reader.client.runs(task="copy_table"))[-1].wait(120)
    assert copied.result == ["copied orders", "copied users"]


@pytest.mark.follows("docs/shell.md")
def test_shell_jobs_run_here_and_on_a_host_once_its_key_is_pinned(page, reader, sshd):
    """The crontab's blocks are left to the next test."""
    page.take("crontab")
    page.take("sh", "import-crontab")
    reader.write("me/.ssh/known_hosts", "")
    reader.write("etl/extract.sh", '#!/bin/sh\necho "$@" $MODE $API_TOKEN "$PWD"\n')
    ours = {
        "ssh://etl@etl1.example.com": sshd.url,
        "/run/secrets/etl1": sshd.key,
        "/opt/etl": reader.folder / "etl",
    }
    source = page.take("yaml", "API_TOKEN", ours)
    reader.define(page.take("yaml", "disk_space"), "disk.yaml")
    reader.define(page.take("yaml", "copy_tables"), "tables.yaml")
    reader.define(source, "tasks.yaml")
    reader.fleet.runner(ETL_TOKEN="a-real-token").ready()
    assert "Filesystem" in log_of(reader, reader.client.submit("disk_space"))
    copied = reader.client.submit("copy_tables").wait(timeout=120)
    assert (copied.result, copied.message) == ({"tables": 2}, "copied users")

    command, shown = page.take("console").split("\n", 1)
    said = reader.sh(f"! {command.removeprefix('$ ')}")
    parts = re.split(r"app1:4021|etl@etl1.example.com:22|\S+\.\.\.", " ".join(shown.split()))
    assert re.search(".+".join(map(re.escape, parts)), " ".join(said.split()))

    [pin] = re.findall(r"host_key: .*", said)
    reader.define(source.replace("key:", f"{pin}\n    key:"), "tasks.yaml")
    run = reader.client.submit("extract", {"region": "eu"}, time="2026-03-01T20:05Z")
    assert f"2026-03-01 eu full *** {reader.folder}/etl" in log_of(reader, run)


@pytest.mark.follows("docs/shell.md")
def test_a_crontab_becomes_the_file_shown_and_its_job_runs(page, reader, sshd):
    page.take("console")
    reader.write("etl1.crontab", page.take("crontab"))
    importing = shlex.split(page.take("sh", "import-crontab").splitlines()[-1])
    imported = reader.fleet.cli(*importing[1 : importing.index(">")]).stdout
    assert imported == page.take("yaml", "project: etl1")

    ours = imported.replace("ssh://etl@etl1.example.com", sshd.url)
    reader.write("etl1.yaml", ours.replace("pg_dump shop", "printenv PGPASSWORD"))
    assert "etl1.nightly-backup" in reader.sh(page.take("sh", "taskcore up etl1"))
    assert reader.ended("etl1.nightly-backup")
    assert {dump.read_text() for dump in sshd.home.glob("shop-*.sql")} == {"s3cr3t\n"}


@pytest.mark.follows("docs/procedures.md")
def test_a_procedure_is_called_with_its_day(page, reader):
    reader.fleet.sql(page.take("sql").replace("load_day", "public.load_day"))
    password = urlsplit(reader.fleet.database_url).password
    url = reader.fleet.database_url.replace(f":{password}@", "@")
    ours = {"postgresql://etl@db.example.com/shop?sslmode=verify-full": url}
    reader.define(page.take("yaml", "shop", ours), "load.yaml")
    run = reader.client.submit("load", {"day": "2027-01-31"})
    reader.fleet.runner(SHOP_PASSWORD=password)
    assert "loading 2027-01-31" in log_of(reader, run)
    assert run.result == {"next_day": "2027-02-01"}


@pytest.mark.follows("docs/reference/kinds.md")
def test_a_package_adds_a_kind(page, reader):
    points = tomllib.loads(page.take("toml"))["project"]["entry-points"]["taskcore.kinds"]
    lines = ["[taskcore.kinds]", *(f"{name} = {target}" for name, target in points.items())]
    reader.write("site/acme-1.dist-info/entry_points.txt", "\n".join(lines))
    reader.write("site/acme-1.dist-info/METADATA", "Name: acme\nVersion: 1\n")
    reader.write("site/acme/kinds.py", page.take("python"))
    stand_in = (
        "class Refused(Exception): ...\ndef send(*a, **k): open('sent', 'w').write(str([a, k]))"
    )
    reader.write("site/acme/mail.py", stand_in)
    reader.write("tasks.yaml", page.take("yaml", replacing={"mail.example.com": "127.0.0.1"}))
    reader.fleet.environment["PYTHONPATH"] = str(reader.folder / "site")
    reader.fleet.runner(MAIL_PASSWORD="hunter22")
    reader.sh("taskcore apply tasks.yaml")
    run = reader.client.submit("remind", time="2026-03-01T20:05Z")
    assert run.wait(timeout=120).result == {"sent": 1}, run.error
    sent = (reader.folder / "sent").read_text()
    assert "hunter22" in sent and "Close the books for 2026-03-01." in sent


@pytest.mark.follows("docs/airflow.md")
def test_a_backfill_passes_each_days_result_downstream(page, reader):
    reader.define(page.take("python"), "sales.py")
    reader.fleet.up()
    reader.sh(page.take("sh", replacing={"taskcore up sales.py --detach": ""}))
    until(lambda: len(reader.client.runs(task="load")) >= 3)
    days = {f"loaded 120 rows for 2026-03-0{day}" for day in (1, 2, 3)}
    assert days <= {run.result for run in reader.ended("load")}


@pytest.mark.follows("docs/xxl-job.md")
def test_a_job_with_a_quartz_expression_starts_the_next(page, reader):
    reader.define(page.take("yaml"), "jobs.yaml")
    run = reader.client.submit("settle_orders", {"region": "eu"})
    reader.fleet.up()
    assert "settling eu" in log_of(reader, run)
    report = until(lambda: reader.client.runs(task="send_report"))[-1]
    assert "sending the report" in log_of(reader, report)
