"""Finds the user's headers that a source may include, whatever conditions stand round them."""

from __future__ import annotations

import os
import re
from pathlib import Path

import attrs

from simwarp.toolchains.request import Request

_INCLUDE = re.compile(rb'(?:#[ \t]*include|__has_include[ \t]*\()[ \t]*(?:["<]([^">\n]+)[">]|(\w))')


@attrs.define
class Includes:
    contents: dict[str, bytes] = attrs.Factory(dict)
    """By path."""
    paths: dict[str, set[str]] = attrs.Factory(dict)
    """The user's files that each name in an `#include` may mean; none for another's header."""
    complete: bool = True
    """False if a macro names a header."""


def find_includes(request: Request) -> Includes:
    found = Includes()
    sources = [(request.text.encode(), os.path.dirname(request.file))]
    for content, home in sources:
        for spelling, macro in _INCLUDE.findall(content):
            found.complete &= not macro
            name = os.fsdecode(spelling)
            paths = found.paths.setdefault(name, set())
            for folder in (home, *request.folders):
                path = os.path.abspath(os.path.join(folder, name))
                if not (os.path.isfile(path) and os.access(path, os.R_OK)):
                    continue
                paths.add(path)
                if path not in found.contents:
                    found.contents[path] = Path(path).read_bytes()
                    sources.append((found.contents[path], os.path.dirname(path)))
    return found
