"""The files of the cache, for machine code, PTX and the assembler's reports alike.

A file is named for everything that went into it and is renamed into place whole, so processes can
start cold together. It starts with a checksum of its name and its content.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

from simwarp.resources import cache_folder

_CHECKSUM_BYTES = 32


def digest(*parts: object) -> str:
    """Stands for bytes, and for plain values by how they print."""
    whole = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else ascii(part).encode()
        whole.update(hashlib.sha256(data).digest())
    return whole.hexdigest()[:32]


def _checksum(name: str, content: bytes) -> bytes:
    return digest(name, content).encode()


def fetch(name: str) -> bytes | None:
    """What is stored under a relative path, unless it is missing or damaged."""
    try:
        stored = (cache_folder() / name).read_bytes()
    except OSError:
        return None
    content = stored[_CHECKSUM_BYTES:]
    return content if stored[:_CHECKSUM_BYTES] == _checksum(name, content) else None


def keep(name: str, content: bytes) -> None:
    path: Path = cache_folder() / name
    with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            partial.write(_checksum(name, content) + content)
        os.chmod(partial.name, 0o644)
        os.replace(partial.name, path)
