"""From the addresses on a program's stack to the line of the user's source."""

from __future__ import annotations

import bisect
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from simwarp.diagnostics.source import NOWHERE, Span
from simwarp.resources import cache_folder
from simwarp.toolchains.messages import is_library

_LINE = re.compile(r"^(.+):(\d+)(?: \(discriminator \d+\))?$", re.MULTILINE)
_GENERATED = re.compile(r"\.cudafe\d\.|/crt/link\.stub$")
_SYSTEM = re.compile(r"^/(usr/)?lib|/site-packages/|/python[\d.]*$|/libpython")
_FIXED_ADDRESSES = 2
"""`e_type` of an executable that is not position-independent."""


class _Code(NamedTuple):
    start: int
    end: int
    base: int
    """Where its file begins."""
    file: str


class Lines:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._code: list[_Code] = []
        self._known: dict[tuple[int, ...], Span] = {}

    def _read_maps(self) -> None:
        code, bases = [], dict[str, int]()
        with suppress(OSError), open(f"/proc/{self._pid}/maps", errors="surrogateescape") as maps:
            for line in maps:
                addresses, access, _, _, _, *named = line.rstrip("\n").split(maxsplit=5)
                start, end = (int(each, 16) for each in addresses.split("-"))
                if named and named[0].startswith("/"):
                    base = bases.setdefault(named[0], start)
                    code += [_Code(start, end, base, named[0])] * ("x" in access)
        self._code = code or self._code

    def _code_at(self, address: int) -> _Code | None:
        place = bisect.bisect_right(self._code, address, key=lambda each: each.start)
        return self._code[place - 1] if place and address < self._code[place - 1].end else None

    def note(self, returns: tuple[int, ...]) -> None:
        """To be called while the program lives, for a line that may be wanted after its end."""
        if not all(map(self._code_at, returns)):
            self._read_maps()

    def span(self, returns: tuple[int, ...]) -> Span:
        """The innermost of the user's lines, given return addresses, with those that called it."""
        if returns not in self._known:
            self.note(returns)
            self._known[returns] = self._look_up([each - 1 for each in returns])
        return self._known[returns]

    def _look_up(self, addresses: Sequence[int]) -> Span:
        ours = os.path.realpath(cache_folder() / "libraries")
        frames = [(code, each) for each in addresses if (code := self._code_at(each))]
        frames = [frame for frame in frames if not frame[0].file.startswith(ours)]
        frames = [frame for frame in frames if not _SYSTEM.search(frame[0].file)] or frames[:1]
        found: dict[int, list[Span]] = {}
        for code in {code for code, _ in frames}:
            found |= _source_lines(code, [each for its, each in frames if its == code])
        spans = [span for _, each in frames for span in found.get(each, ())]
        users = [s for s in spans if not (is_library(s.file) or _GENERATED.search(s.file))]
        if not users:
            return Span(frames[0][0].file, 0) if frames else NOWHERE
        return Span(users[0].file, users[0].line, callers=tuple(users[1:]))


def _source_lines(code: _Code, addresses: list[int]) -> dict[int, list[Span]]:
    """For each address, its line and those into which that was inlined."""
    program = shutil.which("addr2line")
    if program is None or not os.access(code.file, os.R_OK):
        return {}
    with open(code.file, "rb") as binary:
        is_fixed = int.from_bytes(binary.read(18)[16:], "little") == _FIXED_ADDRESSES
    offsets = [hex(each if is_fixed else each - code.base) for each in addresses]
    command = [program, "--inlines", "--addresses", f"--exe={code.file}", *offsets]
    printed = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout
    parts = re.split(r"(?m)^0x[0-9a-f]+$", os.fsdecode(printed))[1:]
    return {
        address: [
            Span(os.path.normpath(file), int(line))
            for file, line in _LINE.findall(part)
            if int(line)
        ]
        for address, part in zip(addresses, parts)
    }
