"""Programs that tests need: the machine's own, or else installed on first use.

`python -m tests.harness.programs NAME...` installs them ahead, where no test's time limit runs.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from taskcore.stack.fetch import cache, fetched

# Servers come from conda-forge or are unpacked, since installing Debian's would start them.
_CONDA = {
    "sshd": ("openssh", "10"),
    "ssh": ("openssh", "10"),
    "ssh-agent": ("openssh", "10"),
    "ssh-add": ("openssh", "10"),
    "ssh-keygen": ("openssh", "10"),
}
_UNPACKED = {"prometheus": "prometheus", "promtool": "prometheus"}
_INSTALLED = {"chromium": "chromium", "pgbouncer": "pgbouncer"}


def program(name):
    """Its full path."""
    if found := _find(name):
        return found
    if name in _CONDA:
        return _find(name, fetched(*_CONDA[name]))
    if name in _UNPACKED:
        return _find(name, unpacked(_UNPACKED[name]) / "usr")
    _apt("update")
    _apt("install", "--yes", "--no-install-recommends", _INSTALLED[name])
    return _find(name)


def _find(name, prefix=None):
    path = f"{prefix}/bin:{prefix}/sbin" if prefix else f"{os.environ['PATH']}:/usr/sbin"
    return shutil.which(name, path=path)


def unpacked(package):
    """The folder that holds the files of a Debian package, which is not installed."""
    root = cache() / f"debian-{package}"
    if not root.exists():
        root.parent.mkdir(parents=True, exist_ok=True)
        _apt("update")
        with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
            subprocess.run(["apt-get", "download", package], cwd=scratch, check=True)
            [archive] = Path(scratch).glob("*.deb")
            subprocess.run(["dpkg", "--extract", archive, f"{scratch}/root"], check=True)
            Path(scratch, "root").rename(root)
    return root


def _apt(*words):
    if not shutil.which("apt-get"):
        sys.exit(f"There is no apt-get here. Install {', '.join(sys.argv[1:])} yourself.")
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    command = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", *words]
    subprocess.run(command, stdout=sys.stderr, check=True)


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        program(wanted)
