"""The figures of one or more parts of a campaign, and the file in which finished parts are kept."""

import json
import math
from collections import Counter
from dataclasses import dataclass, field

from taskcore.model.states import ENDED
from tests.chaos.faults.nemesis import KINDS
from tests.chaos.promises.coverage import tally


@dataclass
class Summary:
    faults: Counter = field(default_factory=Counter)
    course: Counter = field(default_factory=Counter)
    checked: Counter = field(default_factory=Counter)
    broken: Counter = field(default_factory=Counter)
    stalls: Counter = field(default_factory=Counter)  # the longest of each kind of work, in seconds

    @classmethod
    def of(cls, history, breaches):
        stalls = Counter()
        for calm in history.calms:
            stalls |= Counter(calm.stalls)
        course = {
            "parts": 1,
            "calm spells": len(history.calms),
            "seconds in which the machine was too busy": round(history.starved(0, math.inf)),
            "runs and items that ended while a fault was on": _ended_amid_faults(history),
        }
        return cls(
            faults=Counter(fault.kind for fault in history.faults),
            course=Counter(course),
            checked=tally(history),
            broken=Counter(breach.promise for breach in breaches),
            stalls=stalls,
        )

    def __add__(self, other):
        total = Summary(stalls=self.stalls | other.stalls)
        for name in ("faults", "course", "checked", "broken"):
            for part in (self, other):
                getattr(total, name).update(getattr(part, name))  # unlike +, it keeps the zeros
        return total

    def __str__(self):
        lines = [f"{self.faults[kind]:7}  {kind}" for kind in KINDS]
        lines += [f"{self.faults.total():7}  faults took effect", ""]
        lines += [*(f"{count:7}  {name}" for name, count in self.course.items()), "", "Checked:"]
        lines += [f"{count:7}  {name}" for name, count in self.checked.items()]
        lines += ["", "The longest stall after the faults had ended, in seconds:"]
        lines += [f"{seconds:7.1f}  {kind}" for kind, seconds in self.stalls.most_common()]
        verdict = [f"BROKEN {count} times: {name}" for name, count in sorted(self.broken.items())]
        return "\n".join([*lines, "", *(verdict or ["No promise was broken."])])


class Record:
    """A file with a line of JSON for each finished part. With no path, it keeps them in memory."""

    def __init__(self, path):
        self._path = path
        self._lines = []

    def add(self, seed, summary):
        self._lines.append(line := json.dumps({"seed": seed, **vars(summary)}))
        if self._path:
            # One write, so that the lines of two commands never mix.
            with self._path.open("ab", buffering=0) as file:
                file.write(f"{line}\n".encode())

    def parts(self):
        """By seed."""
        is_stored = self._path and self._path.exists()
        lines = self._path.read_text().splitlines() if is_stored else self._lines
        parts = {part.pop("seed"): part for part in map(json.loads, lines)}
        return {
            seed: Summary(**{name: Counter(counts) for name, counts in part.items()})
            for seed, part in parts.items()
        }


def _ended_amid_faults(history):
    works = (work for run in history.runs for work in (run, *run.items.values()))
    endings = (work.first(*ENDED) for work in works)
    return sum(any(x.began < at < x.ended for x in history.faults) for at in endings)
