"""Whether `check` and `apply` cost the same for each task, however long the task file is."""

import json
import time

from benchmarks.ours.fleet import COMMAND
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn, verify
from taskcore import settings
from taskcore.store.schema.migrator import migrate

LARGE, SMALL = 10_000, 1_000
_CHAIN = 10
_COMMANDS = {"check": "check", "apply": "apply", "unchanged apply": "apply"}


def _task(project: str, number: int) -> str:
    trigger = f"after: [{project}{number - 1}]"
    if number % _CHAIN == 0:
        trigger = f'cron: "{number // _CHAIN % 60} {number // _CHAIN // 60 % 24} * * *"'
    return (
        f"  {project}{number}:\n"
        f"    {trigger}\n"
        f'    shell: echo {number} "$day"\n'
        '    params: {day: "{{ date }}"}\n'
    )


def _time_commands(turn: Turn, project: str, count: int) -> dict[str, float]:
    path = turn.folder / f"{project}.yaml"
    path.write_text("tasks:\n" + "".join(_task(project, number) for number in range(count)))
    times, outputs = {}, {}
    for name, command in _COMMANDS.items():
        began = time.perf_counter()
        output = turn.run(COMMAND, command, path, "--json")
        times[name], outputs[name] = time.perf_counter() - began, json.loads(output)
    verify("Tasks checked", len(outputs["check"]["tasks"]), count)
    for name, action in (("apply", "created"), ("unchanged apply", "unchanged")):
        verify(f"Tasks {action}", sum(each["action"] == action for each in outputs[name]), count)
    stored = "select count(*) from taskcore.tasks where project = %s"
    verify("Tasks stored", turn.value(stored, project), count)
    return times


def _costs(turn: Turn, count: int) -> Figures:
    migrate(turn.database_url)
    turn.environment[settings.DATABASE_URL] = turn.database_url
    # Starting the command costs the same at any size, and so would hide growth.
    fixed = _time_commands(turn, "one", 1)
    figures = {}
    for name, took in _time_commands(turn, "many", count).items():
        figures[f"{name} s"] = took
        figures[f"{name}, each task ms"] = max(took - fixed[name], 0.001) * 1000 / count
    return figures


ROW = Row(
    "apply",
    f"check and apply of a task file of {LARGE:,} tasks, against {SMALL:,}",
    {
        "large": lambda turn: _costs(turn, turn.scaled(LARGE)),
        "small": lambda turn: _costs(turn, turn.scaled(SMALL)),
    },
    [
        Target(
            f"{name}, each task, to small",
            ("large", f"{name}, each task ms"),
            "<=",
            1.5,
            over=("small", f"{name}, each task ms"),
        )
        for name in _COMMANDS
    ],
)
