"""What setting timers costs a caller, against storing the same rows in a table of its own."""

import json
from datetime import datetime

from benchmarks.ours.callers import TASK, Caller, as_row, scattered_timers
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn

MANY = 50_000
_TIMERS = "taskcore.timers"
_COLUMNS = "plain (task, key, due_at, params)"


def _python(turn: Turn) -> Figures:
    caller, timers = Caller(turn), scattered_timers(turn.scaled(MANY), "many")
    return caller.time_each(caller.by_python, _TIMERS) | {
        "many ms": caller.time_all(
            lambda: caller.client.schedule_many(TASK, timers, conn=caller.conn), timers, _TIMERS
        )
    }


def _sql(turn: Turn) -> Figures:
    caller, timers = Caller(turn), scattered_timers(turn.scaled(MANY), "many")
    text = json.dumps(timers, default=datetime.isoformat)
    return caller.time_each(caller.by_sql, _TIMERS) | {
        "many ms": caller.time_all(
            lambda: caller.conn.execute("select taskcore.schedule_many(%s, %s)", [TASK, text]),
            timers,
            _TIMERS,
        )
    }


def _plain(turn: Turn) -> Figures:
    """Python's `schedule_many` starts from objects and SQL's from text, so each has its COPY."""
    caller, timers = Caller(turn), scattered_timers(turn.scaled(MANY), "many")
    turn.sql(f"create table plain (like {_TIMERS} including all)")
    turn.sql("alter table plain alter tenant set default ''")
    text = "".join("\t".join(map(str, as_row(timer))) + "\n" for timer in timers)

    def copy_objects() -> None:
        with caller.conn.cursor().copy(f"copy {_COLUMNS} from stdin") as copy:
            for timer in timers:
                copy.write_row(as_row(timer))

    def copy_text() -> None:
        with caller.conn.cursor().copy(f"copy {_COLUMNS} from stdin") as copy:
            copy.write(text)

    insert = f"insert into {_COLUMNS} values (%s, %s, %s, %s)"
    figures = caller.time_each(lambda timer: caller.conn.execute(insert, as_row(timer)), "plain")
    figures["COPY of objects ms"] = caller.time_all(copy_objects, timers, "plain")
    turn.sql("truncate plain")
    return figures | {"COPY of text ms": caller.time_all(copy_text, timers, "plain")}


ROW = Row(
    "schedule",
    f"schedule in a caller's transaction, and schedule_many of {MANY:,}",
    {"plain": _plain, "Python": _python, "SQL": _sql},
    [
        *(
            Target(f"{way}, to INSERT", (way, "call ms"), "<=", 3, over=("plain", "call ms"))
            for way in ("Python", "SQL")
        ),
        *(
            Target(f"{way} many, to COPY", (way, "many ms"), "<=", 4, over=("plain", copy))
            for way, copy in (("Python", "COPY of objects ms"), ("SQL", "COPY of text ms"))
        ),
    ],
)
