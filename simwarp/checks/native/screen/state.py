"""What the screen keeps.

A region is cut into granules, as wide as the narrowest access that can reach it, and 32 granules
make a line. A *claim* on a line has two bits for each granule. A read sets the one in the low half,
an atomic that in the high half, and a write both. So two claims conflict if one shares a bit with
the other's halves swapped.
"""

from typing import Annotated, Final

from simwarp.engine.state import Region
from simwarp.native.structs import Bytes, Int64s, Struct

LINE_BITS: Final = 5
LINE: Final = 1 << LINE_BITS

# The role of an instruction. The first two bits are its claim on a granule.
READS: Final = 1
UPDATES: Final = 2
IN_BLOCK_ONLY: Final = 4
"""An atomic that, to other blocks, is a write."""
FETCHES: Final = 8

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

    region: Region
    first_key: int
    """That of its first line, or 0 if nothing can race in it."""
    shift: int
    """The logarithm of a granule's bytes."""
    skew: int
    """Added to an offset, so that lines are aligned."""
    claims: Annotated[Bytes, 8]
    """By the first two bits of a role, the claim that it makes here."""
    next: "Sheet"
    """The shared variables are chained. What follows is for them alone."""
    sole_claim: int
    """If not 0, all accesses until the next barrier are to make this claim, and so cannot race."""
    defined: int
    """So many of its first bytes are."""
    padding: Annotated[Int64s, 8]
    """Processors fetch cache lines in pairs."""


class Screen(Struct):
    """One worker's. It follows one block at a time."""

    roles: Bytes
    """By pc."""
    only_read: Int64s
    only_updated: Int64s
    """By the pc after a barrier, or 0: the `Region.bit` of each shared variable that the code until
    the next barrier only loads from, and of each that it only has atomics for."""
    harmless_loads: int
    """The bits of the other regions in which a load can neither race nor find undefined bits."""
    unwatched_loads: int
    """The same, or 0 if another watcher needs those loads."""
    number: int
    """The worker's."""
    has_company: int
    """Whether there are other workers."""
    has_syncs: int
    """Whether the kernel has a barrier or a collective."""
    on_event: int
    on_access: int
    """The checker's own entry points."""
    in_full: int
    """The bits of the regions of global memory that are left to those."""
    shared_in_full: int
    """Whether all of shared memory is."""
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
