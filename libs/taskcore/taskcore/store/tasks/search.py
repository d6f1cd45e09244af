"""Finds tasks by what describes them."""

from typing import NamedTuple

from taskcore.model import sizes
from taskcore.model.values import output_text

# `lower` must use one collation for the searched text and for what is looked for in it.
_NAMES = 'name collate "default", project collate "default"'
_ALL = f"{_NAMES}, description, owner, array_to_string(tags, ' ')"


class TaskSearch(NamedTuple):
    """A task must match each that is given. `text` is looked for anywhere, in any case.

    With `names_only`, which is for a tenant, `text` is looked for only in the name and the project.
    """

    text: str | None = None
    owner: str | None = None
    tag: str | None = None
    names_only: bool = False

    def condition(self) -> tuple[str, list[str]]:
        """On a row of `taskcore.tasks`, with its parameters."""
        searched = _NAMES if self.names_only else _ALL
        tests = {
            f"taskcore.has_part(concat_ws(' ', {searched}), ?::text)": self.text,
            "taskcore.lower_unicode(owner) = taskcore.lower_unicode(?::text)": self.owner,
            "?::text = any(tags)": self.tag,
        }
        given = {
            test: output_text(value, sizes.DESCRIPTION_BYTES)
            for test, value in tests.items()
            if value not in (None, "")
        }
        return " and ".join(given) or "true", list(given.values())
