"""A small file system in memory, which can be made full without writing to the machine's disk."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

_BYTES = 2 * 2**30


class Disk:
    """A tmpfs in the mount namespace of a shell, so that it ends with this process at the latest.

    If the machine refuses that, `path` is a plain folder, and `refusal` says why.
    """

    def __init__(self, folder):
        folder.mkdir(mode=0o700, parents=True)
        self.path, self.refusal = folder, None
        as_root = ["--map-root-user"] if os.geteuid() else []
        try:
            self._shell = subprocess.Popen(
                ["unshare", "--mount", *as_root, "sh"],
                env={"PATH": os.defpath, "FOLDER": str(folder)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            self._shell, self.refusal = None, str(error)
        else:
            self.refusal = self._mount(f"-t tmpfs -o size={_BYTES},mode=700 tmpfs")
        if not self.refusal:
            self.path = Path(f"/proc/{self._shell.pid}/root{folder}")

    def fill(self):
        """Shrinks it to what it holds. That fails if it has grown since it was measured."""
        status = os.statvfs(self.path)
        return not self._resize((status.f_blocks - status.f_bfree) * status.f_bsize)

    def make_room(self):
        assert not (refusal := self._resize(_BYTES)), refusal

    def close(self):
        if self._shell:
            self._shell.communicate()

    def _resize(self, size):
        return self._mount(f"-o remount,size={size}")

    def _mount(self, options):
        """Returns the error, if there is one."""
        command = f'error=$(mount {options} "$FOLDER" 2>&1) && echo || echo "mount:" $error\n'
        with suppress(BrokenPipeError):  # unshare has failed, and has printed why
            self._shell.stdin.write(command.encode())
        return self._shell.stdout.readline().decode().strip() or None
