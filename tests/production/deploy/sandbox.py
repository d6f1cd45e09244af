"""A stand-in for a container: an image's files, with its own user, mounts and process 1.

It shares the machine's network, so each gets a loopback address in place of 0.0.0.0.
"""

import json
import os
import random
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from taskcore.stack.fetch import cache
from tests.deploy.tools import tool
from tests.harness.waiting import until

_SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl"]


def own_address(*ports):
    """Fails if the machine has a server on one of the ports at every address."""
    address = "127.{}.{}.{}".format(*random.SystemRandom().sample(range(1, 255), 3))
    for port in ports:
        socket.create_server((address, port)).close()
    return address


def _bubblewrap(image, user, mounts):
    """The words before a command. `mounts` are (source, target, writable)."""
    words = [tool("bwrap"), "--unshare-user", "--unshare-pid", "--uid", user, "--gid", user]
    if image.root:
        words += ["--ro-bind", image.root, "/"]
        for source, target, _ in mounts:
            _make_mount_point(image.at(target), like=Path(source))
    else:
        for path in *_SYSTEM, cache():
            words += ["--ro-bind-try", path, path]
    words += ["--proc", "/proc", "--dev", "/dev", "--chdir", image.workdir]
    for source, target, writable in mounts:
        words += ["--bind" if writable else "--ro-bind", source, target]
    return [*map(str, words), "--remount-ro", "/"]


def _make_mount_point(path, like):
    """An engine does so before it makes the root read-only."""
    if like.is_dir():
        path.mkdir(parents=True, exist_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


class Sandbox:
    def __init__(self, name, image, scratch, *, address, user, env, mounts, hosts=None):
        self.name, self.address = name, address
        self.folder = Path(tempfile.mkdtemp(prefix=name, dir=scratch))
        known = {"localhost": "127.0.0.1", name: address} | (hosts or {})
        etc = {
            "hosts": "".join(f"{at} {host}\n" for host, at in known.items()),
            "nsswitch.conf": "hosts: files\n",
        }
        if not image.root:
            etc["passwd"] = f"user:x:{user}:{user}::{image.env.get('HOME', '/')}:/bin/sh\n"
        for file, text in etc.items():
            (self.folder / file).write_text(text)
        fixed = [(self.folder / file, f"/etc/{file}", False) for file in etc]
        self._words = _bubblewrap(image, user, [*fixed, *mounts])
        self._words += ["--unshare-uts", "--hostname", name]
        self._env = image.env | {"HOSTNAME": name} | env

    def start(self, command):
        command = [word.replace("0.0.0.0", self.address) for word in command]
        with (self.folder / "log").open("w") as log, (self.folder / "info").open("w") as info:
            self.process = subprocess.Popen(
                [*self._words, "--as-pid-1", "--info-fd", str(info.fileno()), *command],
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[info.fileno()],
            )
        until(lambda: "}" in (self.folder / "info").read_text() or self.has_ended)
        assert "}" in (self.folder / "info").read_text(), self.log
        self.pid = json.loads((self.folder / "info").read_text())["child-pid"]
        return self

    def run(self, *command):
        """Beside the main process, as `exec` does."""
        words = [*self._words, *command]
        return subprocess.run(words, env=self._env, capture_output=True, text=True, timeout=120)

    def output_of(self, *command):
        done = self.run(*command)
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stdout

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def has_ended(self):
        return self.process.poll() is not None

    def stop(self, grace=0):
        """As an engine does. Whatever process 1 leaves behind ends with it."""
        for number, timeout in (signal.SIGTERM, grace), (signal.SIGKILL, None):
            if not self.has_ended:
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.kill(self.pid, number)
                    self.process.wait(timeout)
        return self.process.wait()
