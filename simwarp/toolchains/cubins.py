"""Puts into a cubin the PTX that it was made from, as one more section of the ELF file."""

from __future__ import annotations

import struct
from collections.abc import Callable

MAGIC = b"\x7fELF"
_PTX_SECTION = 0x8053_5701
"""A type of section, from the range that ELF leaves to programs."""
_TABLE_AT, _COUNT_AT = 0x28, 0x3C
_SECTION = struct.Struct("<4xI16xQQ24x")
"""A section's header: its type, offset and size."""


def _table(header: bytes) -> tuple[int, int]:
    """The offset and the size of the sections' headers."""
    (offset,) = struct.unpack_from("<Q", header, _TABLE_AT)
    (count,) = struct.unpack_from("<H", header, _COUNT_AT)
    return offset, count * _SECTION.size


def with_ptx(cubin: bytes, ptx: bytes) -> bytes:
    offset, size = _table(cubin)
    whole = bytearray(cubin + ptx + bytes(-(len(cubin) + len(ptx)) % 8))
    struct.pack_into("<Q", whole, _TABLE_AT, len(whole))
    struct.pack_into("<H", whole, _COUNT_AT, size // _SECTION.size + 1)
    added = _SECTION.pack(_PTX_SECTION, len(cubin), len(ptx))
    return bytes(whole + cubin[offset : offset + size] + added)


def ptx_in(read: Callable[[int, int], bytes]) -> bytes | None:
    """`read` takes an offset in the cubin and a size."""
    for kind, offset, size in _SECTION.iter_unpack(read(*_table(read(0, _SECTION.size)))):
        if kind == _PTX_SECTION:
            return read(offset, size)
    return None
