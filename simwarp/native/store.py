"""The files of the cache, for machine code, PTX and the assembler's reports alike.

A file is named for everything that went into it and is renamed into place whole, so processes can
start cold together. It starts with a checksum of its name and its content. When the cache is
full, the files that were used longest ago are deleted.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
import tempfile
import time
from pathlib import Path

from simwarp.resources import cache_folder

LIMIT_BYTES = 256 << 20
_CHECKSUM_BYTES = 32
_PAGE = 4096
_TALLY = "simwarp-written"
"""A file with a byte for each page that has been written since the cache was last trimmed."""
_TRIMS = 16
"""While the limit is written once over."""
_STALE_SECONDS = 3600
"""A file's date tells to within this when it was last used."""


def digest(*parts: object) -> str:
    """Stands for bytes, and for plain values by how they print."""
    whole = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else ascii(part).encode()
        whole.update(hashlib.sha256(data).digest())
    return whole.hexdigest()[:32]


def _checksum(name: str, content: bytes) -> bytes:
    return digest(name, content).encode()


def _read(name: str) -> bytes | None:
    try:
        stored = (cache_folder() / name).read_bytes()
    except OSError:
        return None
    content = stored[_CHECKSUM_BYTES:]
    return content if stored[:_CHECKSUM_BYTES] == _checksum(name, content) else None


def fetch(name: str) -> bytes | None:
    """What is stored under a relative path, unless it is missing or damaged."""
    if (content := _read(name)) is not None:
        with contextlib.suppress(OSError):
            if os.stat(path := cache_folder() / name).st_mtime < time.time() - _STALE_SECONDS:
                os.utime(path)
    return content


def _pages(size: int) -> int:
    return -(-size // _PAGE)


def _write_whole(path: Path, data: bytes) -> None:
    descriptor, partial = tempfile.mkstemp(dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        os.chmod(partial, 0o644)
        os.replace(partial, path)
    except BaseException:  # no trimming would ever find it
        Path(partial).unlink(missing_ok=True)
        raise


def keep(name: str, content: bytes) -> None:
    path: Path = cache_folder() / name
    with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        _write_whole(path, data := _checksum(name, content) + content)
        with open(cache_folder() / _TALLY, "ab") as tally:
            tally.write(b"." * _pages(len(data)))
            is_due = tally.tell() * _PAGE > LIMIT_BYTES // _TRIMS
            if is_due:
                tally.truncate(0)
        if is_due:
            _trim(LIMIT_BYTES - LIMIT_BYTES // _TRIMS)


def _starts_as_ours(path: Path) -> bool:
    with open(path, "rb", buffering=0) as file:
        return bool(re.fullmatch(rb"[0-9a-f]{%d}" % _CHECKSUM_BYTES, file.read(_CHECKSUM_BYTES)))


def _files() -> list[tuple[float, int, Path]]:
    """The date, size on disk and path of each file that looks like ours, oldest first."""
    found, named = [], "[0-9a-f]" * len(digest())
    for path in (*cache_folder().glob(f"*/{named}"), *cache_folder().glob(f"native/*/{named}.o")):
        with contextlib.suppress(OSError):  # another process may be trimming too
            if stat.S_ISREG((facts := path.stat()).st_mode) and _starts_as_ours(path):
                found.append((facts.st_mtime, _pages(facts.st_size) * _PAGE, path))
    return sorted(found)


def used_bytes() -> int:
    return sum(size for _, size, _ in _files())


def _trim(room: int) -> None:
    files = _files()
    excess = sum(size for _, size, _ in files) - room
    for _, size, path in files:
        if excess <= 0:
            return
        excess -= size
        # The folder may hold the user's files too, which have no such checksum.
        if _read(path.relative_to(cache_folder()).as_posix()) is not None:
            with contextlib.suppress(OSError):
                path.unlink()
                path.parent.rmdir()  # if that was its last
