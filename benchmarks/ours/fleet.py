"""A real master, scanner and runner, started through the command line."""

import http.client
import json
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.ours.schema import SOURCE, install
from benchmarks.turn import Turn
from taskcore import Client, settings

COMMAND = Path(sys.executable).with_name("taskcore")


class Fleet:
    """Ready for work once it is made, and gone when the turn ends."""

    def __init__(
        self,
        turn: Turn,
        *,
        processes: int | None = None,
        slots: int | None = None,
        through: str | None = None,
        source: str = SOURCE,
    ) -> None:
        """The runner gets only the flags that are given.

        `through` is another URL by which the services reach the turn's database.
        """
        self._turn = turn
        given = {"processes": processes, "slots": slots}
        flags = [f"--{name}={value}" for name, value in given.items() if value]
        turn.environment |= {
            settings.DATABASE_URL: through or turn.database_url,
            settings.BROKER_URL: turn.broker_url,
            settings.HOME: str(turn.folder / "home"),
        }
        install(turn.database_url, source)
        self.master = turn.start(COMMAND, "master")
        self._runner_command = ("runner", source, *flags)
        self.runner = turn.start(COMMAND, *self._runner_command)
        self.services = (self.master, turn.start(COMMAND, "scanner"), self.runner)
        self.client = turn.cleanup.enter_context(Client(turn.database_url))
        self.client.tasks()  # connects, as a peer's client does before its clock starts
        turn.until("the services", lambda: all(map(self._ready, self.services)))
        self.slots = sum(runner.slots for runner in self.client.runners())

    def add_runners(self, count: int) -> None:
        """One at a time, so that their starts do not starve each other's heartbeats."""
        for _ in range(count):
            runner = self._turn.start(COMMAND, *self._runner_command)
            self._turn.until("a runner", partial(self._ready, runner))

    def url_of(self, service: subprocess.Popen[bytes]) -> str | None:
        """None until it listens."""
        lines = self._turn.log(service).split("\n")[:-1]
        return next((json.loads(line)["url"] for line in lines if '"listening"' in line), None)

    def _ready(self, service: subprocess.Popen[bytes]) -> bool:
        if not (url := self.url_of(service)):
            return False
        with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=10)) as connection:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
