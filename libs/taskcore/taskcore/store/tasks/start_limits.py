"""The SQL test of whether a task has an option that limits when its runs may start."""

from taskcore.model.options import START_LIMIT_COLUMNS


def has_start_limits(task: str, but: str | None = None) -> str:
    """A condition on `task`, the alias of a row of `taskcore.tasks`. It ignores `but`."""
    tests = (
        f"{task}.{column} is not null" if unset is None else f"{task}.{column} <> '{{}}'"
        for column, unset in START_LIMIT_COLUMNS.items()
        if column != but
    )
    return f"({' or '.join(tests)})"
