"""What is kept of the accesses of launches and copies, from one to the next.

A stamp stands for one access. Its low bits tell the instruction, and the rest number the threads of
all of a device's work in the order of issue. So later work has greater stamps, and nothing is ever
erased: a byte's last access is the greatest stamp among the cells that hold it.
"""

from typing import Annotated, Final

from simwarp.native.structs import Int32s, Int64s, Struct

SITE_BITS: Final = 22
SITE_MASK: Final = (1 << SITE_BITS) - 1
ONE_THREAD: Final = 62
"""As the logarithm of what each thread accesses: one thread accesses it all."""

# The kinds of access. A flag is a write by which a program synchronizes, and races with nothing.
READ, WRITE, ATOMIC, FLAG = range(4)
KINDS: Final = 4

# A kind's tables. An access marks the widest cells that it fills, and any page that it touches.
BYTES, WORDS, LINES, PAGES, TOUCHED = range(5)
TABLES: Final = 5
CELL_BITS: Final = 0xCC620
"""For each table a hexadecimal digit, from the right: the logarithm of its cells' width."""
PAGE_BITS: Final = 12

# A role says what an access means to other work. It has three masks of kinds, and three flags.
LEAVES: Final = 0
"""The kind that it is remembered as, if any."""
RACES_WITH: Final = 4
FOLLOWS: Final = 8
"""It may be waiting for such an access, and so comes after the work that made it."""
SIGNALS: Final = 1 << 12
"""In memory that the host can address, it may tell the host that earlier work is done."""
PUBLISHES: Final = 1 << 13
"""And that its own kernel is, since it releases for the system."""
COMPARABLE: Final = 1 << 14
"""A store, whose operands are what it writes."""

PLAIN_READ: Final = 1 << LEAVES + READ | (1 << WRITE | 1 << ATOMIC) << RACES_WITH
PLAIN_WRITE: Final = 1 << LEAVES + WRITE | (1 << READ | 1 << WRITE | 1 << ATOMIC) << RACES_WITH

MOST_CLASHES: Final = 256


class Layer(Struct):
    """The accesses to one allocation by one chain of work."""

    size: int
    """From the start of the page in which the allocation starts, as are all places. A layer with
    no size remembers nothing."""
    origin: int
    """The host address of place 0."""
    host_visible: int
    tables: Annotated[Int64s, KINDS * TABLES]
    """Each is null until it is needed."""
    rival: "Layer"
    """The next of the allocation's layers that have work with no order before the current work."""
    unordered: int
    """In a rival, the least stamp of such work."""
    followed: int
    """In a rival, the greatest stamp that the current work follows."""


class Clash(Struct):
    """The first of the races between two instructions in one layer."""

    layer: Layer
    earlier: int
    later: int
    """Stamps."""
    kind: int
    role: int
    """Of the earlier access, and of the later."""
    place: int
    cell: int
    """The place from which the threads of `earlier` count."""
    alike: int
    """Whether they store the same value."""
    count: int


class Probe(Struct):
    """The current copy, or one worker's share of the current launch."""

    layers: Int64s
    regions: int
    """By `Region.index`, the address of its own layer or 0."""
    roles: Int32s
    """By pc."""
    first: int
    """Its least stamp."""
    salt: int
    """Added to a pc, so that the sites of two kernels differ."""
    block_first: int
    """The least stamp of the running block, or of a copy."""
    block_end: int
    """If several workers mark at once, the least stamp of the next block; otherwise 0."""
    last_block: int
    signalled: int
    out_of_memory: int
    clash_count: int
    clashes: Annotated[Clash, MOST_CLASHES]


class Box(Struct):
    """The bytes of a copy."""

    place: int
    width: int
    rows: int
    pitch: int
    slices: int
    slice_pitch: int
