"""What is derived from the declaration of options, and what must agree with it."""

from dataclasses import fields

import pytest

from taskcore import InvalidInput
from taskcore.local import Manager
from taskcore.model.options import OPTIONS, Options, read_options, shown_columns, stored_columns
from tests.manual.pages import Page, spans_in

# The columns of `tasks` that describe the task itself.
NOT_OPTIONS = {
    *("name", "project", "kind", "has_loader", "job", "variables", "connection"),
    *("params_schema", "accepted_params", "required_params", "signature", "outlives_runner"),
}
REFUSED_LOCALLY = {
    "transactional": True,
    "queue": "other",
    "isolated": True,
    "window": "08:00-21:00",
    "serial": "group",
    "expires": "1m",
    "uses": "warehouse",
    "cron": "@daily",
    "every": "1m",
    "after": "other",
    "message": "topic",
    "deadline": "1m",
    "notify": "env:ONCALL",
}


def test_the_tasks_table_has_exactly_the_declared_columns(fleet):
    declared = {"schedule": ("json", False)} | {
        name: (column.sql_type, option.default is not None)
        for option in OPTIONS.values()
        if not option.in_schedule
        for name, column in option.columns.items()
    }
    spelled = {"double precision": "float8", "time without time zone": "time"}
    rows = fleet.sql(
        """select attname, atttypid::regtype::text, attnotnull from pg_attribute
           where attrelid = 'taskcore.tasks'::regclass and attnum > 0 and not attisdropped"""
    )
    assert declared == {
        name: (spelled.get(type, type), not_null)
        for name, type, not_null in rows
        if name not in NOT_OPTIONS
    }
    assert stored_columns(Options()).keys() == declared.keys()


def test_the_reference_lists_the_options_of_batches_apart():
    def listed(heading):
        rows = Page("docs/reference/README.md").table(heading, "default")
        return {name for names, *_ in rows for name in spans_in(names)} - {"name", "items"}

    assert listed("for batches only") == {name for name, o in OPTIONS.items() if o.batch_only}
    assert listed("option") == {name for name, o in OPTIONS.items() if not o.batch_only}


def test_every_field_of_options_has_a_declaration_whose_related_options_exist():
    assert [field.name for field in fields(Options)] == list(OPTIONS)
    assert {other for option in OPTIONS.values() for other in option.only_with} <= OPTIONS.keys()


def test_a_schedule_is_shown_whole_so_each_of_its_options_is_public():
    assert all(option.public is True for option in OPTIONS.values() if option.in_schedule)


def test_receivers_are_never_shown_and_a_messages_templates_only_to_an_operator():
    given = {"notify": "env:ONCALL", "message": {"topic": "a", "key": "{{ id }}"}, "rate": "5/10s"}
    row = stored_columns(read_options(given, batch=False))
    whole = shown_columns(row, whole=True, has_tenant=False)
    assert whole == {k: v for k, v in row.items() if k != "notify"}
    shown = shown_columns(row, whole=False, has_tenant=False)
    assert "notify" not in shown and shown["message"] == {"topic": "a", "key": None}
    assert (shown["rate_starts"], shown["rate_seconds"]) == (5, 10)


@pytest.mark.parametrize("name", REFUSED_LOCALLY)
def test_a_manager_refuses_an_option_that_it_does_not_support(name):
    def handler(ctx): ...

    with Manager() as manager, pytest.raises(InvalidInput, match=f"cannot honour {name}, because"):
        manager.submit(handler, timezone="UTC", **{name: REFUSED_LOCALLY[name]})
