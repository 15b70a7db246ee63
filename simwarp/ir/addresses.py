"""The simulated 64-bit address space.

Allocations lie far apart, so that an index that runs off one never lands in another. Shared and
local addresses are 32 bits: the top 12 number the variable, the low 20 are its place in the packed
memory, which is what decides its banks. Adding the window makes such an address generic.
"""

import enum
import itertools


class Space(enum.IntEnum):
    GENERIC = 0
    GLOBAL = 1
    SHARED = 2
    LOCAL = 3
    CONST = 4
    PARAM = 5


SPACING = 1 << 36
"""Distance between allocations, and so the limit on their size."""
PACKED_BITS = 20
SHARED_WINDOW = 1 * SPACING
LOCAL_WINDOW = 2 * SPACING
PARAM_ADDRESS = 3 * SPACING
FIRST_ARGUMENT = 16 * SPACING
"""Host arrays get addresses from here, afresh at each launch."""
FIRST_PERSISTENT = 1 << 48
FIRST_CONST = 1 << 62
"""Global addresses are those from FIRST_ARGUMENT up to here; constant ones are above."""
WINDOWS = {Space.SHARED: SHARED_WINDOW, Space.LOCAL: LOCAL_WINDOW}

_allocations = itertools.count()


def fresh_address(space: Space = Space.GLOBAL) -> int:
    """An address, in global or constant memory, that nothing else in this process has."""
    first = FIRST_CONST if space is Space.CONST else FIRST_PERSISTENT
    return first + next(_allocations) * SPACING
