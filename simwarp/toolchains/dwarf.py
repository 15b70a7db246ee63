"""Reads the tree of DWARF entries that `-G` leaves in PTX, as directives that list its bytes."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import attrs


class Tag(IntEnum):
    ARRAY = 0x01
    CLASS = 0x02
    ENUMERATION = 0x04
    PARAMETER = 0x05
    LEXICAL_BLOCK = 0x0B
    MEMBER = 0x0D
    POINTER = 0x0F
    REFERENCE = 0x10
    STRUCTURE = 0x13
    TYPEDEF = 0x16
    UNION = 0x17
    INHERITANCE = 0x1C
    INLINED = 0x1D
    BASE = 0x24
    CONST = 0x26
    SUBPROGRAM = 0x2E
    VARIABLE = 0x34
    VOLATILE = 0x35
    RESTRICT = 0x37


class Attribute(IntEnum):
    LOCATION = 0x02
    NAME = 0x03
    BYTE_SIZE = 0x0B
    BIT_OFFSET = 0x0C
    BIT_SIZE = 0x0D
    LOW_PC = 0x11
    HIGH_PC = 0x12
    UPPER_BOUND = 0x2F
    ABSTRACT_ORIGIN = 0x31
    COUNT = 0x37
    MEMBER_LOCATION = 0x38
    DECL_FILE = 0x3A
    DECL_LINE = 0x3B
    DECLARATION = 0x3C
    ENCODING = 0x3E
    EXTERNAL = 0x3F
    SPECIFICATION = 0x47
    TYPE = 0x49
    CALL_FILE = 0x58
    CALL_LINE = 0x59
    LINKAGE_NAME = 0x2007


# Forms, by their numbers in the DWARF standard.
_FIXED_SIZES = {0x01: 8, 0x05: 2, 0x06: 4, 0x07: 8, 0x0B: 1, 0x0C: 1, 0x0E: 4, 0x17: 4, 0x19: 0}
_BLOCK_LENGTHS = {0x03: 2, 0x04: 4, 0x0A: 1}
_STRING, _BLOCK, _SIGNED, _UNSIGNED, _REFERENCE_IN_SECTION, _REFERENCE = 8, 9, 0xD, 0xF, 0x10, 0x13
# Operations of a location.
_ADDRESS, _PLUS, _REGISTER = 0x03, 0x23, 0x90


@attrs.define(eq=False)
class Entry:
    tag: int
    values: dict[int, Any]
    """By attribute. A reference is the offset of its entry."""
    children: list[Entry] = attrs.Factory(list)


class _Reader(io.BytesIO):
    def fixed(self, size: int) -> int:
        return int.from_bytes(self.read(size), "little")

    def leb128(self, signed: bool = False) -> int:
        value, shift, byte = 0, 0, 0x80
        while byte & 0x80:
            byte = self.fixed(1)
            value, shift = value | (byte & 0x7F) << shift, shift + 7
        return value - (1 << shift if signed and byte & 0x40 else 0)

    def value(self, form: int, unit: int) -> Any:
        if form in _FIXED_SIZES:
            return self.fixed(_FIXED_SIZES[form])
        if form == _STRING:
            return bytes(iter(lambda: self.fixed(1), 0)).decode(errors="replace")
        if form in _BLOCK_LENGTHS or form == _BLOCK:
            return self.read(self.leb128() if form == _BLOCK else self.fixed(_BLOCK_LENGTHS[form]))
        if form in (_SIGNED, _UNSIGNED):
            return self.leb128(form == _SIGNED)
        if form in (_REFERENCE, _REFERENCE_IN_SECTION):
            return unit + self.fixed(4) if form == _REFERENCE else self.fixed(8)
        raise ValueError(f"DWARF form {form:#x} is not supported")


def member_offset(location: bytes | int) -> int:
    """From a location, which DWARF 2 gives as the operation that adds it."""
    return location if isinstance(location, int) else _Reader(location[1:]).leb128()


def frame_offset(location: bytes) -> tuple[int, int] | None:
    """The number of a label and an offset from it, if the location is just that."""
    reader = _Reader(location)
    if reader.fixed(1) != _ADDRESS:
        return None
    label, adds, offset = reader.fixed(8), reader.fixed(1), reader.leb128()
    return (label, offset) if adds == _PLUS and not reader.read() else None


def registers_in(location: bytes) -> list[str]:
    """The register that a location starts with, if any. Its number spells its name."""
    if not location or location[0] != _REGISTER:
        return []
    number = _Reader(location[1:]).leb128()
    return [number.to_bytes(-(-number.bit_length() // 8)).decode(errors="replace")]


def _section(ptx: str, name: str, labels: dict[str, int]) -> _Reader:
    """A section's name counts as 0, since only the offsets from it matter. Any other label counts
    as its number in `labels`, to which new ones are added."""
    match = re.search(rf"\.section\s+\.{name}\s*\{{([^}}]*)", ptx)
    data = bytearray()
    for bits, items in re.findall(r"^\s*\.b(\d+) ([^/\n]*)", match[1] if match else "", re.M):
        for item in items.split(","):
            last = item.rpartition("+")[2].strip()
            if last.isdigit():
                value = int(last)
            else:
                value = (
                    labels.setdefault(last, len(labels)) if bits == "64" and last[:1] != "." else 0
                )
            data += value.to_bytes(int(bits) // 8, "little")
    return _Reader(data)


def _abbreviations(reader: _Reader) -> dict[int, tuple[int, int, list[tuple[int, int]]]]:
    """The tag of each, whether it has children, and its attributes with their forms."""
    table = {}
    while code := reader.leb128():
        pairs = iter(lambda: (reader.leb128(), reader.leb128()), (0, 0))
        table[code] = reader.leb128(), reader.fixed(1), list(pairs)
    return table


class Dwarf:
    def __init__(self, ptx: str) -> None:
        labels = {"": 0}
        self.entries = _entries(*(_section(ptx, f"debug_{n}", labels) for n in ("abbrev", "info")))
        """By their offsets."""
        self._lists = _section(ptx, "debug_loc", labels).getvalue()
        self._labels = list(labels)

    def label(self, number: int) -> str:
        return self._labels[number] if number < len(self._labels) else ""

    def listed(self, offset: int) -> Iterator[bytes]:
        """The locations of a variable that moves."""
        reader = _Reader(self._lists)
        reader.seek(offset)
        while reader.fixed(16):
            yield reader.read(reader.fixed(2))


def _entries(abbreviations: _Reader, reader: _Reader) -> dict[int, Entry]:
    table = _abbreviations(abbreviations)
    entries: dict[int, Entry] = {}
    while length := reader.fixed(4):
        unit, parents = reader.tell() - 4, [Entry(0, {})]
        reader.read(7)  # the version, the table's offset and the size of an address
        while (offset := reader.tell()) < unit + 4 + length:
            if not (code := reader.leb128()):
                del parents[max(len(parents) - 1, 1) :]
                if reader.tell() == offset:
                    raise ValueError("the debug information is cut short")
                continue
            tag, has_children, fields = table[code]
            entries[offset] = Entry(tag, {name: reader.value(form, unit) for name, form in fields})
            parents[-1].children.append(entries[offset])
            parents += [entries[offset]] * has_children
    return entries
