"""The targets of a row that Taskcore runs twice: with no option or flag set, and tuned."""

from benchmarks.row import Target


def times_pgqueuer(default: float, tuned: float, figure: str = "rate /s") -> list[Target]:
    """Each side must be so many times as fast. `figure` is a rate, or else a time."""
    over = ("PgQueuer", figure)
    return [
        Target(f"{side}, to PgQueuer", (side, figure), ">=", times, over=over)
        if figure.endswith("/s")
        else Target(f"{side}, to PgQueuer", (side, figure), "<=", 1 / times, over=over)
        for side, times in (("default", default), ("tuned", tuned))
    ]
