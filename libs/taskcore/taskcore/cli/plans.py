"""Commands that show what will fire, and what waits for what."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from taskcore.cli import output
from taskcore.cli.arguments import complete_task, connect, json_option

Row = Mapping[str, Any]


@click.command()
@click.option("--from", "start", metavar="TIME", help="Default: now.")
@click.option("--to", "end", metavar="TIME", help="Default: a day later.")
@click.option("--task", shell_complete=complete_task, help="Only this task's ticks.")
@click.option("--limit", type=click.IntRange(1, 999_999), default=1_000, show_default=True)
@json_option
def plan(start: str | None, end: str | None, task: str | None, limit: int, as_json: bool) -> None:
    """List the ticks of the enabled tasks in a span.

    A time with no offset is in the zone of --task, or else in UTC.
    """
    from taskcore.model.times import logical_label

    client = connect()
    ticks = client.plan(start=start, end=end, task=task, limit=limit + 1)
    if as_json:
        output.print_json_array(
            {"task": tick.task, "at": tick.at, "time": tick.time} for tick in ticks[:limit]
        )
    else:
        zones = {row.name: row.zone for row in client.tasks()}
        rows = (
            (output.local_time(t.at), t.task, logical_label(t.time, zones.get(t.task, "UTC")))
            for t in ticks[:limit]
        )
        output.print_table(("AT", "TASK", "FOR"), rows, "Nothing fires in that span.")
    if len(ticks) > limit:
        output.say(f"There are more than these {limit:,}. Raise --limit, or narrow the span.")


@click.command()
@click.argument("task", required=False, shell_complete=complete_task)
@click.option("--mermaid", is_flag=True, help="Print a Mermaid flowchart.")
@json_option
def graph(task: str | None, mermaid: bool, as_json: bool) -> None:
    """Print what waits for what, as a tree: of all tasks, or those above and below TASK."""
    from taskcore.client.tasks import related

    client = connect()
    if as_json:
        return output.print_json(client.graph(task))
    tasks = {row.name: row for row in client.tasks()}
    if task:
        tasks = related(client.task(task).name, tasks)
    below: dict[str, list[tuple[str, Row]]] = {name: [] for name in tasks}
    for name, row in tasks.items():
        for dependency in row.after:
            below.get(dependency["task"], []).append((name, dependency))
    roots = [name for name, row in tasks.items() if all(edge["previous"] for edge in row.after)]
    lines = list(_walk(roots, below))
    if mermaid:
        shown = dict.fromkeys(name for _, name, _, _ in lines)
        edges = [(up, down, edge) for up in shown for down, edge in below[up]]
        ids = {name: f"t{number}" for number, name in enumerate(tasks)}
        arrows = (
            f"  {ids[u]} -->{_edge_words(e) and f'|{_edge_words(e)}|'} {ids[d]}"
            for u, d, e in edges
        )
        return click.echo(
            "\n".join(["flowchart LR", *(f'  {ids[n]}["{n}"]' for n in shown), *arrows])
        )
    for indent, name, edge, repeated in lines:
        notes = [_edge_words(edge), "see above" if repeated else _task_words(tasks[name])]
        note = ", ".join(filter(None, notes))
        click.echo(f"{indent}{name}{note and f'  ({output.printable(note)})'}")
    return None


def _walk(
    roots: Sequence[str], below: Mapping[str, list[tuple[str, Row]]]
) -> Iterator[tuple[str, str, Row, bool]]:
    """Depth first, without recursion. A task's own subtree is drawn only once."""
    seen: set[str] = set()
    stack: list[tuple[str, str, str, Row]] = [("", "", name, {}) for name in reversed(roots)]
    while stack:
        branch, trunk, name, edge = stack.pop()
        yield branch, name, edge, name in seen
        if name not in seen:
            seen.add(name)
            for place, (child, its_edge) in enumerate(reversed(below[name])):
                fork, line = ("├─ ", "│  ") if place else ("└─ ", "   ")
                stack.append((trunk + fork, trunk + line, child, its_edge))


def _edge_words(edge: Row) -> str:
    when = "" if edge.get("when", "succeeded") == "succeeded" else f"when {edge['when']}"
    return " ".join(filter(None, ["previous" if edge.get("previous") else "", when]))


def _task_words(task: Row) -> str:
    from taskcore.scheduling.schedule import Schedule

    words = [
        task["schedule"] and Schedule.from_spec(task["schedule"]).describe(),
        task["message"] and f"on {task['message']['topic']}",
        task["per"] and f"per {task['per']}",
        task["join"] == "any" and "join any",
        not task["enabled"] and "disabled",
    ]
    return ", ".join(str(word) for word in words if word)
