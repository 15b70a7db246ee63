"""The simulated 64-bit address space.

Each allocation has a slot to itself, and starts at a scattered place in it, so that no round stride
leads from one into another. Shared and local addresses are 32 bits: the top 12 number the variable,
the low 20 are its place in the packed memory, which is what decides its banks. Adding the window
makes such an address generic. In a cluster, some of the top bits are the rank of the block that
owns it, so that it means the same in every block, as on the hardware.
"""

import enum
import hashlib
import itertools
from functools import cache


class Space(enum.IntEnum):
    GENERIC = 0
    GLOBAL = 1
    SHARED = 2
    LOCAL = 3
    CONST = 4
    PARAM = 5


SLOT_BITS = 36
SPACING = 1 << SLOT_BITS
MAX_ALLOCATION = SPACING // 2
GRANULE_BITS = 15
"""Within the slot of a heap, its blocks take addresses in whole granules."""
PACKED_BITS = 20
RANK_SHIFT = 27
NO_RANK = 31
"""All the bits of a rank. `mapa` gives it for one that does not fit them."""
SHARED_WINDOW = 1 * SPACING
LOCAL_WINDOW = 2 * SPACING
PARAM_ADDRESS = 3 * SPACING
FIRST_ARGUMENT = 16 * SPACING
"""Host arrays get addresses from here, afresh at each launch."""
FIRST_PERSISTENT = 1 << 48
FIRST_CONST = 1 << 62
"""Global addresses are those from FIRST_ARGUMENT up to here; constant ones are above."""
WINDOWS = {Space.SHARED: SHARED_WINDOW, Space.LOCAL: LOCAL_WINDOW}
UNWRITTEN = 0x7FFF_7FFF_7FFF_7FFF
"""What memory holds until something writes it: NaN as any float, and large as an integer."""

_FIRST_CODE = 0x7F << 56
_SLOTS = 1 << 25
_PAGE_BITS = 16
_turns = itertools.count()
"""One count for the process, so that no device has an address of another."""


def _scattered(first: int, slot: int) -> int:
    page = (slot + 1) * 0x9E37_79B9 % (1 << 32) >> 32 - (SLOT_BITS - 2 - _PAGE_BITS)
    return first + slot * SPACING + SPACING // 8 + (page << _PAGE_BITS)


@cache
def argument_address(place: int) -> int:
    return _scattered(FIRST_ARGUMENT, place)


def fresh_address(space: Space = Space.GLOBAL) -> int:
    """In global or constant memory. After many millions, the slots come round again."""
    first = FIRST_CONST if space is Space.CONST else FIRST_PERSISTENT
    return _scattered(first, next(_turns) % _SLOTS)


def leave_free(address: int) -> None:
    """For one from another process: this one's next addresses are well past it."""
    global _turns
    slot = (address - (FIRST_CONST if address >= FIRST_CONST else FIRST_PERSISTENT)) >> SLOT_BITS
    if next(_turns) <= slot:
        _turns = itertools.count(slot + _SLOTS // 32)


def code_address(symbol: str) -> int:
    """The value of a pointer to a function, the same in every process."""
    return _FIRST_CODE | int.from_bytes(hashlib.sha256(symbol.encode()).digest()[:7]) & -16
