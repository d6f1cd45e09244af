"""`scripts/faults` itself: it passes on the product, and fails once a guard is broken."""

import os
import re
import subprocess
import sys

import pytest

from tests.chaos.faults.guards import GUARDS, break_guard
from tests.harness.fleet import ROOT

# The run has its own limits, which grow on a slow machine for as long as it makes progress.
pytestmark = pytest.mark.timeout(1500)


def faults(folder, *options):
    with subprocess.Popen(
        [sys.executable, "-m", "tests.chaos", "--seed=1", *options],
        cwd=ROOT,
        env=os.environ | {"TMPDIR": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            said = process.communicate()[0]
        finally:
            process.terminate()  # which lets it stop its servers
    accounts = "".join(each.read_text() for each in folder.glob("*/account.txt"))
    return process.returncode, said, accounts


def test_a_burst_of_faults_breaks_no_promise_and_stalls_no_work(tmp_path):
    code, said, account = faults(tmp_path, "--seconds=30")
    assert code == 0, said + account
    assert re.search(r"[1-9]\d*  faults took effect", said)
    assert re.search(r"[1-9]\d*  calm spells", said)
    assert not list(tmp_path.glob("taskcore-faults-*"))


def test_a_broken_guard_is_caught_and_leaves_an_account(tmp_path):
    guards = {
        "tombstone": "a cancel defeats its message",
        "journal": "a stored checkpoint is never called again",
        "resend": "a signal's id makes resending harmless",
        "children": "a child is started once",
    }
    code, said, account = faults(tmp_path, "--faults=0", *(f"--break={x}" for x in guards))
    assert code == 1 and all(f"== {promise}" in account for promise in guards.values()), said
    for name in ("suspensions", "elements of a for_each"):
        assert re.search(rf"[1-9]\d*  {name}\n", said)
    assert "caller: publish user.activated is done" in account
    for name in ("joins by hour or day", "starts under a rate", "stops", "calls of procedures"):
        assert re.search(rf"[1-9]\d*  {name}\n", said)
    assert re.search(r"[1-9]\d*  shell jobs launched again for a Later\n", said)


def test_each_guard_is_still_there_to_be_broken(fleet):
    for name in GUARDS:
        break_guard(fleet, name)
