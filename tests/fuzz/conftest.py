import resource

import psutil
import pytest

from tests.fuzz.caps import cap
from tests.fuzz.limits import MB


@pytest.fixture(scope="module")
def capped(shared):
    """Every process of the master and the runner.

    The cap is on writable memory. One on address space would also count the 64 MB that the C
    library reserves for a thread and seldom uses.
    """
    for service in shared.services:
        parent = psutil.Process(service.process.pid)
        for process in (parent, *parent.children(recursive=True)):
            megabytes = process.memory_info().data // MB + 768
            cap(process.pid, seconds=120, megabytes=megabytes, memory=resource.RLIMIT_DATA)
    return shared
