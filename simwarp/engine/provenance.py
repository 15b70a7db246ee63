"""Which regions each instruction may touch, by where its pointer came from.

A region and an instruction each have a mask, and an access is valid only if the two share a bit. A
pointer of certain origin has the bits of its roots. Any other has the bit of a whole space, and
only the scattering of addresses keeps its strays out of a neighbour.
"""

from __future__ import annotations

import weakref
from collections.abc import Mapping

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.analysis.pointers import Root, address_origins, certainly_written, possibly_written
from simwarp.engine.encode import Encoded
from simwarp.ir import Space
from simwarp.ir.effects import Access, AsyncCopy

_SPACE_BITS: dict[int, int] = {Space.SHARED: 1, Space.LOCAL: 2, Space.GENERIC: 7}
_FIRST_ROOT_BIT, _ROOT_BITS = 3, 60
"""Roots beyond these share bits."""


def space_bit(space: int) -> int:
    return _SPACE_BITS.get(space, 4)


def shows_all_writes(encoded: Encoded) -> bool:
    """Whether a watcher sees each write to global memory before it happens."""
    for instruction in encoded.flat.instructions:
        does = instruction.opcode.does
        if isinstance(does, AsyncCopy) and does.writes_tensor:
            return False
        written = {each.space for each in does.addresses if each.writes}
        if not isinstance(does, Access) and written & {Space.GLOBAL, Space.GENERIC}:
            return False
    return True


@attrs.frozen(eq=False)
class Provenance:
    masks: NDArray[np.int64]
    """By pc."""
    bits: Mapping[Root, int]
    possibly_written: set[Root] | None
    """In global memory. None if anything may be."""
    certainly_written: set[Root]


def _trace(encoded: Encoded, pointers: frozenset[int]) -> Provenance:
    flat, bits = encoded.flat, dict[Root, int]()
    masks = np.full(len(flat.instructions), space_bit(Space.GENERIC), np.int64)
    for pc, by_place in address_origins(flat, pointers).items():
        does, mask = flat.instructions[pc].opcode.does, 0
        for address in does.addresses:
            origins = by_place[address.place]
            if not origins.certain:
                mask |= space_bit(address.space)
            for root in origins.roots if origins.certain else ():
                mask |= bits.setdefault(root, 1 << _FIRST_ROOT_BIT + len(bits) % _ROOT_BITS)
        if isinstance(does, AsyncCopy) and all(a.space is not Space.GLOBAL for a in does.addresses):
            mask |= space_bit(Space.GLOBAL)  # a tensor map holds the pointer
        masks[pc] = mask
    return Provenance(masks, bits, possibly_written(flat), certainly_written(flat, pointers))


_traced = weakref.WeakKeyDictionary[Encoded, dict[frozenset[int], Provenance]]()


def provenance(encoded: Encoded, pointers: frozenset[int]) -> Provenance:
    """`pointers` are the offsets of the parameters that hold pointers in this launch."""
    known = _traced.setdefault(encoded, {})
    if pointers not in known:
        known[pointers] = _trace(encoded, pointers)
    return known[pointers]
