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

from simwarp.frontend.cxx.request import Compiled, Request
from simwarp.resources import cache_folder

_INCLUDE = re.compile(rb'(?:#[ \t]*include|__has_include[ \t]*\()[ \t]*(?:["<]([^">\n]+)[">]|(\w))')
_OPTION_WITH_FILES = re.compile(r"-I|--?include|--pre-include|--?pch|--use-pch|--options-file")


def entry_for(request: Request, compiler: str) -> Path | None:
    """Where the result belongs; None if it is not certain which files it depends on."""
    if any(map(_OPTION_WITH_FILES.match, request.options)):
        return None
    digest = hashlib.sha256(ascii((compiler, request)).encode())
    for own in sorted(Path(__file__).parent.rglob("*")):
        digest.update(own.read_bytes() if own.suffix in (".py", ".h") else b"")
    # Every header that could be meant is followed, whatever conditions stand round it.
    sources, seen = [(request.text.encode(), os.path.dirname(request.file))], set()
    for content, home in sources:
        for name, macro in _INCLUDE.findall(content):
            if macro:
                return None
            for folder in (home, *request.folders):
                path = os.path.normpath(os.path.join(folder, os.fsdecode(name)))
                if path not in seen and os.path.isfile(path) and os.access(path, os.R_OK):
                    seen.add(path)
                    sources.append((Path(path).read_bytes(), os.path.dirname(path)))
                    digest.update(os.fsencode(path) + hashlib.sha256(sources[-1][0]).digest())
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
