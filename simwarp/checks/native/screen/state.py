"""What the screen keeps.

A region is cut into granules, as wide as the narrowest access that can reach it, and 32 granules
make a line. A *claim* on a line has two bits for each granule. A read sets the one in the low half,
an atomic that in the high half, and a write both. So two claims conflict if one shares a bit with
the other's halves swapped.
"""

from typing import Annotated, Final

from simwarp.native.structs import Bytes, Int64s, Struct

LINE_BITS: Final = 5
LINE: Final = 1 << LINE_BITS

# The role of an instruction. The first two bits are its claim on a granule.
READS: Final = 1
UPDATES: Final = 2
QUIET_SHIFT: Final = 2
"""Its claim again, if it is *quiet*: no access that conflicts with it is expected in its shared
variable between the same two barriers. It then claims the whole variable, whatever its address."""
IN_BLOCK_ONLY: Final = 16
"""An atomic that, to other blocks, is a write."""
FETCHES: Final = 32

SPLIT: Final = -1
SPREAD_BITS: Final = 4

# A tag is the number in its block of the thread that last touched a granule, with these flags.
MANY_LANES: Final = 1 << 14
MANY_WARPS: Final = 1 << 15
MOST_THREADS: Final = MANY_LANES

BATCH: Final = 63


class Line(Struct):
    """What the running block has done to 32 granules."""

    key: int
    """In global memory, the address of the other blocks' claims. Negative in shared memory."""
    next: "Line"
    """In its bucket."""
    in_block: int
    since_barrier: int
    since_syncwarp: int
    """Claims."""
    time: int
    """Of its last access."""
    pattern: int
    """Granule g belongs to thread `(p + g) >> s`, where this is `p << SPREAD_BITS | s`. Once that
    does not hold it is `SPLIT`, and `tags` tell."""
    tags: int


class Batch(Struct):
    next: "Batch"
    lines: Annotated[Line, BATCH]


class Sheet(Struct):
    """One worker's view of a region. `Region.shadow` has one for each worker."""

    passes: int
    """The bits of the roles that need no more attention, for now."""
    first_key: int
    """That of its first line, or 0 if nothing can race in it."""
    shift: int
    """The logarithm of a granule's bytes."""
    skew: int
    """Added to an offset, so that lines are aligned."""
    mixes_atomics: int
    """Whether they have several sizes, and so count as writes."""
    next: "Sheet"
    """The shared variables are chained. What follows is for them alone."""
    roles: int
    """Those of all the accesses since the last barrier."""
    defined: int
    """So many of its first bytes are."""


class Screen(Struct):
    """One worker's. It follows one block at a time."""

    roles: Bytes
    """By pc."""
    number: int
    """The worker's."""
    has_company: int
    """Whether there are other workers."""
    has_syncs: int
    """Whether the kernel has a barrier or a collective."""
    on_event: int
    """The checker's own entry point."""
    variables: Sheet

    has_doubt: int
    may_have_restored: int
    """Whether a store may have been one that `puts_back_own_value`."""
    steps_before_block: int
    longest_block: int

    now: int
    """It counts accesses and synchronizations."""
    last_barrier: int
    last_syncwarps: Int64s
    """By warp."""

    buckets: Int64s
    bucket_bits: int
    line_count: int
    first_batch: Batch
    batch: Batch
    used: int
    """Lines of that batch."""
