"""The threads on which `def` handlers run."""

import logging
import threading
import time
from types import SimpleNamespace

import pytest

from taskcore.worker.threads import Threads


@pytest.mark.parametrize("owner", ["handler", "module"])
def test_a_thread_that_is_stopped_inside_logging_leaves_no_lock_behind(owner):
    handler, has_lock = logging.StreamHandler(), threading.Event()
    lock = handler.lock if owner == "handler" else logging._lock

    def perform(attempt):
        lock.acquire()
        has_lock.set()
        while True:
            time.sleep(0.001)

    threads = Threads(perform, lambda attempt: None)
    attempt = SimpleNamespace(source=SimpleNamespace(quick_streak=0))
    threads.start([attempt])
    assert has_lock.wait(60)
    threads.abandon(attempt, raises=True)
    assert lock.acquire(timeout=60)
    lock.release()
