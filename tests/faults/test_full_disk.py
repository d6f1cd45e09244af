"""A full disk is no failure of the transactional work that meets it."""

import os

import pytest

from taskcore import App, Item
from taskcore.store.claims import slot_connections

if os.environ.get("SHORT_PAUSE"):
    slot_connections._LONGEST_BACKOFF = 0.1

app = App("full_disk")
PAY = "insert into paid values (%s)"
# The first write to the table finds the disk full. A sequence is not rolled back.
# The fault run fills a real disk.
FULL_ONCE = """
    create table paid (n bigint);
    create sequence writes;
    create function full_once() returns trigger language plpgsql security definer as $$
    begin
        if nextval('public.writes') = 1 then
            raise disk_full using message = 'could not extend file';
        end if;
        return null;
    end $$;
    create trigger full_once after {} for each row {} execute function full_once()"""


@app.task(transactional=True)
def pay(ctx):
    ctx.db.execute(PAY, [1])


@app.batch(transactional=True)
def pay_each(ctx, item):
    ctx.db.execute(PAY, [1])


@app.task
def pay_in_a_checkpoint(ctx):
    def write():
        ctx.db.execute(PAY, [1])

    try:
        ctx.checkpoint("pay", write, transactional=True)
    except Exception:  # a handler that saw the error would take another way for good
        return "refunded"


@pytest.mark.parametrize(
    "task, options, write",
    [
        ("pay", {}, ("insert on paid", "")),
        ("pay_each", {"items": [Item(1)]}, ("insert on paid", "")),
        ("pay_in_a_checkpoint", {}, ("insert on paid", "")),
        ("pay", {}, ("update on taskcore.runs", "when (new.state = 'succeeded')")),
    ],
    ids=["a run", "an item", "a checkpoint", "the outcome"],
)
def test_work_that_meets_a_full_disk_is_redone_with_no_retries(own, task, options, write):
    own.sql(FULL_ONCE.format(*write))
    own.runner(SHORT_PAUSE="1")
    run = own.client.submit(task, **options).wait(60)
    assert (run.state, run.error) == ("succeeded", None) and run.result != "refunded"
    assert own.sql("select count(*), (select last_value from writes) from paid") == [(1, 2)]


def test_no_transactional_work_starts_just_after_some_has_met_a_full_disk(monkeypatch):
    connections = slot_connections.SlotConnections("unused")
    monkeypatch.setattr(slot_connections.time, "monotonic", lambda: 100)
    connections.disk_is_full("could not extend file")
    assert connections.room(8) == (0, 105)
    monkeypatch.setattr(slot_connections.time, "monotonic", lambda: 105)
    assert connections.room(8)[0] == 8
