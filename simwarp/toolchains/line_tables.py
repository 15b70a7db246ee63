"""Reads from a cubin's debug information which line of PTX each machine instruction comes from.

The instructions themselves are not looked at.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from itertools import islice, pairwise

from simwarp.ir.usage import BRANCH, SPILL

_INSTRUCTION_BYTES = 16
_CODE = ".text."
_SIZED, _EXITS, _ANNOTATIONS, _SPILL_OR_REFILL = 4, 0x1C, 0x55, 1
"""A format of the attributes in `.nv.info`, two such attributes, and a kind of annotation."""
_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _END_SEQUENCE = 0, 1, 2, 3, 1
"""DWARF's opcodes. ptxas uses no other that moves the line or the address."""
_HEADER = struct.Struct("<6xIBxbBB")
_BRANCH = re.compile(rb"\s*(@\S+\s+)?(bra|brx|ret|exit)\b")

Rows = list[tuple[int, int]]
"""Addresses, each with the line from there on."""


def _sections(cubin: bytes) -> dict[str, bytes]:
    from llvmlite.binding import ObjectFileRef

    with ObjectFileRef.from_data(cubin) as file:
        return {
            name: section.data()
            for section in file.sections()
            if (name := (section.name() or b"").decode()).startswith(
                (_CODE, ".nv.info.", ".nv_debug_line_sass")
            )
        }


def _leb128(data: Iterator[int], signed: bool = False) -> int:
    value = shift = 0
    while True:
        byte = next(data)
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            return value - (1 << shift) * (signed and byte >= 64)


def _sequences(table: bytes) -> Iterator[Rows]:
    """Runs a line program of DWARF 2."""
    length, unit, line_base, line_range, first_special = _HEADER.unpack_from(table)
    data, address, line, rows = iter(table[10 + length :]), 0, 1, Rows()
    for code in data:
        if code >= first_special:
            steps, lines = divmod(code - first_special, line_range)
            address, line = address + steps * unit, line + line_base + lines
            rows.append((address, line))
        elif code == _COPY:
            rows.append((address, line))
        elif code == _ADVANCE_PC:
            address += _leb128(data) * unit
        elif code == _ADVANCE_LINE:
            line += _leb128(data, signed=True)
        elif code != _EXTENDED:
            for _ in range(table[_HEADER.size + code - 1]):
                _leb128(data)
        elif bytes(islice(data, _leb128(data)))[0] == _END_SEQUENCE:
            yield [*rows, (address, 0)]
            address, line, rows = 0, 1, []


def _attribute(info: bytes, wanted: int) -> list[int]:
    """Its words."""
    at, words = 0, list[int]()
    while at < len(info):
        form, attribute, size = struct.unpack_from("<BBH", info, at)
        size *= form == _SIZED
        words += struct.unpack_from(f"<{size // 4}I", info, at + 4) if attribute == wanted else ()
        at += 4 + size
    return words


def listings(cubin: bytes, ptx: bytes) -> dict[str, tuple[int, ...]]:
    """`Usage.listing` for each function of a cubin that was made with line information."""
    sections, found = _sections(cubin), {}
    names = [name.removeprefix(_CODE) for name in sections if name.startswith(_CODE)]
    branches = {n for n, text in enumerate(ptx.split(b"\n"), 1) if _BRANCH.match(text)}
    table = sections.get(".nv_debug_line_sass")
    for name, rows in zip(names, _sequences(table) if table else ()):
        if rows[0][0] or rows[-1][0] != len(sections[_CODE + name]):
            break  # the sequences are not one for each function
        lines = [
            BRANCH if line in branches else line
            for (start, line), (end, _) in pairwise(rows)
            for _ in range(start, end, _INSTRUCTION_BYTES)
        ]
        info = sections.get(f".nv.info.{name}", b"")
        notes = _attribute(info, _ANNOTATIONS)
        for kind, address in zip(notes[::2], notes[1::2]):
            if kind == _SPILL_OR_REFILL:
                lines[address // _INSTRUCTION_BYTES] = SPILL
        # After the last exit come slow paths, as of a division.
        end = max(_attribute(info, _EXITS), default=rows[-1][0])
        found[name] = tuple(lines[: end // _INSTRUCTION_BYTES + 1])
    return found
