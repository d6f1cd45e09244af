"""Tasks whose code differs between the two versions that a rolling deploy swaps."""

from taskcore import App
from tests.chaos.load.handlers.recording import VERSION, recorded
from tests.chaos.load.handlers.steps import Steps

app = App("chaos_versions")
_CHECKPOINTS = {1: ["weigh", "label", "stamp"], 2: ["inspect", "label", "weigh"]}

if VERSION == 1:

    @app.task
    def greet(ctx):
        with recorded(ctx):
            pass

else:

    @app.task
    def greet(ctx, tone: str = "plain"):
        with recorded(ctx):
            pass


@app.workflow
def evolve(ctx):
    """Version 2 adds a checkpoint, drops one, and swaps the other two."""
    with recorded(ctx) as execution:
        steps = Steps(ctx, execution)
        for name in _CHECKPOINTS[VERSION]:
            steps.checkpoint(name)
        steps.sleep(2)


@app.workflow
def requote(ctx):
    """Its checkpoint's argument changes, so a replay in the other version must fail."""
    with recorded(ctx) as execution:
        steps = Steps(ctx, execution)
        steps.checkpoint("quote", VERSION)
        steps.sleep(2)
