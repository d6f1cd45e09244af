"""What every system is asked to do. Peers import this too, so it needs only Python itself."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from benchmarks.stamps import stamp

CHECKPOINTS = 10
WAIT_SECONDS = 0.02
WAITING_AT_ONCE = 256
SUBMIT_EVERY_SECONDS = 0.02
_SETTLING_SECONDS = 1


def customer(number: int) -> dict[str, Any]:
    """The payload of every job: a run's parameters, or an item's data."""
    return {"number": number, "name": f"Customer {number}"}


def customers(count: int) -> list[dict[str, Any]]:
    return [customer(number) for number in range(count)]


def greet(number: int, name: str, greeting: str = "Hello") -> str:
    """All that a no-op handler does: it reads its payload, and makes a result."""
    return f"{greeting}, {name}. Your number is {number}."


def length_of_greetings(count: int) -> int:
    """What a parent finds when it adds up the lengths of its children's results."""
    return sum(len(greet(**each)) for each in customers(count))


def stamp_and_greet(number: int, name: str) -> str:
    stamp("stamped_run", number)
    return greet(number, name)


def _pauses(count: int, apart: float = SUBMIT_EVERY_SECONDS) -> Iterator[float]:
    """How long to sleep before each submit, so that they keep their pace without drift."""
    began = time.monotonic()
    for number in range(1, count + 1):
        yield max(0, began + number * apart - time.monotonic())


def paced_calls(
    count: int, submit: Callable[[int], object], apart: float = SUBMIT_EVERY_SECONDS
) -> list[float]:
    """The time of each call."""
    calls = []
    for number, pause in enumerate(_pauses(count, apart)):
        time.sleep(pause)
        calls.append(time.time())
        submit(number)
    return calls


async def paced_awaits(count: int, submit: Callable[[int], Awaitable[object]]) -> list[float]:
    calls = []
    for number, pause in enumerate(_pauses(count)):
        await asyncio.sleep(pause)
        calls.append(time.time())
        await submit(number)
    return calls


def due_times(count: int, apart_ms: int, ms_to_set_one: float = 0.08) -> list[float]:
    """Far enough ahead to set them all first, and on whole milliseconds, which all can store."""
    first = math.ceil((time.time() + _SETTLING_SECONDS) * 1000 + count * ms_to_set_one)
    return [(first + number * apart_ms) / 1000 for number in range(count)]
