"""Keeps compiled PTX on disk, under a hash of all that went into it."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import tempfile
from pathlib import Path

import attrs

from simwarp.resources import cache_folder
from simwarp.toolchains.includes import find_includes
from simwarp.toolchains.request import Compiled, Request

_OPTION_WITH_FILES = re.compile(r"-I|--?include|--pre-include|--?pch|--use-pch|--options-file")


def entry_for(request: Request, compiler: str) -> Path | None:
    """Where the result belongs; None if it is not certain which files it depends on."""
    includes = find_includes(request)
    if not includes.complete or any(map(_OPTION_WITH_FILES.match, request.options)):
        return None
    digest = hashlib.sha256(ascii((compiler, request)).encode())
    for own in sorted(Path(__file__).parent.rglob("*")):
        digest.update(own.read_bytes() if own.suffix in (".py", ".h") else b"")
    for path, content in includes.contents.items():
        digest.update(os.fsencode(path) + hashlib.sha256(content).digest())
    return cache_folder() / "ptx" / f"{digest.hexdigest()[:40]}.json"


def read(entry: Path) -> Compiled | None:
    try:
        return Compiled(**json.loads(entry.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def write(entry: Path, compiled: Compiled) -> None:
    """A cache that cannot be written costs only time."""
    with contextlib.suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=entry.parent, delete=False) as partial:
            json.dump(attrs.asdict(compiled), partial)
        os.replace(partial.name, entry)
