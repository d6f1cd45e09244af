"""The programs that check a deployment, from conda-forge.

`python -m tests.deploy.tools [NAME...]` fetches them ahead, where no test's time limit runs.
"""

import subprocess
import sys

from taskcore.stack.fetch import fetched

_PACKAGES = {
    "helm": ("kubernetes-helm", "4"),
    "docker-compose": ("docker-compose", "5"),
    "kubectl": ("kubernetes-client", "1.34"),
    "kube-apiserver": ("kubernetes-server", "1.34"),
    "kube-controller-manager": ("kubernetes-server", "1.34"),
    "etcd": ("etcd", "3"),
    "bwrap": ("bubblewrap", "0"),
    "buildah": ("buildah", "1.43"),
    "postgres": ("postgresql", "18"),
    "rabbitmq-server": ("rabbitmq-server", "4.2"),
}


def tool(name):
    return fetched(*_PACKAGES[name]) / "bin" / name


class Refused(Exception):
    """A program failed. The message is what it said."""


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        raise Refused(done.stderr + done.stdout)
    return done.stdout


if __name__ == "__main__":
    for wanted in sys.argv[1:] or _PACKAGES:
        tool(wanted)
