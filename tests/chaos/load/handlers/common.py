"""What the handlers of several modules share."""

import os
import time
from pathlib import Path

from tests.chaos.evidence.history import RECEIVERS
from tests.chaos.load.handlers.recording import recorded

_FOLDER = Path(os.environ["EFFECTS"])
RETRY = {"retries": 1, "backoff": "100ms"}
NOTIFY = [f"file:{_FOLDER / name}.url" for name in RECEIVERS]


def work(ctx, label: str = "", failures: int = 0):
    with recorded(ctx, failures=failures):
        time.sleep(0.05)
    return ctx.key


def first_call(ctx):
    """Whether this is the first call for the run's key in any process, and when that one came.

    The attempt's number cannot tell, because a crash may spend an attempt that never began.
    """
    mark = _FOLDER / "called" / ctx.key
    mark.parent.mkdir(exist_ok=True)
    try:
        mark.touch(exist_ok=False)
    except FileExistsError:
        return False, mark.stat().st_mtime
    return True, time.time()
