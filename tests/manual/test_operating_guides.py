"""The guides to running an installation, followed on loopback."""

import json
import re
import shlex

import pytest

from taskcore.stack.ports import free_port
from tests.harness.databases import new_database
from tests.harness.receivers import Webhook
from tests.harness.site import url_of
from tests.harness.waiting import until
from tests.manual.reader import PREAMBLE, SEND_SMS


@pytest.mark.follows("docs/api.md")
def test_curl_starts_a_run_uploads_a_batch_and_downloads_its_failures(page, reader):
    reader.define(f"{SEND_SMS}\n@app.task\ndef report(ctx, day: str): return day")
    reader.number_runs_from(1)
    reader.save_customers()
    master, _ = reader.fleet.up()
    start = page.take("sh", "token create", {"http://127.0.0.1:8080": url_of(master)})
    upload = page.take("sh", "/batches", {"curl -OJ": "taskcore wait 2 || :\ncurl -OJ"})
    assert '"error":{' not in reader.sh(start + upload)
    assert [run.result for run in reader.ended("report")] == ["2027-01-01"]
    [download] = set(reader.folder.glob("*.csv")) - {reader.folder / "customers.csv"}
    assert "Bo" in download.read_text() and "Al" not in download.read_text()

    reader.client.disable("report")
    reader.number_runs_from(7)
    twice = """for _ in 1 2; do echo; curl -s $API/runs -H "Authorization: Bearer $TOKEN" \
        -H "Content-Type: application/json" -d "$BODY"; done"""
    body = json.dumps({"task": "report", "key": "k", "params": {"day": ""}})
    login = "TOKEN=$(taskcore token create other --role submitter)\n"
    said = reader.sh(login + twice, API=f"{url_of(master)}/api/v1", BODY=body)
    real, shown = json.loads(said.splitlines()[-1])["error"], json.loads(page.take("json"))["error"]
    assert real.pop("message").startswith(shown.pop("message").removesuffix("..."))
    assert real == shown


@pytest.mark.follows("docs/security.md")
def test_a_token_is_made_listed_and_revoked(page, reader):
    said = reader.sh(page.take("sh", "token create"), TASKCORE_PUBLIC_URL="http://127.0.0.1:1")
    assert re.search(r"shop +submitter +acme", said)
    assert "http://127.0.0.1:1/sign-in/" in said
    assert re.search("shop .* revoked", reader.sh("taskcore token list"))


@pytest.mark.follows("docs/monitoring.md")
def test_a_receiver_gets_the_alert_shown_and_a_test(page, reader):
    page.take("json")  # left to the test of the log
    hook = Webhook()
    console = {"https://taskcore.example.com": "http://127.0.0.1:1"}
    try:
        reader.define(page.take("python", replacing={'cron="0 2 * * *"': 'queue="etl"'}))
        reader.number_runs_from(812)
        reader.client.submit("load")
        reader.fleet.sql("update taskcore.runs set due_at = due_at - interval '3h'")
        reader.fleet.master(ONCALL_URL=hook.url, TASKCORE_PUBLIC_URL="http://127.0.0.1:1")
        stop_gathering = "update taskcore.deliveries set at = at - interval '1m'"
        alert = until(lambda: reader.fleet.sql(stop_gathering) or hook.accepted, 120, 0.1)[0]
        real, shown = f"{alert['title']}\n{alert['message']}\n", page.take("", "Why:", console)
        assert re.sub("At: .*", "", real) == re.sub("At: .*", "", shown)

        receiver = {"https://hooks.slack.com/services/...": hook.url}
        reader.sh(page.take("sh", "--test", console | receiver))
        assert "Taskcore: " in hook.accepted[1]["title"]
    finally:
        hook.close()


@pytest.mark.follows("docs/stack.md")
def test_the_stack_runs_a_task(page, reader):
    reader.write("tasks.py", page.take("python"))
    reader.sh(page.take("sh", "--detach"))
    assert [run.result for run in reader.ended("my_task")] == [7]


@pytest.mark.follows("docs/deploy.md")
def test_services_are_started_one_by_one(page, reader):
    reader.write("tasks.py", f"{PREAMBLE}@app.task\ndef seven(ctx): return 7")
    ports = {f"--port 800{n}": f"--port {free_port()}" for n in (1, 2, 3)}
    for line in page.take("sh", "taskcore scanner", ports).splitlines():
        if "--port" in line:
            reader.fleet.start(shlex.split(line, comments=True)[1:], {})
        else:
            reader.sh(line)
    assert len([service.ready() for service in reader.fleet.services]) == 3
    assert reader.client.submit("seven").wait(timeout=120).result == 7


@pytest.mark.follows("docs/operations.md")
def test_a_dump_is_restored_and_the_audit_trail_filtered(page, reader, servers):
    reader.define("@app.task\ndef report(ctx): ...")
    reader.number_runs_from(7)
    run = reader.client.submit("report")
    trail = reader.sh(page.take("sh", "taskcore audit"))
    assert len(re.findall(r"role taskcore.* submit", trail)) == 1

    reader.sh(page.take("sh", "pg_dump"))
    restoring = page.take("sh", "pg_restore", {"rabbitmqctl import_definitions": "test -s"})
    with new_database(servers.database_url, "template0") as url:
        reader.sh(restoring, TASKCORE_DATABASE_URL=url)
        assert "queued" in reader.sh(f"set -a; . logins/caller.env; taskcore show {run.id}")


@pytest.mark.follows("docs/monitoring.md")
def test_a_handlers_log_line_has_the_fields_shown(page, reader):
    page.take("python")  # these two are left to the test of the alert
    page.take("", "Why:")
    reader.define(
        "import logging\n@app.task\ndef charge(ctx): logging.getLogger('shop').info('charged')"
    )
    reader.number_runs_from(812)
    reader.client.submit("charge")
    runner = reader.fleet.runner()
    [line] = until(lambda: re.findall(r".*charged.*\n", runner.log), timeout=120)
    whenever = {"timestamp": None}
    assert json.loads(line) | whenever == json.loads(page.take("json")) | whenever


@pytest.mark.follows("docs/troubleshooting.md")
def test_the_query_finds_an_open_transaction(page, reader):
    with reader.fleet.connect() as forgotten:
        forgotten.execute("select 1")
        pids = [pid for pid, *_ in reader.fleet.sql(page.take("sql"))]
        assert forgotten.info.backend_pid in pids
