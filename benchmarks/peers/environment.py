"""A virtual environment for each peer, made once and kept beside the fetched servers."""

import hashlib
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from benchmarks.turn import BrokenTurn
from taskcore.stack.fetch import cache, fetched


def python_for(peer: Path) -> Path:
    """The Python that has what `requirements.txt` in the peer's folder names."""
    requirements = peer / "requirements.txt"
    base = _base_python(peer)
    digest = hashlib.sha256(bytes(base) + requirements.read_bytes()).hexdigest()
    venv = cache() / "peers" / f"{peer.name}-{digest[:12]}"
    python, installed = venv / "bin" / "python", venv / "installed"
    venv.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{venv}.lock"):
        if not (python.exists() and installed.exists()):
            print(f"Installing {peer.name} into {venv} (once)...", file=sys.stderr)
            _run(base, "-m", "venv", "--clear", venv)
            _run(python, "-m", "pip", "install", "--quiet", "-r", requirements)
            installed.touch()
    return python


def _base_python(peer: Path) -> Path:
    """Ours, unless the peer's `.python-version` names another."""
    wanted = peer / ".python-version"
    if wanted.exists():
        return fetched("python", wanted.read_text().strip()) / "bin" / "python3"
    return Path(sys.executable).resolve()


def _run(*command: str | Path) -> None:
    if subprocess.call(command, stdout=sys.stderr):
        raise BrokenTurn("Could not install the peer. The cause is above.")
