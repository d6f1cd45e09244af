"""Waiting on a condition, never for a fixed time."""

import time

_LONGEST_REST = 0.1


def until(condition, timeout=60, every=0.01):
    """The condition's first true value."""
    deadline = (began := time.monotonic()) + timeout
    while not (value := condition()):
        now = time.monotonic()
        assert now < deadline, f"still false after {timeout}s: {condition}"
        # A costly check rests longer, so that it leaves the CPU to the work that it waits for.
        time.sleep(max(every, min(2 * (now - began), _LONGEST_REST)))
        began = time.monotonic()
    return value
