"""The README and the guides to Python tasks, followed as a reader would."""

import csv
import re
import sys
from types import ModuleType

import pytest

from taskcore.bus import topology
from taskcore.bus.address import Address
from taskcore.client import default
from taskcore.testing import capture, run_task
from tests.harness.fleet import ROOT
from tests.harness.waiting import until
from tests.manual.pages import Page
from tests.manual.reader import CUSTOMERS, PREAMBLE

WITHOUT_UP = {"taskcore up tasks.py --detach\n": ""}  # the test has started the services


@pytest.mark.follows("README.md")
def test_the_readme_starts_a_private_stack_and_steers_a_batch(page, reader):
    (reader.folder / ".venv").symlink_to(sys.prefix)
    (reader.folder / "examples").symlink_to(ROOT / "examples")
    reader.write("sms.py", page.take("python"))
    until_one_is_sent = "until taskcore items 1 --state succeeded | grep Happy; do :; done"
    script = page.take(
        "sh", "taskcore up", {"taskcore pause": f"{until_one_is_sent}\ntaskcore pause"}
    )
    said = reader.sh(script, TASKCORE_DATABASE_URL="", TASKCORE_BROKER_URL="")
    with (reader.folder / "ledger.csv").open(encoding="utf-8-sig") as file:
        ledger = list(csv.DictReader(file))
    assert f"customers.py {len(ledger)} " in script
    assert {"succeeded", "pending"} <= {row["state"] for row in ledger}
    assert all(
        f"Happy Diwali, {row['name']}!" in row["result"]
        for row in ledger
        if row["state"] == "succeeded"
    )
    assert "/sign-in/" in said and "Stopped." in said


@pytest.mark.follows("README.zh-CN.md")
def test_the_chinese_readme_has_the_same_code_and_leads_to_the_same_pages(page):
    def code(readme):
        return [re.sub(" *#.*", "", block.text) for block in readme.blocks]

    def pages(readme):
        return {link.partition("#")[0] for link in readme.links} | {readme.name}

    english = Page("README.md")
    page.untaken.clear()  # the test above runs them
    assert (code(page), pages(page)) == (code(english), pages(english))


@pytest.mark.follows("docs/tutorial.md")
def test_the_tutorial_leads_from_a_first_run_to_a_schedule(page, reader):
    def shown(output, holding):
        return set(page.take("", holding).splitlines()) <= set(output.splitlines())

    greet, send_sms = page.take("python", "def greet"), page.take("python", "def send_sms")
    report = page.take("python", "def report", {'"* * * * *"': '"spring:* * * * * *"'})
    reader.define(greet + send_sms + report)
    reader.client.disable("report")  # until its step, so that its runs take no numbers
    reader.number_runs_from(1)
    reader.fleet.master()
    reader.fleet.runner()
    assert shown(reader.taskcore(page.take("sh", "name=Ada", WITHOUT_UP)), "Hello")

    (reader.folder / "examples").symlink_to(ROOT / "examples")
    make_file, start = page.take("sh", "customers.py", WITHOUT_UP).splitlines()
    reader.sh(make_file)
    reader.taskcore(start)
    until(lambda: reader.client.get(2).items.succeeded)
    assert "pending" in reader.taskcore(page.take("sh", "pause"))
    reader.client.throttle("send_sms", rate="100000/s")
    assert shown(reader.taskcore(page.take("sh", "resume"), exit_code=1), "20 failed")
    said = reader.taskcore(page.take("sh", "taskcore retry"))
    assert said.count("did not answer") == 20 and shown(said, "2,000 of 2,000")

    said = reader.taskcore(page.take("sh", "timer set", {"--in 5s": "--in 0"}))
    assert re.match(r"created\n.*reminder.*moved\n", said, re.DOTALL)
    assert reader.ended("greet")[1].result == "Hello, Bo!"
    assert "reminder" in reader.taskcore(page.take("sh", "--task greet"))

    reader.client.enable("report")
    assert "NEXT" in reader.taskcore(page.take("sh", "taskcore tasks", WITHOUT_UP))
    until(lambda: reader.client.runs(task="report", state="succeeded"))
    assert "succeeded" in reader.taskcore(page.take("sh", "disable"))


@pytest.mark.follows("docs/batches.md")
def test_batches_are_sent_from_a_file_and_as_campaigns(page, reader):
    fails_for_bo = {"    return text": "    assert item.data['name'] != 'Bo'\n    return text"}
    reader.define(page.take("python", "App(", fails_for_bo) + page.take("python", "yield"))
    reader.fleet.runner()
    reader.number_runs_from(1)
    reader.save_workbook()
    send = page.take("sh", "--dry-run")
    assert "Nothing was started" in reader.taskcore(send)
    assert [run.items.succeeded for run in reader.ended("send_sms")] == [1]
    assert "--again" in reader.taskcore(send.splitlines()[1], exit_code=1)

    reader.sh(page.take("sh", "failed.csv"))
    [redone] = reader.client.items(reader.ended("send_sms")[1])
    assert (redone.key, redone.data["name"]) == ("+12025550102", "Bo")

    start, move, wait, look, resume = page.take("sh", "--first").splitlines()
    reader.taskcore(f"{start}\n{move}")
    reader.taskcore(wait, exit_code=1)
    assert reader.taskcore(look).count("sent Diwali") == 10
    assert "100 of 100 succeeded" in reader.taskcore(resume)

    names = reader.python(page.take("python", "client.submit"))
    with names["client"]:
        run = names["run"]
        until(lambda: run.refresh().state == "paused")
        assert run.items.succeeded == 1
        reader.python(page.take("python", "run.amend"), run=run)
        assert [item.attempt for item in reader.client.items(run)] == [1, 2, 1]
    assert reader.taskcore(page.take("sh", "amend")).count("Out of coverage") == 2

    reader.save_customers([CUSTOMERS[0], *[CUSTOMERS[1]] * 12, ["8.6138E+12", "Cy"]])
    refused = reader.taskcore(send.splitlines()[1].replace("xlsx", "csv"), exit_code=2)
    assert page.take("", "customers.csv:") in refused


@pytest.mark.follows("docs/tenants.md")
def test_tasks_and_tenants_are_limited_and_throttled(page, reader):
    reader.define("".join(page.take("python", each) for each in ("window=", "uses=", "tenant_")))
    assert len(reader.client.tasks()) == 4
    assert "tenant acme" in reader.taskcore(page.take("sh"))
    [left] = reader.client.throttles("send_sms")
    assert (left.tenant, left.concurrency, left.rate_starts) == (None, 50, 500)


@pytest.mark.follows("docs/reference/item-files.md")
def test_a_loader_reads_a_file(page, tmp_path):
    (tmp_path / "customers.csv").write_text("phone,name\n+12025550101,Al\n")
    exec(page.take("python"), mine := {})
    [item] = mine["customers"](None, str(tmp_path / "customers.csv"))
    assert (item.key, item.data["name"]) == ("+12025550101", "Al")


@pytest.mark.follows("docs/runs.md")
def test_runs_start_from_python_a_transaction_and_sql(page, reader, capsys):
    source = page.take("python", "App(") + page.take("python", "transactional")
    reader.define(source)
    reader.fleet.runner()
    reader.number_runs_from(1)
    assert "prices loaded" in reader.taskcore(page.take("sh", "taskcore up", WITHOUT_UP))
    reader.fleet.sql("create table prices as select 2 amount; grant all on prices to public")
    with reader.python(page.take("python", "Client()"))["client"] as client:
        url = reader.fleet.database_url
        reader.python(page.take("python", "conn=conn"), client=client, url=url)
    reader.fleet.sql(page.take("sql"))
    runs = reader.ended("refresh_cache")
    assert "succeeded {'rows': 12} None" in capsys.readouterr().out
    assert [run.result for run in runs] == [{"rows": 12}] * 6
    assert [run.tenant for run in runs] == [None, "acme", None, None, None, "acme"]
    reader.client.submit("raise_prices", {"by": 1}).wait(120)
    assert reader.fleet.sql("table prices") == [(5,)]

    typed = page.take("python", ".using(", {"from tasks import refresh_cache": source})
    with default.blocking(None):
        reader.python(typed)
    assert capsys.readouterr().out == "{'rows': 12}\n"
    assert [run.params for run in reader.client.runs(state="scheduled")] == [{"region": "kr"}]


@pytest.mark.follows("docs/reference/runs.md")
def test_typed_calls_submit_and_set_a_timer(page, capsys):
    with capture(inline=True) as seen:
        exec(page.take("python"), {})
    assert capsys.readouterr().out == "12\n"
    assert [run.state for run in seen.runs] == ["succeeded"] * 3
    assert [timer.params for timer in seen.timers] == [{"region": "jp"}]


@pytest.mark.follows("docs/timers.md")
def test_timers_are_set_moved_and_cancelled_from_the_shell_python_and_sql(page, reader):
    def keys():
        return {int(timer.key) for timer in reader.client.timers()}

    def answers(statements):
        return [reader.fleet.sql(each)[0][0] for each in statements.splitlines()]

    far = {"2030": "2099"}
    reader.define(page.take("python", "@app.task"))
    said = reader.taskcore(page.take("sh", "taskcore up", WITHOUT_UP))
    assert re.search(r'created\nmoved\n.*remind +42 .*"user": 42.*cancelled', said, re.DOTALL)

    reader.fleet.sql("create table users (id integer); grant all on users to public")
    names = reader.python(page.take("python", "Client()"), url=reader.fleet.database_url)
    with names["client"] as client:
        assert keys() == {42}
        reader.python(page.take("python", "schedule_many", far), client=client)
        assert answers(page.take("sql", "unschedule", far))[::2] == ["created", "cancelled"]
        assert keys() == {7, 8, 9}
        reader.python(page.take("python", "mondays", far), client=client)
    assert "0 9 * * MON (Europe/Berlin)" in reader.taskcore(page.take("sh", "--cron"))
    assert answers(page.take("sql", "schedule_every")) == ["created"]
    assert keys() == {7, 8, 9, 50, 52, 53}


@pytest.mark.follows("docs/workflows.md")
def test_a_workflow_waits_for_signals_from_each_interface(page, reader):
    blocks = [
        page.take("python", "def fulfil", {'"1d"': '"10ms"'}),
        page.take("python", "def import_pages"),
        page.take("python", "def await_payment"),
        page.take("python", "def pack_order"),
    ]
    reader.define("\n".join(blocks))
    reader.number_runs_from(1)
    reader.fleet.sql("create table imported (page integer); grant all on imported to public")
    start, why, signal, show = page.take("sh", replacing=WITHOUT_UP).splitlines()
    reader.taskcore(start)
    client, run = reader.client, reader.client.get(1)
    client.submit("fulfil", {"order": 8}, key=8)
    reader.fleet.runner()
    until(lambda: run.refresh().state == "waiting", timeout=90)
    assert 'It waits for the signal "approval", until' in reader.taskcore(why)
    with reader.fleet.connect() as conn:
        reader.python(page.take("python", "client."), client=client, conn=conn, run=client.get(2))
        answers = [conn.execute(each).fetchone()[0] for each in page.take("sql").splitlines()]
        assert answers == ["sent", "duplicate"]
        conn.rollback()
    reader.taskcore(signal)
    assert run.wait(60).result == "Order 7 is shipped, as approved by finance."
    assert "charge" in reader.taskcore(show)
    assert client.submit("import_pages", {"pages": 2}).wait(60).state == "succeeded"
    assert reader.fleet.sql("select page from imported order by 1") == [(0,), (1,)]
    packed = client.submit("pack_order", {"boxes": [2, 1]}).wait(60).result
    assert [each["label"] for each in packed] == ["L2", "L1"]


@pytest.mark.follows("docs/local.md")
def test_a_manager_and_unit_tests_need_no_server(page, capsys, monkeypatch):
    exec(page.take("python", "Manager()"), {})
    assert "{'rows': 12}" in capsys.readouterr().out

    monkeypatch.setitem(sys.modules, "tasks", tasks := ModuleType("tasks"))
    exec(Page("docs/workflows.md").take("python", "def fulfil"), vars(tasks))
    tests = {}
    for holding in ("def test_refresh", "capture()", "run_workflow"):
        exec(page.take("python", holding), tests)
    passed = [test() for name, test in list(tests.items()) if name.startswith("test_")]
    assert len(passed) >= 5


@pytest.mark.follows("docs/retries.md")
def test_a_listed_failure_is_retried_and_one_branch_follows_a_file(page, reader):
    mine = reader.python(page.take("python", "retry_on") + page.take("python", "isolated"))
    assert [run_task(mine["charge"], {"order": order}).attempt for order in (-1, 1)] == [1, 6]
    assert run_task(mine["squares"], {"count": 4}).result == 14

    reader.define(page.take("python", "Later"))
    reader.fleet.up()
    file = reader.folder / "prices.csv"
    sensor = reader.client.submit("price_list", {"path": str(file)})
    until(lambda: "(no file yet)" in " ".join(reader.client.why(sensor)), timeout=120)
    file.write_text("changes\ntea,3\n")
    reader.fleet.sql("update taskcore.runs set due_at = now()")
    [run] = until(lambda: reader.client.runs(task="publish_prices", state="succeeded"))
    assert run.result == ["add_prices"]


@pytest.mark.follows("docs/schedules.md")
def test_a_schedule_is_foreseen_run_by_hand_and_disabled(page, reader):
    reader.define(page.take("python"))
    reader.fleet.runner()
    said = reader.taskcore(page.take("sh", "taskcore up", WITHOUT_UP))
    assert " load" in said and "load: succeeded" in said
    assert reader.client.plan() == []
    assert "09:00" in reader.taskcore(page.take("sh", "taskcore next"))
    for _, option in page.table("to run it"):
        reader.python(f"{PREAMBLE}@app.task({option.strip('`')})\ndef tick(ctx): ...")


@pytest.mark.follows("docs/dependencies.md")
def test_a_task_follows_another_and_a_day_is_backfilled_and_rerun(page, reader):
    def results(task):
        return [run.result for run in reader.client.runs(task=task, state="succeeded")]

    reader.define(page.take("python", "App(") + page.take("python", "per="))
    reader.fleet.master()
    reader.fleet.runner()
    reader.taskcore(page.take("sh", "taskcore up", WITHOUT_UP))
    assert until(lambda: results("load")) == ["loaded 120 rows"]
    reader.taskcore(page.take("sh", "backfill"))
    assert until(lambda: results("report"), timeout=120) == ["2026-03-01 at a rate of 7.25"]
    reader.taskcore(page.take("sh", "rerun"))
    until(lambda: len(results("report")) == 2)


@pytest.mark.follows("docs/messages.md")
def test_messages_start_a_run_set_a_timer_and_are_sent_again(page, reader):
    reader.define(page.take("python", "@app.task"))
    reader.define(page.take("yaml"), "a.yaml")
    with topology.kombu_connection(Address(reader.fleet.broker_url)) as broker:
        topology.INTAKE(broker.default_channel).declare()
        topology.INTAKE(broker.default_channel).purge()  # of what an earlier test left
    reader.fleet.master()
    publish = reader.python(page.take("python", "Publisher()"))["Publisher"]
    reader.taskcore(page.take("sh", "taskcore publish", WITHOUT_UP))
    with publish() as publisher:
        publisher.publish("user.registered", {"user": 9})
        publisher.publish_many([{"topic": "order.sent", "body": {"order": 8}}] * 14)
    rejected = until(lambda: len(found := reader.client.rejected()) == 14 and found, timeout=120)
    assert [run.params for run in reader.client.runs()] == [{"order": 7}]  # one id, taken once
    assert [timer.key for timer in reader.client.timers()] == ["9"]

    assert {12, 13} <= {message.number for message in rejected}
    reader.define('@app.task(message="order.sent")\ndef track(ctx, order: int): ...', "more.py")
    reader.taskcore(page.take("sh", "--resend"))
    assert len(reader.client.runs(task="track")) == 2
    assert reader.client.rejected() == []


@pytest.mark.follows("docs/hooks.md")
def test_a_hook_times_a_run_that_has_metadata_and_a_span(page, reader):
    reader.define(page.take("python", "@app.around") + page.take("python", "TracerProvider"))
    runner = reader.fleet.runner()
    assert "Hello, ann" in reader.taskcore(page.take("sh"))
    runner.process.terminate()
    runner.process.wait()
    assert "greet took" in runner.log and '"name": "process greet"' in runner.log
