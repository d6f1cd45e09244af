"""The results, as a table and as JSON."""

import json
import os
import platform
from collections.abc import Mapping, Sequence

import kombu
import psutil
import psycopg

from benchmarks.rounds import Result
from benchmarks.row import Verdict
from taskcore.stack.servers import Servers

_HEADINGS = ("ROW", "WHAT", "TASKCORE", "AGAINST", "RESULT", "TARGET", "HOLDS")


def conditions(servers: Servers, scale: float, rounds: int) -> dict[str, object]:
    with psycopg.connect(servers.database_url) as conn:
        postgres = conn.info.parameter_status("server_version")
    with kombu.Connection(servers.broker_url) as broker:
        rabbitmq = broker.connection.server_properties["version"]
    return {
        "scale": scale,
        "rounds": rounds,
        "machine": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        "Python": platform.python_version(),
        "PostgreSQL": postgres,
        "RabbitMQ": rabbitmq,
    }


def as_text(conditions: Mapping[str, object], results: Sequence[Result]) -> str:
    lines = [", ".join(f"{name} {value}" for name, value in conditions.items()), ""]
    table: list[Sequence[str]] = [_HEADINGS]
    for result in results:
        lines.append(f"{result.row.name}: {result.row.title}")
        for side, figures in result.medians.items():
            lines.append(f"  {side}: {'; '.join(_named(*each) for each in figures.items())}")
        table += [(result.row.name, *_cells(verdict)) for verdict in result.verdicts]
        if result.fault:
            lines.append(f"  {result.fault}")
            table.append((result.row.name, "", "", "", "", "", "BROKEN"))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines += ["", *("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)]
    return "\n".join(lines)


def as_json(conditions: Mapping[str, object], results: Sequence[Result]) -> str:
    rows = [
        {
            "name": result.row.name,
            "title": result.row.title,
            "holds": result.holds,
            "fault": result.fault,
            "targets": [verdict._asdict() for verdict in result.verdicts],
            "medians": result.medians,
            "rounds": result.rounds,
        }
        for result in results
    ]
    return json.dumps({"conditions": conditions, "rows": rows}, indent=2) + "\n"


def _cells(verdict: Verdict) -> tuple[str, ...]:
    unit = f" {verdict.unit}"
    judged_in = "x" if verdict.is_ratio else unit
    return (
        verdict.what,
        _number(verdict.figure) + unit,
        "" if verdict.against is None else _number(verdict.against) + unit,
        _number(verdict.value) + judged_in,
        f"{verdict.comparison} {verdict.limit:.3g}{judged_in}",
        "yes" if verdict.holds else "NO",
    )


def _named(name: str, value: float) -> str:
    what, _, unit = name.rpartition(" ")
    return f"{what} {_number(value)} {unit}".strip()


def _number(value: float) -> str:
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0 < abs(value) < 0.1 else f"{value:.2f}"
