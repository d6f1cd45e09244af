"""Draws the chart in docs/performance.md: python -m benchmarks.chart RESULTS.json > CHART.svg"""

import json
import math
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

# By row and target. Those at default settings come first.
LABELS = {
    ("noop", "default, to PgQueuer"): "no-op items · PgQueuer",
    ("inserts", "default, to PgQueuer"): "items that insert · PgQueuer",
    ("runs", "default, to PgQueuer"): "separate runs · PgQueuer",
    ("burst", "default, to PgQueuer"): "a burst of timers · PgQueuer",
    ("latency", "median, to PgQueuer"): "submit to start · PgQueuer",
    ("lateness", "p99, to PgQueuer"): "timers' lateness · PgQueuer",
    ("lateness", "p99, to it polling"): "timers' lateness · PgQueuer, polling",
    ("chain", "hop, to DBOS"): "a hop · DBOS",
    ("chain", "hop, to Airflow"): "a hop · Airflow",
    ("orm", "rate, to django-tasks-db x2"): "Django tasks · django-tasks-db",
    ("checkpoints", "rate, to Absurd"): "checkpoints · Absurd",
    ("children", "rate, to DBOS"): "children · DBOS",
    ("messages", "rate, to Celery"): "messages · Celery",
    ("ssh", "rate, to the loop"): "SSH jobs · a shell loop",
    ("noop", "tuned, to PgQueuer"): "tuned: no-op items · PgQueuer",
    ("inserts", "tuned, to PgQueuer"): "tuned: items that insert · PgQueuer",
    ("runs", "tuned, to PgQueuer"): "tuned: separate runs · PgQueuer",
    ("burst", "tuned, to PgQueuer"): "tuned: a burst of timers · PgQueuer",
    ("waits", "rate, to PgQueuer"): "256 items that wait · PgQueuer",
}
_WIDTH, _LINE, _TOP = 760, 24, 44
_EVEN, _DECADE = 300, 150  # where 1 is, and how long a factor of ten


def draw(results: Mapping[str, Any]) -> str:
    targets = {(row["name"], x["what"]): x for row in results["rows"] for x in row["targets"]}
    bars = [(label, targets[key]) for key, label in LABELS.items() if key in targets]
    bottom = _TOP + _LINE * len(bars)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 28}" '
            'font-family="sans-serif" font-size="13" fill="#222">',
            '<rect width="100%" height="100%" fill="white"/>',
            '<text x="12" y="24" font-weight="bold">How many times as fast as the peer. '
            "A black mark is the goal; orange misses it.</text>",
            *(part for times in (1, 10, 100) for part in _gridline(times, bottom)),
            *(part for n, bar in enumerate(bars) for part in _bar(*bar, _TOP + _LINE * n)),
            "</svg>\n",
        ]
    )


def _gridline(times: int, bottom: int) -> Iterator[str]:
    yield f'<path d="M{_x(times)} {_TOP - 4}V{bottom}" stroke="#ccc"/>'
    yield f'<text x="{_x(times)}" y="{bottom + 16}" text-anchor="middle">{times}x</text>'


def _bar(label: str, target: Mapping[str, Any], y: int) -> Iterator[str]:
    # Where less is better, the ratio is turned over.
    power = 1 if target["comparison"].startswith(">") else -1
    times, goal = target["value"] ** power, target["limit"] ** power
    colour = "#3b76b8" if target["holds"] else "#e08a2e"
    shown = f"{times:.0f}" if times >= 10 else f"{times:.2f}"
    yield f'<text x="12" y="{y + 14}">{label}</text>'
    yield f'<path d="M{_EVEN} {y + 10}H{_x(times)}" stroke="{colour}" stroke-width="14"/>'
    yield f'<path d="M{_x(goal)} {y}v20" stroke="black" stroke-width="2"/>'
    yield f'<text x="{_x(max(times, goal)) + 6}" y="{y + 14}">{shown}x</text>'


def _x(times: float) -> int:
    return round(_EVEN + _DECADE * math.log10(times))


if __name__ == "__main__":
    sys.stdout.write(draw(json.loads(Path(sys.argv[1]).read_text())))
