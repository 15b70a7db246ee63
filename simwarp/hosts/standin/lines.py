"""From the addresses on a program's stack to the line of the user's source."""

from __future__ import annotations

import bisect
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from simwarp.diagnostics.source import NOWHERE, Span
from simwarp.resources import cache_folder
from simwarp.toolchains.libraries import is_library

_LINE = re.compile(r"^(.+):(\d+)(?: \(discriminator \d+\))?$", re.MULTILINE)
_NOT_THE_USERS = re.compile(r"\.cudafe\d\.|/crt/link\.stub$|/torch/include/")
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

    def in_file(self, address: int) -> tuple[str, int] | None:
        """The user's binary whose variables may lie there, and the address as that file has it."""
        if not self._code:
            self._read_maps()
        place = bisect.bisect_right(self._code, address, key=lambda each: each.base)
        code = self._code[place - 1] if place else None
        if code is None or _is_not_the_users(code.file) or not os.access(code.file, os.R_OK):
            return None
        return code.file, address - _bias(code)

    def span(self, returns: tuple[int, ...]) -> Span:
        """The innermost of the user's lines, given return addresses, with those that called it."""
        if returns not in self._known:
            self.note(returns)
            self._known[returns] = self._look_up([each - 1 for each in returns])
        return self._known[returns]

    def _look_up(self, addresses: Sequence[int]) -> Span:
        frames = [(code, each) for each in addresses if (code := self._code_at(each))]
        frames = [frame for frame in frames if not _is_not_the_users(frame[0].file)]
        found: dict[int, list[Span]] = {}
        for code in {code for code, _ in frames}:
            found |= _source_lines(code, [each for its, each in frames if its == code])
        spans = [span for _, each in frames for span in found.get(each, ())]
        users = [s for s in spans if not (is_library(s.file) or _NOT_THE_USERS.search(s.file))]
        if not users:
            return Span(frames[0][0].file, 0) if frames else NOWHERE
        return Span(users[0].file, users[0].line, callers=tuple(users[1:]))


@cache
def _is_not_the_users(file: str) -> bool:
    return bool(_SYSTEM.search(file)) or file.startswith(
        os.path.realpath(cache_folder() / "libraries")
    )


@cache
def _bias(code: _Code) -> int:
    """What the loader has added to the file's own addresses."""
    with open(code.file, "rb") as binary:
        is_fixed = int.from_bytes(binary.read(18)[16:], "little") == _FIXED_ADDRESSES
    return 0 if is_fixed else code.base


def _source_lines(code: _Code, addresses: list[int]) -> dict[int, list[Span]]:
    """For each address, its line and those into which that was inlined."""
    program = shutil.which("addr2line")
    if program is None or not os.access(code.file, os.R_OK):
        return {}
    offsets = [hex(each - _bias(code)) for each in addresses]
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
