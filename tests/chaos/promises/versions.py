"""Two versions of the code at once. Checkpoints that are added or dropped are judged with steps."""

from tests.chaos.evidence.history import Breach


def code_gets_only_what_fits_it(history):
    for run in history.runs:
        if "tone" in run.params and any(each.version == 1 for each in run.executions):
            yield Breach("a runner claims only what its code accepts", str(run), run.id)
        quotes = [(x, step) for x in run.executions for step in x.steps if step.name == "quote"]
        _, stored = run.stored.get("quote", (None, None))
        versions = {each.version for each, step in quotes if stored and step.result == stored}
        for each, step in quotes:
            if step.value and each.version not in versions:
                yield Breach("no checkpoint gets a result for other arguments", str(run), run.id)
            if each.outcome == "rejected" and versions in (set(), {each.version}):
                yield Breach("only changed arguments fail a replay", str(run), run.id)
