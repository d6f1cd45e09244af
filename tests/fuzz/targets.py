"""Each parser, with samples to mutate, the words of its format, and what must hold of any input.

A target either returns or raises InvalidInput. `attempt` judges the refusal.
"""

import io
import json
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import WINDOWS_EPOCH

from taskcore.bus.deliveries import _wanted_headers
from taskcore.definitions.templates import render, template_faults
from taskcore.execution.outcome import outcome_of_error
from taskcore.files.encodings import readings_of
from taskcore.files.export import csv_of
from taskcore.files.sheets.numbers import number_cell, shown_by, text_cell
from taskcore.model import sizes
from taskcore.model.durations import to_seconds
from taskcore.model.entries import entries_of
from taskcore.model.errors import InvalidInput
from taskcore.model.exceptions import Fail, Later, Skip
from taskcore.model.options import read_options
from taskcore.model.text import spell
from taskcore.model.times import to_instant
from taskcore.model.values import input_json
from taskcore.scheduling.schedule import NEVER, Schedule
from taskcore.store.messages.subscriptions import Subscription, read_body, read_metadata
from taskcore_master.web.console.drawings.colours import Terminal
from taskcore_runner.kinds.shell.output import Output, Reading
from tests.files.old_workbooks import Formatted, ods_content, ods_of, xls
from tests.fuzz import readers
from tests.fuzz.mutation import zipped

ROOT = Path(__file__).parents[2]
NOW = datetime(2027, 3, 28, 0, 30, tzinfo=UTC)
_LONGEST_LINE = 3_000


class Target(NamedTuple):
    read: Callable[[bytes], object]
    samples: list[bytes]
    words: list[bytes]
    place: str  # a pattern for the start of each line of a refusal


TARGETS: dict[str, Target] = {}
# Each input of these starts a process, so they get one in this many.
ONE_IN = {"xls_workbooks": 20, "ods_workbooks": 20}


def target(samples, words="", place=""):
    def register(read):
        encoded = [each.encode() if isinstance(each, str) else each for each in samples]
        TARGETS[read.__name__] = Target(read, encoded, words.encode().split(), place)

    return register


def attempt(name, data):
    """Whether the input was accepted. Any error but a short refusal with its place is a fault."""
    try:
        TARGETS[name].read(data)
    except InvalidInput as refusal:
        for line in str(refusal).split("\n"):
            assert re.match(TARGETS[name].place, line), line
            assert len(line) < _LONGEST_LINE, line[:_LONGEST_LINE]
            assert line.isprintable(), ascii(line)
        return False
    return True


def _text(data):
    """As an argument of a command arrives."""
    return data.decode(errors="surrogateescape")


def _example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def _assert_storable(value):
    try:
        input_json(value, "It", 2**31)
    except InvalidInput as error:
        raise AssertionError(error) from None


def _assert_fires(spec):
    schedule = Schedule.from_spec(spec)
    tick = schedule.next_after(NOW)
    assert tick > NOW and schedule.describe().isprintable()
    if tick != NEVER:
        logical = schedule.logical_time(tick)
        assert schedule.latest_before(tick, NOW) == tick
        assert tick in schedule.ticks_for(logical, logical + timedelta(seconds=1))


@target(["500ms", "1h30m", "2w 3d", "90", "0.5s"], "ms s m h d w .", '"')
def durations(data):
    seconds = to_seconds(_text(data))
    assert abs(to_seconds(spell(seconds)) - seconds) <= max(0.001, seconds / 20)


@target(
    ["2027-03-28T01:30", "2027-10-31 02:30:00.5+02:00", "0002-01-02", "9998-W52-7T23Z"],
    "T Z W +23:59 -00:00:01 0001 9999 24:00 :60",
    '"',
)
def times(data):
    instant = to_instant(_text(data), "Europe/Berlin")
    assert instant.tzinfo is UTC and to_instant(instant.isoformat(), None) == instant


@target(["-1d", "+90m", "-1d2h", "1.5w", "36000d"], "ms s m h d w . - +", "offset: ")
def offsets(data):
    _assert_fires({"cron": "30 2 * * *", "timezone": "Europe/Berlin", "offset": _text(data)})


@target(
    ["*/5 2-4 1,15,L jan-jun mon", "30 2 29 2 */7", "@daily", "0-59/7 * 31 * 5-7"],
    "* / , - L sun dec 31 59 60 @ ? W #",
    'cron: "',
)
def cron(data):
    _assert_fires({"cron": _text(data), "timezone": "America/Santiago"})


@target(
    [
        *("quartz:0/20 15 22-2 ? NOV-FEB 6#3 2027-2030", "quartz:* * 0 L-3W,15W,L * ?"),
        *("spring:*/7 0 9-17 1W,LW * SUN-FRI", "spring:0 0 0 ? 2 THU#5,5L"),
    ],
    "quartz: spring: * / , - ? L W LW # L- sun dec 0 7 31 59 60 1970 2199 @daily",
    'cron: "',
)
def quartz_and_spring(data):
    _assert_fires({"cron": _text(data), "timezone": "America/Santiago"})


@target(
    [
        *("rate=5/10s", "window=08:00-21:00", "timezone=America/Argentina/Salta", "tolerate=2.5%"),
        *("queue=etl.eu-1", "every=1h30m", "notify=mailto://relay:25?from=a@b.c&to=d@e.f"),
    ],
    "/ .. __init__.py localtime posix/ 24:00 % env: file:/ :// @ [ ]",
)
def options(data):
    name, _, value = _text(data).partition("=")
    read = read_options({"timezone": "UTC", name: value}, batch=True)
    _assert_storable([read.queue, read.notify, read.timezone])


@target(
    [
        "{name: x, weekend: [fri, sat], holidays: [2027-03-29], workdays: [2027-04-03]}",
        "{country: DE-BY, years: [2027, 2028]}\n    workday: -1",
        "CN\n    workday: 3",
    ],
    "country: weekend: holidays: workdays: years: name: US sun 9998 0001-01-01 9999-12-31",
    r".*tasks\.yaml:\d+: ",
)
def calendars(data):
    start = b"tasks:\n  a:\n    shell: x\n    cron: 0 9 * * *\n    calendar: "
    for spec in readers.definitions(start + data).specs.values():
        _assert_storable(spec)
        if spec["schedule"]:
            _assert_fires(spec["schedule"])


@target(
    [
        "{{ (time - days(1)) | start_of('month') | strftime('%Y%m%d %s') }}",
        "{% if vars.n > 1 and key is defined %}{{ vars.l[0] * 2 ** 3 }}{% else %}x{% endif %}",
        "{{ '%05d-%s' | format(vars.n, key) ~ key.split('-') | join(', ') | replace('a', 'b') }}",
        "{{ date | shift('-1y6mo') }} {{ {'a': [1.5, none]} | tojson }} {{ vars.x | default(7) }}",
    ],
    "{{ }} {% %} |list |sum |sort |int |round( |zfill( |totime |urlencode |title |first .year "
    "** * % // ~ in is not if else ( ) [ ] [::-1] time vars years( a=1, raw for set __class__",
    "The template ",
)
def templates(data):
    text, time = data.decode(errors="replace"), NOW.astimezone(ZoneInfo("Europe/Berlin"))
    values = {"time": time, "date": time.date(), "key": "a-1", "vars": {"n": 7, "l": ["x", 2]}}
    for fault in template_faults(text, None):
        raise InvalidInput(fault)
    rendered = render(text, values)
    assert rendered == text or len(rendered) <= sizes.MB
    assert not re.search(r" at 0x[0-9a-f]{8}|<class ", rendered)


@target(
    [
        _example("reference/task-files.md", "yaml"),
        (ROOT / "examples/warehouse/warehouse.yaml").read_text(),
        "x-a: &a {retries: 2, env: {A: b}}\ntasks:\n  a: {<<: *a, shell: x, every: 1h}\n"
        "  b:\n    shell: >\n      y\n    after: [{task: a, when: ended}]\n    rate: 5/s\n",
    ],
    "*a &a <<: !!str !x --- ... %YAML ? | >- ~ [] {} after: per: cron: every: message: params: "
    "env: host: jump: window: calendar: workday: uses: previous: notify: tasks: defaults:",
    r".*tasks\.yaml(:\d+)?: ",
)
def task_files(data):
    loaded = readers.definitions(data)
    _assert_storable([loaded.specs, loaded.connections, loaded.limits])


@target(
    [
        _example("shell.md", "crontab"),
        (ROOT / "tests/definitions/crontab/user.crontab").read_text(),
        "SHELL=/bin/bash\nHOME='/srv/a b'\n# Rotate\n17 * * * * root cd / && TOKEN=abcd x %a%b\n",
    ],
    "CRON_TZ= TZ= PATH= SHELL= HOME= PASSWORD= --token= Bearer ://a:b@ {{ {% env: file:/ \\% "
    "@daily root $A",
    r"jobs\.crontab(:\d+)?: ",
)
def crontabs(data):
    imported = readers.crontab(data)
    try:
        specs = readers.definitions(imported.text).specs
    except InvalidInput as error:
        raise AssertionError(f"Its task file is refused: {error}") from None
    assert list(specs) == list(imported.tasks)


def _assert_exports(items):
    """The items fit a ledger, and come back from its export unchanged."""
    rows = [
        {"key": key, "data": json.loads(data or "null"), "state": "failed"}
        for _, key, data, *_ in entries_of(items)
    ]
    exported = b"".join(csv_of(row | {"result": None, "error": None} for row in rows))
    try:
        again = readers.items(exported)
    except InvalidInput as error:
        raise AssertionError(f"Its export is refused: {error}") from None
    assert [(item.key, item.data) for item in again] == [(row["key"], row["data"]) for row in rows]


_IN_A_FILE = r".*items\.\w+(:\d+)?: |line \d+: |The file has [\d,]+ faults\."


@target(
    [
        'Customers\n\nkey,name,note\n+8613800000001,李娜,"a, ""b""\nc"\nC-2,Bo,\n',
        "\ufeffsep=;\r\nKey;amount\r\n007;1,5\r\na@b.c;=1+1\r\n",
        "1001\n1002\nab-3\n",
        "key,age:json,data.state,state,result,error\n'007,30,x,failed,,no\n",
        '{"key": 1, "tags": ["a", {"b": 1.5}]}\n{"key": "x", "n": null}\n"y"\n',
    ],
    'key state result error :json data. sep= Total #N/A ="1" E+12 "key": true',
    _IN_A_FILE,
)
def item_files(data):
    _assert_exports(readers.items(data, "items.txt"))


def _named_parts():
    parts = readers.workbook_parts()
    return [f"{name}\n".encode() + part for name, part in parts.items() if "Props" not in name]


@target(
    [*_named_parts(), *[each for each in _named_parts() if b"sheet1.xml\n" in each] * 5],
    '<c> </c> <row> </row> <v> </v> <f/> <is><t>a</t></is> t="s" t="d" t="e" s="2" r="XFD9" '
    "_xD800_ _x0000_ &#10; &amp; <!-- <![CDATA[ [ E+ General",
    _IN_A_FILE,
)
def workbooks(data):
    """The first line names the part that the rest replaces."""
    name, _, part = data.partition(b"\n")
    parts = readers.workbook_parts() | {name.decode(errors="replace")[:100] or "x": part}
    _assert_exports(readers.items(zipped(parts), "items.xlsx"))


_SHEETS = {"List": [["key", "team"], [Formatted(7, '"+"000', "+007"), "销售部"], ["b-2", "#N/A"]]}


@target([xls(_SHEETS, merges=[(2, 1, 3)]).rstrip(b"\0")], "Workbook \0\0 \x09\x08", _IN_A_FILE)
def xls_workbooks(data):
    _assert_exports(readers.items(data.ljust(len(xls(_SHEETS)), b"\0"), "items.xls"))


@target(
    [ods_content(_SHEETS, merges=[(2, 1, 3)])],
    '<table:table-cell/> <table:covered-table-cell/> <text:s/> 1e999 -1 office:string-value="0"',
    _IN_A_FILE,
)
def ods_workbooks(data):
    _assert_exports(readers.items(ods_of(data), "items.ods"))


@target(
    ['[<=9999999]###\\-####;\\(0#\\)\\ "x"####', '_("$"* #,##0.00_);[Red]-0;"+86"@'],
    '[>0] [$-409] [$€-407] [DBNum1] General E+ @ ; ? % " \\',
)
def number_formats(data):
    """No format may lose or change a digit of a key."""
    if len(number_format := _text(data)) > 255 or is_date_format(number_format):
        return
    for number in ("0", "7", "912345678"):
        cell = number_cell(shown_by(number_format, WINDOWS_EPOCH), number)
        for shown in [cell] if isinstance(cell, str) else cell[:2]:
            if isinstance(shown, str):
                rest = iter(shown)
                assert all(digit in rest for digit in number), shown
    text_cell("a", number_format)


@target(["id,name\n1,李娜\n".encode(each) for each in ("gb18030", "utf-16-le")])
def likely_encodings(data):
    for reading in readings_of(io.BytesIO(data)):
        assert 0 < len(reading.rows) <= 3 and all(map(str.isprintable, reading.rows))


def _header(name, text):
    return bytes([len(name)]) + name + b"S" + len(text).to_bytes(4) + text


@target(
    [
        _header(b"taskcore-metadata", b'{"user": 7, "note": "a"}') + b"\x01nI\0\0\0\1",
        _header(b"traceparent", b"00-" + b"a" * 32 + b"-" + b"b" * 16 + b"-01"),
    ],
    "tracestate [] {} 1e300 \\u0000 S F V",
    "metadata",
)
def headers_of_a_message(data):
    _assert_storable(read_metadata(_wanted_headers(data) or {}))


_LISTENER = """
tasks:
  a:
    shell: x
    timezone: Europe/Berlin
    params: {user: null, note: ""}
    message: {topic: a.*, key: "{{ user }}", tenant: "{{ org.id | d('') }}", at: "{{ due }}"}
"""
_SUBSCRIPTION = Subscription(readers.definitions(_LISTENER).specs["a"])


@target(
    [
        '{"user": 7, "due": "2027-01-01T09:00", "org": {"id": "acme"}, "more": [1.5, null]}',
        '\ufeff{"user": "é\\ud83d\\ude00", "note": true, "due": "2027-10-31 02:30+01:00"}',
    ],
    '"user": "note": "due": "org": "vars": [] {} true Infinity \\u \\n',
    "The body |a: ",
)
def messages(data):
    body = read_body(data)
    assert body == json.loads(data.decode("utf-8-sig"))
    effect = _SUBSCRIPTION.effect("timer", body)
    params = json.loads(effect.params)
    _assert_storable([effect.key, effect.tenant, params])
    assert params == {name: body[name] for name in ("user", "note") if name in body}


@target(
    [
        'start\n::total 100\r\n::step 10 loaded é\n::step\n::result {"rows": [1.5, "a"]}\nend',
        "::skip no rows\n::later 1h30m\n",
        "::later 2027-03-28T02:30+02:00\n",
    ],
    "::step ::total ::result ::skip ::later :: inf nan 1e15 [ { ms 9999 Z",
)
def job_output(data):
    def read(*ends):
        output = Output(Reading(room=200), None)
        for end in ends:
            output.read(data[output.reading.offset : end], is_all=end is None)
        return vars(output.reading), output.result, output.take_lines()

    whole = reading, result, lines = read(None)
    assert read(len(data) // 3, len(data) // 2, None) == whole
    _assert_storable([reading, lines, json.loads(result or "null")])
    try:
        Reading(**reading).raise_outcome()
    except (Fail, Skip, Later) as error:
        outcome = outcome_of_error(1, 1, error, "Europe/Berlin")
        _assert_storable([outcome.kind, outcome.result, outcome.error, outcome.wait])


@target(
    ["\x1b[1;31merror\x1b[0m \x1b[38;5;208mslow\x1b[48;2;0;90;0m\x1b]8;;http://a\x07link\x1b[2K"],
    "\x1b \x1b[ \x1b] \x07 m ; : 38;5; 48;2; 255 99999999999",
)
def log_colours(data):
    for text, classes in Terminal().pieces(_text(data)):
        assert "\x1b" not in text
        assert re.fullmatch("[a-z -]*", classes)
