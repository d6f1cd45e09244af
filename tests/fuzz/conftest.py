import psutil
import pytest

from tests.fuzz.caps import cap
from tests.fuzz.limits import MB


@pytest.fixture(scope="module")
def capped(shared):
    """Every process of the master and the runner. Each thread reserves address space of its own."""
    for service in shared.services:
        parent = psutil.Process(service.process.pid)
        for process in (parent, *parent.children(recursive=True)):
            cap(process.pid, seconds=120, megabytes=process.memory_info().vms // MB + 1024)
    return shared
