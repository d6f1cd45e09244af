"""Runs whose parameters no longer fit: they hold up no other work, and do not wait for ever."""

import json

import pytest

from taskcore import App

app = App("unfit")
app.task(lambda ctx, user: None, name="greet", notify="env:HOOK")
MANY = 5_000
OLD, NEW = (["user"], ["user"]), (["name"], ["name"])


@pytest.fixture
def renamed(own):
    own.stop_autovacuum()
    own.client.submit_many("greet", [{"user": n} for n in range(MANY)])
    own.sql("update taskcore.tasks set accepted_params = '{name}', required_params = '{name}'")
    return own


def with_code(worker, names):
    code = {"greet": {"accepted": names[0], "required": names[1]}}
    worker.conn.execute(
        "update taskcore.runners set tasks = '{greet}', lease = 600, parameters = %s where id = %s",
        [json.dumps(code), worker.runner],
    )
    return worker


def ask(worker, names, cursor):
    """The wait, the cursor and the ids that one round gives."""
    after = cursor or {}
    asked = {"task": "greet", "count": 9, "accepted": names[0], "required": names[1], **after}
    result = worker.value(
        "select taskcore.run_round(%s, 0, null, %s)", worker.id, json.dumps([asked])
    )
    [reply] = result["replies"]
    return reply["wait"], reply["cursor"], result["runs"]["id"] if result["runs"] else []


def pass_over(worker, names):
    """Rounds until the worker would rest: the most rows that one read, and what they claimed."""
    replies, reads = [(0, None, [])], []
    while replies[-1][0] == 0:
        assert len(replies) < 100
        reads.append(worker.rows_read(lambda: replies.append(ask(worker, names, replies[-1][1]))))
    return max(reads), [id for _, _, ids in replies for id in ids]


def sweep(worker):
    while worker.value("select taskcore.sweep_runs()"):
        pass


def age(fleet):
    fleet.sql("update taskcore.limits set unfit_since = unfit_since - interval '61s'")


def test_a_claim_reads_only_a_short_stretch_of_them_and_finds_the_run_behind(renamed, worker):
    new = worker()
    sweep(new)
    [(fitting,)] = renamed.sql("""select taskcore.submit('greet', '{"name": "Ann"}')""")
    most_read, claimed = pass_over(new, NEW)
    assert claimed == [fitting] and most_read < MANY / 4


def test_nor_does_a_runner_with_older_code_read_all_the_newer_runs(own, worker):
    own.stop_autovacuum()
    own.client.submit_many("greet", [{"user": n} for n in range(MANY)])
    most_read, claimed = pass_over(worker(), NEW)
    assert claimed == [] and most_read < MANY / 4


def test_they_fail_and_alert_after_a_minute_in_which_no_code_accepts_them(renamed, worker):
    new = with_code(worker(), NEW)
    sweep(new)
    [run] = renamed.client.runs(limit=1)
    assert run.state == "queued" and "so it will fail" in renamed.client.why(run)[-1]
    age(renamed)
    sweep(new)
    assert renamed.sql("select distinct state::text from taskcore.runs") == [("failed",)]
    assert run.refresh().error.startswith(
        'Its parameters no longer fit the task: there is no parameter "user".'
    )
    assert renamed.sql("select count(*) from taskcore.alerts where kind = 'failed'") == [(MANY,)]
    assert renamed.sql("select unfit_since from taskcore.limits") == [(None,)]
    run.retry()
    assert [each["id"] for each in new.runs("greet", 9, (), *OLD)] == [run.id]


@pytest.mark.parametrize("tenant", ["a", "m150", "z", None])
def test_they_fail_also_behind_other_tenants_runs_that_fit_and_wait(own, worker, tenant):
    own.sql(
        """select taskcore.submit('greet', '{"user": 1}', tenant => 'm' || n || 'x')
           from generate_series(1, 250) n"""
    )
    unfit = own.client.submit_many("greet", [{"user": 1}] * 3, tenant=tenant)
    own.sql("update taskcore.runs set params = '{}' where id = any(%s)", [run.id for run in unfit])
    a = with_code(worker(), OLD)
    for _ in range(4):
        sweep(a)
    assert own.sql("select count(*) from taskcore.runs where state = 'failed'") == [(0,)]
    age(own)
    assert a.rows_read(lambda: a.value("select taskcore.fail_unfit_runs()")) < 500
    assert [run.refresh().state for run in unfit] == ["failed"] * 3
    for _ in range(3):
        sweep(a)
    assert own.sql("select unfit_since from taskcore.limits") == [(None,)]
    assert own.sql("select count(*) from taskcore.runs where state = 'queued'") == [(250,)]


@pytest.mark.parametrize("codes", [(NEW, OLD), ()], ids=["an older runner", "no runner"])
def test_they_wait_while_a_runner_may_still_take_them(renamed, worker, codes):
    for names in codes:
        with_code(worker(), names)
    sweep(worker())
    age(renamed)
    sweep(worker())
    assert renamed.sql("select distinct state::text from taskcore.runs") == [("queued",)]


def test_a_run_whose_task_has_gone_is_skipped(own, worker):
    run = own.client.submit("greet", {"user": 1})
    own.sql("delete from taskcore.tasks")
    sweep(worker())
    assert (run.refresh().state, run.error) == ("skipped", "Its task no longer exists.")


def test_code_that_was_deployed_and_not_applied_counts_as_no_runner(own, worker):
    run = own.client.submit("greet", {"user": 1})
    with_code(worker(), NEW)
    assert own.client.why(run)[0].startswith("The deployed code takes other parameters")
    assert own.sql("select taskcore.has_runner('greet')") == [(False,)]
    with_code(worker(), OLD)
    assert own.sql("select taskcore.has_runner('greet')") == [(True,)]
