"""Builds a Dockerfile with buildah, which needs root here but no engine and no registry.

Debian from debootstrap stands in for the base image, which is that Debian with its own Python.
"""

import json
import os
import re
import resource
import ssl
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from taskcore.stack.fetch import cache
from tests.deploy.tools import output_of, tool
from tests.harness.programs import unpacked

_BASE = """
FROM scratch
COPY . /
ENV PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin
"""


@dataclass
class Image:
    root: Path | None = None  # None stands for this machine's own programs
    env: dict = field(default_factory=dict)
    workdir: str = "/"
    user: int = 0
    entrypoint: list = field(default_factory=list)
    container: str = ""

    def at(self, path):
        return self.root / Path(self.workdir, path).relative_to("/")


def with_programs(*programs, **env):
    path = [*(str(Path(program).parent) for program in programs), "/usr/bin", "/bin"]
    return Image(env={"PATH": ":".join(path), **env})


class Buildah:
    """Keeps its images in `folder`, as plain copies."""

    def __init__(self, folder):
        assert os.geteuid() == 0, "debootstrap and buildah need root to build the image."
        self._folder = folder
        # buildah refuses to start without netavark, although the machine's network is used.
        netavark = unpacked("netavark") / "usr/lib/podman"
        (folder / "containers.conf").write_text(f'[engine]\nhelper_binaries_dir = ["{netavark}"]')
        self._words = [
            *("env", f"CONTAINERS_CONF={folder}/containers.conf", "BUILDAH_ISOLATION=chroot"),
            *(tool("buildah"), "--storage-driver=vfs"),
            *(f"--root={folder}/store", f"--runroot={folder}/run"),
        ]
        policy = tool("buildah").parent.parent / "etc/containers/policy.json"
        self._options = [f"--signature-policy={policy}", "--pull=never"]
        # By default buildah asks for higher limits than some machines give.
        for name, limit in ("nofile", resource.RLIMIT_NOFILE), ("nproc", resource.RLIMIT_NPROC):
            self._options.append("--ulimit={}={}:{}".format(name, *resource.getrlimit(limit)))

    def add_base_of(self, dockerfile):
        base, python, release = re.match(r"FROM (python:([\d.]+)-slim-(\w+))", dockerfile).groups()
        root = _debian(release)
        assert (root / f"usr/bin/python{python}").exists(), f"{release} has another Python"
        self._build(_BASE, root, f"docker.io/library/{base}")

    def build(self, dockerfile, context, tag):
        # pip trusts the authorities that this machine trusts. They do not stay in the image.
        authorities = ssl.get_default_verify_paths().cafile
        self._build(
            dockerfile,
            context,
            tag,
            f"--volume={authorities}:/etc/ssl/certs/ca-certificates.crt:ro",
        )
        container = output_of(*self._words, "from", *self._options, tag).strip()
        config = json.loads(output_of(*self._words, "inspect", container))["OCIv1"]["config"]
        return Image(
            root=Path(output_of(*self._words, "mount", container).strip()),
            env=dict(pair.split("=", 1) for pair in config["Env"]),
            workdir=config["WorkingDir"],
            user=int(config["User"].partition(":")[0]),
            entrypoint=config["Entrypoint"],
            container=container,
        )

    def output_of(self, image, *command):
        """Runs as the image's user, with the files' real owners."""
        return output_of(*self._words, "run", image.container, "--", *command)

    def _build(self, dockerfile, context, tag, *options):
        (file := self._folder / "Dockerfile").write_text(dockerfile)
        options = (*self._options, *options, f"--file={file}", f"--tag={tag}")
        output_of(*self._words, "build", *options, context)


def _debian(release):
    root = cache() / f"debian-{release}"
    if not root.exists():
        debootstrap = unpacked("debootstrap") / "usr"
        with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
            output_of(
                *("env", f"DEBOOTSTRAP_DIR={debootstrap}/share/debootstrap"),
                *(debootstrap / "sbin/debootstrap", "--variant=minbase"),
                *("--include=python3-venv,python-is-python3,ca-certificates", release),
                f"{scratch}/root",
            )
            Path(scratch, "root").rename(root)
    return root
