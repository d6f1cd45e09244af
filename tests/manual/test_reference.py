"""The reference's tables against the code."""

import re
from dataclasses import fields

import pytest

from taskcore import Client, settings
from taskcore.cli.main import taskcore
from taskcore.client import reruns
from taskcore.definitions import connections
from taskcore.definitions.crontab import lines, reading
from taskcore.definitions.task_files import document, tree
from taskcore.definitions.task_files.connections import _LONGEST_URL
from taskcore.execution.tracing import TRACED_ITEMS
from taskcore.model import receivers, sizes, topics
from taskcore.model.options import Options, read_options
from taskcore.scheduling import calendars, expressions, schedule
from taskcore.stack.servers import FETCH_SERVERS
from taskcore_master.web import limits
from taskcore_master.web.api import shapes
from tests.manual.checking import command_named, options_of
from tests.manual.pages import Page, spans_in

REFERENCE = Page("docs/reference/README.md")


def leaves(command):
    """Those that can be run, at and below `command`."""
    found = {command} if getattr(command, "invoke_without_command", True) else set()
    return found.union(*map(leaves, getattr(command, "commands", {}).values()))


def test_every_command_is_listed_with_options_that_it_has():
    listed = set()
    for _, cell in REFERENCE.table("to", "commands"):
        for span in spans_in(cell):
            named, _ = command_named(span.removeprefix('eval "$(taskcore ').split())
            if named is not taskcore:
                listed.add(command := named)
            else:  # more options or values of the last one
                assert span.startswith("--") or span in ("zsh", "fish"), span
            assert set(re.findall(r"--[a-z-]+", span)) <= options_of(command), span
    assert listed == leaves(taskcore)


def test_every_option_of_a_task_is_listed_with_its_default():
    listed = set()
    for header, batch in (("option", False), ("for batches only", True)):
        for names, default, _ in REFERENCE.table(header, "default"):
            listed.update(spans_in(names))
            stated = re.match(r"`?([^`;]*)", default)[1]
            for name in set(spans_in(names)) - {"name", "items"} if stated else ():
                unset = read_options({}, batch=batch)
                if stated in ("none", "false"):
                    assert not getattr(unset, name), name
                else:
                    value = int(stated) if stated.isdecimal() else stated
                    assert read_options({name: value}, batch=batch) == unset, name
    assert listed == {"name", "items", *(field.name for field in fields(Options))}


def test_every_option_of_a_runner_is_listed_with_its_default():
    runner = taskcore.commands["runner"]
    defaults = {option.opts[0]: option.default for option in runner.params[1:] if not option.hidden}
    listed = {"--host", "--port"}
    for option, stated, _ in Page("docs/reference/services.md").table("option", "default"):
        listed.add(name := option.strip("`").split()[0])
        if isinstance(defaults[name], str | int) and not isinstance(defaults[name], bool):
            assert stated.strip("`") == str(defaults[name])
    assert listed == defaults.keys()


def test_every_setting_is_listed_with_its_default(monkeypatch):
    rows = REFERENCE.table("variable")
    known = {value for value in vars(settings).values() if str(value).startswith("TASKCORE_")}
    assert {name for names, _ in rows for name in spans_in(names)} == known | {
        FETCH_SERVERS,
        TRACED_ITEMS,
    }
    meanings = {names.strip("`"): meaning for names, meaning in rows}
    for read in (settings.lease, settings.scan_period, settings.retention):
        name = f"TASKCORE_{read.__name__.upper()}"
        monkeypatch.delenv(name, raising=False)
        default = read()
        monkeypatch.setenv(name, spans_in(meanings[name])[0])
        assert read() == default


@pytest.mark.parametrize(
    ("page", "what", "values"),
    [
        ("README", "a key", [sizes.KEY_BYTES]),
        ("README", "a tenant", [sizes.TENANT_BYTES]),
        ("README", "parameters", [sizes.PARAMS_BYTES]),
        ("README", "a run's [metadata]", [sizes.METADATA_BYTES]),
        ("README", "an item's data", [sizes.ITEM_DATA_BYTES]),
        ("README", "items in a batch", [sizes.BATCH_ITEMS]),
        ("README", "one `submit_many`", [sizes.RUNS_PER_SUBMIT, sizes.CALL_BYTES]),
        (
            "README",
            "a task file",
            [document.LARGEST_FILE, tree.DEEPEST, tree.LARGEST_EXPANSION],
        ),
        ("README", "a message", [sizes.PARAMS_BYTES, topics.SHORT_BYTES]),
        ("README", "a cron expression", [expressions.LONGEST, schedule.MOST_EXPRESSIONS]),
        (
            "README",
            "a crontab",
            [lines.LARGEST_FILE, lines.MOST_LINES, lines.LONGEST_LINE, reading.MOST_VARIABLES],
        ),
        ("README", "a calendar", [calendars._LONGEST_LIST]),
        ("README", "a connection", [_LONGEST_URL, connections._MOST_JUMPS]),
        ("README", "`notify`", [receivers.MOST_RECEIVERS, receivers._LONGEST]),
        ("README", "one backfill", [reruns._MOST_CYCLES]),
        ("README", "nesting", [sizes.NESTING]),
        ("README", "a run's result", [sizes.RESULT_BYTES]),
        ("README", "a checkpoint's result", [sizes.RESULT_BYTES]),
        ("README", "a run's checkpoints", [sizes.STEPS, sizes.JOURNAL_BYTES]),
        ("README", "a name of a checkpoint", [sizes.STEP_NAME_BYTES]),
        ("README", "a signal", [sizes.SIGNAL_BYTES, sizes.UNRECEIVED_SIGNALS]),
        ("README", "an item's result", [sizes.ITEM_RESULT_BYTES]),
        ("README", "an error", [sizes.ERROR_CHARACTERS]),
        ("README", "a log line", [sizes.LOG_LINE_CHARACTERS]),
        ("README", "a run's log", [sizes.LOG_CHARACTERS, sizes.LOG_LINE_OVERHEAD]),
        ("api", "a request's", [limits.BODY_BYTES, limits.UPLOAD_BYTES, limits.SIGN_IN_BYTES]),
        ("api", "a client that", [limits.STALL_SECONDS]),
        ("api", "uploads", [limits.TRANSFERS, limits.TRANSFERS_PER_TOKEN]),
    ],
)
def test_a_limit_is_the_one_in_the_code(page, what, values):
    rows = Page(f"docs/reference/{page}.md").table("what", "limit")
    [limit] = [row[1] for row in rows if row[0].startswith(what)]
    figures = re.findall(r"(\d[\d,]*)(?: ([KM]B))?", limit)
    for (digits, unit), value in zip(figures, values, strict=True):
        power = ["", "KB", "MB"].index(unit)
        assert value in {int(digits.replace(",", "")) * base**power for base in (1000, 1024)}


def test_every_field_of_a_run_and_an_item_is_named():
    assert {*shapes.Run.model_fields, *shapes.Item.model_fields} <= set(REFERENCE.spans)


def test_every_method_of_the_client_is_listed():
    listed = {name for _, cell in REFERENCE.table("to", "methods") for name in spans_in(cell)}
    assert listed == {name for name in dir(Client) if not name.startswith("_")}
