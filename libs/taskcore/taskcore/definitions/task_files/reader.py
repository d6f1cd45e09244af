"""From a task file's sections to the specs of its tasks."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from taskcore.definitions.contents import Contents, Defined, DefinedConnection, Limit
from taskcore.definitions.kinds import installed
from taskcore.definitions.specs import spec_of
from taskcore.definitions.task_files.connections import read_connection
from taskcore.definitions.task_files.document import read_document
from taskcore.definitions.task_files.jobs import (
    NOTHING_TO_RUN,
    keys_of,
    kind_of,
    read_job,
    signature_of,
)
from taskcore.definitions.task_files.keys import EXTENSION, FILE_KEYS, OPTION_KEYS, task_keys
from taskcore.definitions.task_files.nodes import Entry, Node, Report, suggestion
from taskcore.definitions.task_files.policy import known_keys, valid_options, with_defaults
from taskcore.definitions.task_files.references import check_templates
from taskcore.definitions.task_files.tree import LARGEST_EXPANSION, Unreadable
from taskcore.model.errors import InvalidInput
from taskcore.model.kind import Kind
from taskcore.model.options import read_identifier, read_limit, read_options
from taskcore.model.text import quoted
from taskcore.scheduling.calendars import read_calendar


def read_task_file(file: str) -> Contents:
    report = Report(file)
    root = read_document(report)
    try:
        if root is not None:
            return _File(root, report).contents()
    except Unreadable as error:
        report.add(error.line, error.message)
    return Contents(findings=report.findings, is_whole=False)


class _File:
    def __init__(self, root: Node, report: Report) -> None:
        self._report = report
        self._size = 0
        entries = report.mapping(Entry(root.line, root), "a task file", "tasks: {load: ...}")
        entries = {key: entry for key, entry in entries.items() if not key.startswith(EXTENSION)}
        self._sections = known_keys(entries, FILE_KEYS, report)
        if not {"tasks", "connections"} & entries.keys() and not report.findings:
            # Otherwise `apply --prune` would remove every task of a file emptied by mistake.
            report.add(root.line, "there is no `tasks`. Add it, as in tasks: {a: {shell: date}}.")
        self._named = report.text(self._sections.get("project"), "project")
        if self._named is not None:
            self._is_name(self._named, self._sections["project"].line, "project")
        self._project = self._named or Path(report.file).stem
        self._variables = self._section("variables", "{region: cn}")
        self._calendar_entries = self._section("calendars", "{exchange: {country: CN}}")
        self._calendars = self._read_calendars()
        self._defaults = self._read_defaults()

    def contents(self) -> Contents:
        tasks = self._section("tasks", "tasks: {load: {shell: ./load.sh}}")
        connections = self._read_connections()
        return Contents(
            [
                self._task(name, entry)
                for name, entry in tasks.items()
                if self._is_name(name, entry.line, "tasks")
            ],
            self._read_limits(),
            {self._named} if self._named else set(),
            self._report.findings,
            is_whole=bool(tasks) or not self._report.findings,
            connections=connections,
        )

    def _section(self, key: str, example: str) -> dict[str, Entry]:
        return self._report.mapping(self._sections.get(key), key, example)

    def _is_name(self, name: str, line: int, where: str) -> bool:
        try:
            return bool(read_identifier(name))
        except InvalidInput as error:
            self._report.add(line, f"{where}: {error}")
            return False

    def _read_limits(self) -> list[Limit]:
        limits = []
        for name, (line, node) in self._section("limits", "{db: {concurrency: 4}}").items():
            if self._is_name(name, line, "limits"):
                try:
                    limits.append(Limit(name, read_limit(name, node.data()), line))
                except InvalidInput as error:
                    self._report.add(line, f"limits: {error}")
                    limits.append(Limit(name, 1, line))
        return limits

    def _read_connections(self) -> list[DefinedConnection]:
        section = self._sections.get("connections")
        if section and isinstance(section.node.value, str):
            # The message leaves out the value, which may be a URL with a password.
            self._report.add(section.line, "connections need names, as in {etl1: {url: ...}}.")
            return []
        return [
            DefinedConnection(
                {"name": name, "project": self._project}
                | read_connection(entry, self._report.about(f"connection {name}")),
                self._report.file,
                entry.line,
            )
            for name, entry in self._section("connections", "{etl1: {url: ...}}").items()
            if self._is_name(name, entry.line, "connections")
        ]

    def _read_calendars(self) -> dict[str, dict[str, Any]]:
        calendars = {}
        for name, entry in self._calendar_entries.items():
            calendars[name] = {"name": name}
            if self._is_name(name, entry.line, "calendars") and self._report.mapping(
                entry, f"the calendar {name}", "{holidays: [2027-01-01]}"
            ):
                given = entry.node.data() | {"name": name}
                try:
                    read_calendar(given)
                    calendars[name] = given
                except InvalidInput as error:
                    self._report.add(entry.line, f"calendar {name}: {error}")
        return calendars

    def _read_defaults(self) -> dict[str, Entry]:
        report = self._report.about("defaults")
        entries = known_keys(self._section("defaults", "{retries: 3}"), task_keys(), report)
        valid_options(entries, report, assumed=("cron", "timezone"))
        return entries

    def _task(self, name: str, entry: Entry) -> Defined:
        report = self._report.about(name)
        own = report.mapping(entry, "a task", "{shell: ./load.sh}")
        known = known_keys(own, task_keys(), report)
        named = kind_of(known, self._defaults)
        kind = installed().kinds[named] if named else Kind()
        keys = keys_of(kind)
        for key in known.keys() - keys.keys() - OPTION_KEYS.keys():
            if named and known[key].node.value is not None:
                report.add(known[key].line, f"{key} does not apply to a {named} task. Remove it.")
        entries = with_defaults(known, self._defaults, keys)
        self._count(entry.line, entries.values())
        given = {"on_crash": kind.on_crash} | valid_options(entries, report)
        if "calendar" in given:
            given["calendar"] = self._calendar(given["calendar"], entries["calendar"].line, report)
        options = read_options(given, batch=False)
        job = read_job(kind, entries, report)
        # A mistyped `shell`, or a task of the wrong shape, has been reported already.
        is_plain = own.keys() == known.keys() and (own or not entry.node.value)
        if is_plain and not named:
            report.add(entry.line, NOTHING_TO_RUN)
        connects = kind.connects
        if is_plain and connects and connects.required and connects.key not in entries:
            message = f"a {named} task needs `{connects.key}`: the name of one of `connections`."
            report.add(entry.line, message)
        upstream = {edge.task for edge in options.after}
        is_unread = "after" in entries and "after" not in given
        templated = [key for key in keys if keys[key].template]
        used = check_templates(
            entries, templated, self._variables, None if is_unread else upstream, report
        )
        # Each task stores only its own variables, so that editing one changes no other task.
        self._count(entry.line, (self._variables[each] for each in used))
        variables = {each: self._variables[each].node.constant() for each in used}
        spec = spec_of(
            name,
            self._project,
            named or "",
            options,
            signature_of(job),
            outlives_runner=bool(kind.outlives_runner),
            job=job,
            variables=variables,
            connection=job.get(connects.key) if connects else None,
        )
        return Defined(spec, report.file, partial(_line_of, entry.line, entries))

    def _calendar(self, given: object, line: int, report: Report) -> object:
        if not isinstance(given, str) or not self._calendars:
            return {"name": "custom"} | given if isinstance(given, dict) else given
        if given in self._calendars:
            self._count(line, [self._calendar_entries[given]])
            return self._calendars[given]
        try:
            read_calendar(given)
        except InvalidInput as error:
            hint = suggestion(given, self._calendars, str(error))
            report.add(line, f"{quoted(given)} is not one of `calendars`.{hint}")
            return None
        return given

    def _count(self, line: int, copied: Iterable[Entry]) -> None:
        """Counts towards the size limit what is copied into each task that shares it."""
        self._size += sum(entry.node.size for entry in copied)
        if self._size > LARGEST_EXPANSION:
            message = (
                f"with their defaults, variables and calendars, the tasks up to here come to over "
                f"{LARGEST_EXPANSION // 10**6} MB. Share less, or split the file."
            )
            raise Unreadable(line, message)


def _line_of(line: int, entries: dict[str, Entry], option: str | None, value: str | None) -> int:
    if option not in entries:
        return line
    return (value and entries[option].node.line_of(value)) or entries[option].line
