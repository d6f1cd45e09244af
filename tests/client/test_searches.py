"""A search finds exactly what matches, or says how far it has looked."""

import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from taskcore import App, InvalidInput
from taskcore.store.reports.logs import TERMINAL_CODE
from taskcore.store.search import runs, timers
from tests.harness.by_hand import HandWorker

app = App()
_START = datetime(2026, 12, 20, tzinfo=UTC)
_ZONES = {"send": "UTC", "report": "Asia/Shanghai"}
_RUN = """insert into taskcore.runs (
              task, state, params, key, tenant, error, time, created_at, due_at, finished_at)
          values (%s, %s, %s, %s, %s, %s, %s, %s, now(), %s)"""
_HISTORY = """
    insert into taskcore.runs (task, state, params, key, time, due_at, created_at, finished_at)
    select 'send', 'succeeded', '{}', n, at, at, at, at
    from generate_series(1, %s) n,
         lateral (select %s::timestamptz + n * interval '1 min' as at) made"""


@app.task(tags=["mail"], owner="Übersee")
def send(ctx, **params):
    pass


@app.task(timezone="Asia/Shanghai", tags=["mail", "finance"])
def report(ctx, **params):
    pass


def _add_random_runs(own, count):
    pick = random.Random(1).choice
    with own.connect() as conn:
        for n in range(count):
            state = pick(["succeeded", "failed", "failed", "paused", "queued"])
            created = _START + timedelta(hours=n)
            ended = state in ("succeeded", "failed")
            row = (
                *(
                    pick(["send", "report"]),
                    state,
                    pick(["{}", '{"n": 3}', '{"n": "3", "to": "é"}']),
                ),
                *(pick([None, f"Üser-{n}"]) if ended else None, pick([None, "a"])),
                pick(["Timeout 100%", "refused"]) if state == "failed" else None,
                *(_START + timedelta(hours=pick(range(72))), created),
                created + timedelta(hours=pick([0, 90])) if ended else None,
            )
            conn.execute(_RUN, row)


_DAY, _FROM, _TO = date(2026, 12, 21), _START + timedelta(hours=30), _START + timedelta(hours=99)
_FILTERS = [
    ({"task": "send"}, lambda run: run.task == "send"),
    ({"tag": "finance"}, lambda run: run.task == "report"),
    ({"tag": "mail"}, lambda run: True),
    ({"state": "failed"}, lambda run: run.state == "failed"),
    ({"state": "queued"}, lambda run: run.state == "queued"),
    ({"tenant": "a"}, lambda run: run.tenant == "a"),
    ({"key_contains": "ÜSER-1"}, lambda run: "Üser-1" in (run.key or "")),
    ({"error": "OUT 100%"}, lambda run: run.error == "Timeout 100%"),
    ({"params": {"n": "3"}}, lambda run: "n" in run.params),
    ({"params": {"n": 3}}, lambda run: run.params == {"n": 3}),
    ({"start": _FROM}, lambda run: (run.finished_at or run.created_at) >= _FROM),
    ({"end": _TO}, lambda run: (run.finished_at or run.created_at) < _TO),
    (
        {"day": "2026-12-21"},
        lambda run: run.time.astimezone(ZoneInfo(_ZONES[run.task])).date() == _DAY,
    ),
]


@pytest.mark.parametrize("candidates", [8, 1_000])
def test_each_pair_of_filters_finds_what_matches_page_by_page(own, monkeypatch, candidates):
    _add_random_runs(own, 80)
    monkeypatch.setattr(runs, "CANDIDATES", candidates)
    every = own.client.runs(limit=1000)
    for place, (first, fits_first) in enumerate(_FILTERS):
        for second, fits_second in [
            _FILTERS[place],
            *(f for f in _FILTERS[:place] if f[0].keys() != first.keys()),
        ]:
            filters = first | second
            page = own.client.runs(**filters, limit=20)
            found = list(page)
            while page.next:
                assert (len(page) < 20) == bool(page.searched_to)
                found += (page := own.client.runs(**filters, limit=20, before=page.next))
            wanted = [run.id for run in every if fits_first(run) and fits_second(run)]
            assert [run.id for run in found] == wanted, filters


def test_a_search_reads_a_bounded_part_of_history_and_says_how_far(own, monkeypatch):
    own.stop_autovacuum()
    old = own.client.submit("send", key="user-104242").stop()
    own.sql("update taskcore.runs set (created_at, finished_at) = (%s, %s)", _START, _START)
    own.sql(_HISTORY, 12_000, _START)
    monkeypatch.setattr(runs, "CANDIDATES", 400)

    stopped = own.client.runs(key_contains="104242")
    assert stopped == [] and stopped.searched_to == own.client.get(stopped.next).created_at
    found = own.client.runs(key_contains="104242", thorough=True)
    assert ([run.id for run in found], found.next, found.searched_to) == ([old.id], None, None)
    # A state, and an end, lead straight to the old runs.
    rare = own.client.runs(key_contains="104242", state="stopped")
    assert ([run.id for run in rare], rare.searched_to) == ([old.id], None)
    monkeypatch.setattr(runs, "CANDIDATES", 2_000)
    assert len(own.client.runs(end=_START + timedelta(minutes=3))) == 3

    by_hand = HandWorker(own)
    for statistics in ("none", "fresh"):
        for more in ("", '"tasks": ["send"],', '"states": ["succeeded"],', '"day": "2026-12-22",'):
            call = f"""select taskcore.search_runs('{{{more} "error": "none"}}', null, 50, 400)"""
            assert by_hand.rows_read(lambda call=call: by_hand.value(call)) < 2_000, (
                statistics,
                more,
            )
        own.sql("analyze taskcore.runs")
    by_hand.conn.close()


def test_timers_are_found_by_a_part_of_the_key_a_parameter_and_a_tag(own, monkeypatch):
    client = own.client
    many = [{"key": f"User-{n}", "delay": f"{n + 1}d", "params": {"n": n % 2}} for n in range(12)]
    client.schedule_many("send", many)
    client.schedule("report", "user-1", delay="90d")

    def keys(**filters):
        return [timer.key for timer in client.timers(**filters)]

    assert keys(key_contains="R-1") == ["User-1", "User-10", "User-11", "user-1"]
    assert keys(key_contains="R-1", params={"n": "1"}) == ["User-1", "User-11"]
    assert keys(tag="finance") == keys(key="user-1") == ["user-1"]

    monkeypatch.setattr(timers, "CANDIDATES", 5)
    stopped = client.timers(key_contains="-11")
    assert stopped == [] and stopped.searched_to.isoformat() == client.timer("send", "User-4").at
    assert keys(key_contains="-11", after=stopped.next, thorough=True) == ["User-11"]


def test_the_audit_is_searched_by_a_part_of_the_actor(own):
    actors = ["user Alice@db1", "run 7", "token ci", "run 81", "user alice@web", "runner x"]
    own.sql("delete from taskcore.audit")
    for actor in actors:
        own.sql("insert into taskcore.audit (actor, role, action) values (%s, 'r', 'stop')", actor)
    for part in ("ALICE", "run", "8", "runner", "ci", "nobody"):
        wanted = [actor for actor in reversed(actors) if part.lower() in actor.lower()]
        assert [change.actor for change in own.client.audit(actor_contains=part)] == wanted


def test_a_filter_that_cannot_be_read_is_refused_with_its_cause(own):
    for filters, cause in [
        ({"day": "yesterday"}, "not a day"),
        ({"tag": "finanse"}, "No task has the tag"),
        ({"error": " "}, "is empty"),
        ({"params": ["n"]}, "must be a dict"),
        ({"start": "2027-01-01"}, "has no offset"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            own.client.runs(**filters)
    with pytest.raises(TypeError, match='Did you mean "error"'):
        own.client.runs(eror="x")


def test_every_search_ignores_the_case_of_any_letter_if_the_server_has_icu(own):
    [(has_icu,)] = own.sql("select count(*) > 0 from pg_collation where collname = 'und-x-icu'")
    run = own.client.submit("send", key="Übersee")
    own.sql(
        "insert into taskcore.logs (run_id, line, attempt, at, text) values (%s, 1, 1, now(), %s)",
        *(run.id, "Übersee"),
    )

    def found(text):
        in_log = "select taskcore.find_log_lines(%s, null, null, %s, %s, false, 9)"
        return [
            bool(own.client.runs(key_contains=text)),
            bool(own.client.tasks(text)),
            bool(own.client.tasks(owner=text)),
            bool(own.sql(in_log, run.id, text, TERMINAL_CODE)[0][0]),
        ]

    assert found("ÜBERSEE") == [True] * 4
    assert found("übersee") == [has_icu] * 4
