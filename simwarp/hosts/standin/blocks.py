"""How much room the host has at an address, so that a copy that overruns it can be refused."""

from __future__ import annotations

import bisect
import shutil
import subprocess
from functools import cache, lru_cache

from simwarp.hosts.standin.process import PAGE, BadPointer, Process

_WORD, _HEADER, _SMALLEST = 8, 16, 32
_FLAGS, _PREVIOUS_IN_USE, _MAPPED = 15, 1, 2
_MOST_CHUNKS, _READ_AT_ONCE = 50_000, 1 << 16
_SMALL_COPY = 32
"""Up to this size nothing is looked up, since programs copy single values all the time."""


def too_little_room(process: Process, address: int, size: int) -> tuple[str, int] | None:
    """What is there and its bytes from the address on, if that is certain to be under `size`."""
    if size <= _SMALL_COPY:
        return None
    if (in_heap := _in_heap(process, address, size)) is not None:
        return "a block of the host's heap", in_heap
    if (end := process.run("simwarp_end_of_frame", address)) and end - address < size:
        return "a variable on the host's stack", end - address
    if place := process.lines.in_file(address):
        starts, variables = _variables(place[0])
        found = bisect.bisect_right(starts, place[1]) - 1
        if found >= 0 and 0 < (room := variables[found][0] - place[1]) < size:
            return f"the host's {variables[found][1]}", room
    return None


@cache
def _variables(file: str) -> tuple[list[int], list[tuple[int, str]]]:
    """Of a binary: where each starts, in order; and where each ends, with its name."""
    program = shutil.which("nm")
    command = [program or "", "--numeric-sort", "--print-size", "--demangle", file]
    printed = subprocess.run(command, capture_output=True).stdout if program else b""
    rows = [line.split(maxsplit=3) for line in printed.decode(errors="replace").splitlines()]
    data = [row for row in rows if len(row) == 4 and row[2] in "bBdDrRuV" and len(row[1]) > 1]
    starts = [int(row[0], 16) for row in data]
    return starts, [(start + int(row[1], 16), row[3]) for start, row in zip(starts, data)]


def _word(process: Process, address: int) -> int:
    return int.from_bytes(process.read(address, _WORD), "little")


def _in_heap(process: Process, address: int, size: int) -> int | None:
    """For the start of a block from glibc's `malloc`.

    The word before a block holds its size, but any data may look like that. So a large block must
    have the header of a mapping of its own, and a small one must be met on a walk of the heap.
    """
    try:
        word = 0 if address % _HEADER else _word(process, address - _WORD)
        whole, flags = word & ~_FLAGS, word & _FLAGS
        if flags == _MAPPED and address % PAGE == _HEADER and whole and whole % PAGE == 0:
            usable = whole - _HEADER
            return usable if usable < size and not _word(process, address - _HEADER) else None
        if flags <= _PREVIOUS_IN_USE and _SMALLEST <= whole < size + _WORD:
            after = _word(process, address + whole - _WORD)
            is_likely = after & _FLAGS == _PREVIOUS_IN_USE and after >= _SMALLEST
            if is_likely and _may_start_a_chunk(process, address, word):
                return whole - _WORD if _starts_a_chunk(process, address) else None
    except BadPointer:
        pass
    return None


@lru_cache(1 << 14)
def _may_start_a_chunk(process: Process, address: int, word: int) -> bool:
    """Data that looks like a header is likely to be copied again, and to be data still."""
    return _starts_a_chunk(process, address)


def _starts_a_chunk(process: Process, address: int) -> bool:
    with open(f"/proc/{process.pid}/maps", "rb") as maps:
        heaps = [line.split()[0].split(b"-") for line in maps if line.endswith(b" [heap]\n")]
    if not heaps or not (start := int(heaps[0][0], 16)) <= address < int(heaps[-1][1], 16):
        return False
    block, first, words = start + _HEADER, start, memoryview(b"").cast("Q")
    for _ in range(_MOST_CHUNKS):
        if block >= address:
            break
        if (block - first) // _WORD > len(words):
            first = block - _WORD
            words = memoryview(process.read(first, min(_READ_AT_ONCE, address - first))).cast("Q")
        if (size := words[(block - first) // _WORD - 1] & ~_FLAGS) < _SMALLEST:
            break
        block += size
    return block == address
