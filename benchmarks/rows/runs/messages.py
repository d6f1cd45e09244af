"""How quickly messages become finished runs."""

from benchmarks.ours import driver as ours
from benchmarks.peers.celery import driver as celery
from benchmarks.row import Row, Target

COUNT = 50_000
CELERY_COUNT = 3_000

ROW = Row(
    "messages",
    f"{COUNT:,} trigger messages to finished no-op runs",
    {
        "Taskcore": lambda turn: ours.messages(turn, turn.scaled(COUNT)),
        "Celery": lambda turn: celery.messages(turn, turn.scaled(CELERY_COUNT)),
    },
    [Target("rate, to Celery", ("Taskcore", "rate /s"), ">=", 10, over=("Celery", "rate /s"))],
)
