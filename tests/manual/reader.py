"""Someone who pastes a page's blocks into files, a shell and Python."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import openpyxl
from click.testing import CliRunner

from taskcore.cli.main import taskcore
from taskcore.stack import programs
from taskcore.stack.fetch import fetched

PREAMBLE = "from taskcore import App\napp = App()\n"
SEND_SMS = """
@app.batch
def send_sms(ctx, item, holiday: str = "new-year"):
    assert item.data["name"] != "Bo", "no such number"
"""
CUSTOMERS = [["phone", "name"], ["+12025550101", "Al"], ["+12025550102", "Bo"]]


class Reader:
    """Works in the fleet's folder, with its servers."""

    def __init__(self, page, fleet):
        self.page = page
        self.fleet = fleet
        self.folder = fleet.folder
        self.client = fleet.client

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)
        return path

    def save_customers(self, rows=CUSTOMERS):
        self.write("customers.csv", "".join(f"{phone},{name}\n" for phone, name in rows))

    def save_workbook(self):
        workbook = openpyxl.Workbook()
        for row in CUSTOMERS:
            workbook.active.append(row)
        workbook.save(self.folder / "customers.xlsx")

    def define(self, text, name="tasks.py"):
        """Saves and applies a source. A fragment of Python gets the `app` that it assumes."""
        is_fragment = name.endswith(".py") and "App(" not in text
        _require_loopback(text)
        self.fleet.apply(self.write(name, PREAMBLE * is_fragment + text))

    def sh(self, script, **variables):
        """Every command must succeed. Returns all that they printed."""
        _require_loopback(script)
        environment = self.fleet.environment | {"PATH": _path(), "no_proxy": "*"} | variables
        output = self.folder / "shell.out"  # not a pipe, which a background job would hold open
        with output.open("w") as file:
            ended = subprocess.run(
                ["bash", "-e", "-o", "pipefail", "-c", script],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        assert ended.returncode == 0, output.read_text()
        return output.read_text()

    def taskcore(self, script, exit_code=0):
        """Like `sh` for lines that are plain commands, but faster: they run in this process."""
        _require_loopback(script)
        said = ""
        for line in script.splitlines():
            program, *words = shlex.split(line, comments=True)
            ended = CliRunner().invoke(taskcore, words, catch_exceptions=False)
            assert (program, ended.exit_code) == ("taskcore", exit_code), (line, ended.output)
            said += ended.output
        return said

    def python(self, text, **names):
        """Returns the names that it leaves."""
        exec(compile(text, self.page.name, "exec"), names)
        return names

    def number_runs_from(self, first):
        self.fleet.sql(f"alter table taskcore.runs alter id restart {first}")

    def ended(self, task):
        """Its runs, oldest first, once each has ended."""
        return [run.wait(timeout=120) for run in self.client.runs(task=task)[::-1]]


def _require_loopback(text):
    hosts = re.findall(r"://(?:[^\s/@]*@)?([^\s/:\"',}]+)", text)
    assert set(hosts) <= {"127.0.0.1"} and "example.com" not in text, f"Replace a host in {text}"


@cache
def _path():
    curl = Path(shutil.which("curl") or fetched("curl", "8") / "bin/curl")
    postgres = programs.postgres(None, bool(os.environ.get("TASKCORE_FETCH_SERVERS"))).bin
    folders = (Path(sys.executable).parent, postgres, curl.parent, os.environ["PATH"])
    return os.pathsep.join(map(str, folders))
