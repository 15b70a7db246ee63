"""Compiles a source again from the headers that its load read, whatever has become of them."""

from __future__ import annotations

import codecs
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span
from simwarp.toolchains.request import Compiled, Request

_ABSOLUTE_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<](/[^">\n]+)[">]', re.MULTILINE)


def read_headers(paths: Iterable[str]) -> dict[str, bytes]:
    found = {}
    for path in paths:
        with suppress(OSError):
            found[os.path.abspath(path)] = Path(path).read_bytes()
    return found


def compile_from_copies(
    request: Request, headers: Mapping[str, bytes], compile: Callable[[Request], Compiled]
) -> Compiled:
    """The copies lie as the headers did, under a new root, and each says what its name was."""
    with tempfile.TemporaryDirectory() as root:

        def moved(path: str) -> str:
            return root + path if path in headers else path

        def copy(path: str, content: bytes) -> bytes:
            def include(match: re.Match[bytes]) -> bytes:
                return b'#include "%s"' % os.fsencode(moved(os.path.abspath(os.fsdecode(match[1]))))

            name = os.fsencode(json.dumps(path, ensure_ascii=False))
            content = _ABSOLUTE_INCLUDE.sub(include, content.removeprefix(codecs.BOM_UTF8))
            return b"#line 1 %s\n%s" % (name, content)

        folders = tuple(root + folder for folder in request.flags.folders)
        for folder in (*folders, *(root + os.path.dirname(path) for path in headers)):
            os.makedirs(folder, exist_ok=True)
        for path, content in headers.items():
            Path(root + path).write_bytes(copy(path, content))
        first = tuple(map(moved, request.flags.first_headers))
        flags = attrs.evolve(request.flags, folders=folders, first_headers=first)
        file = os.path.join(folders[0], os.path.basename(request.file))
        text = copy(request.file, request.text.encode()).decode(errors="replace")
        compiled = compile(Request(file, text, flags, request.templates))
        read = read_headers(compiled.read)
        for path, content in read.items():
            # One that was reached in another way. NVRTC also reports the name that a copy gives.
            if root + path not in read and headers.get(path, content) != content:
                raise CompileError("the file has changed since it was loaded", Span(path, 1))
        return attrs.evolve(compiled, read=())
