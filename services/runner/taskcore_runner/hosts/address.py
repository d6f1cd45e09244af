"""Parses an ssh:// connection's address and host keys, without importing paramiko."""

import base64
import hashlib
import re
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from taskcore.model.errors import InvalidInput
from taskcore.model.sentences import sentence


class Address(NamedTuple):
    user: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.user}@{host}:{self.port}"


class HostKey(NamedTuple):
    """`type` is None for a key that is known by its fingerprint alone."""

    type: str | None
    fingerprint: str


def read_address(url: str) -> Address:
    try:
        parts = urlsplit(url)
        if parts.username and parts.hostname and parts.path in ("", "/") and not parts.query:
            parts.hostname.encode("idna")
            return Address(unquote(parts.username), parts.hostname, parts.port or 22)
    except ValueError:
        pass
    raise InvalidInput(
        sentence("bad_ssh_url", "its url must be like ssh://user@host or ssh://user@host:2222.")
    )


def read_host_key(text: str) -> HostKey | None:
    """From a fingerprint, or a line of a .pub file or of ssh-keyscan."""
    if re.fullmatch("SHA256:[A-Za-z0-9+/]{43}", text):
        return HostKey(None, text)
    words = text.split()
    for name, encoded in pairwise(words[:3]):
        try:
            blob = base64.b64decode(encoded, validate=True)
        except ValueError:
            continue
        if blob.startswith(len(name).to_bytes(4) + name.encode()):
            digest = base64.b64encode(hashlib.sha256(blob).digest()).decode().rstrip("=")
            return HostKey(name, f"SHA256:{digest}")
    return None
