"""The checker's state for a whole launch.

A stamp stands for one access by one thread. From the top, its 64 bits hold the block's number plus
one, the block's time, the thread, the pc and the flags below. The widths depend on the launch.
"""

from typing import Annotated, Final

from simwarp.checks.native.block_state import BlockSlot, WarpState
from simwarp.checks.native.lazy_units import Lazy
from simwarp.checks.native.records import Entry, Records, Table
from simwarp.engine.state import MAX_LANES, Instr, Region, Warp, Worker
from simwarp.ir.addresses import Space
from simwarp.native.structs import Int32s, Int64s, Struct

SHARED: Final = int(Space.SHARED)

# The four stamps of a cell. The last is of the furthest thread among those that were displaced.
LAST_WRITE, LAST_UPDATE, LAST_READ, FURTHEST = range(4)
CELL_BYTES: Final = 32
PAGE_BITS: Final = 7
"""A page of cells covers this many address bits. Its cells are as wide as its finest access."""
WIDEST_CELL_BITS: Final = 4

MOST_AXES: Final = 8

UNORDERED, ORDERED, UNDECIDED = range(3)


class Observer(Struct):
    """The lanes of a warp that have seen a strong write."""

    stamp: int
    lanes: int
    next: "Observer"


class View(Struct):
    """The bytes of an argument within its region: runs of them, along axes of falling strides."""

    origins: int
    """As `Region.origins`."""
    first: int
    run: int
    axes: int
    strides: Annotated[Int64s, MOST_AXES]
    shape: Annotated[Int64s, MOST_AXES]
    next: "View"


class ForgottenRead(Struct):
    """It has the size of a cell, with the stamp first, so that `classify` takes it."""

    stamp: int
    place: int
    width: int
    next: "ForgottenRead"


class Usage(Struct):
    classes: Int64s
    """By pc, the bit of a load's class."""
    count: int
    last_uses: Int64s
    """By thread and class, one more than the time."""
    forgotten: Annotated[Table, 1]
    racing: Annotated[Table, 1]
    """By a read's stamp and its race's record: the write's stamp, and the address."""


class LoggedRead(Struct):
    stamp: int
    lanes: int
    region: Region
    offsets: Annotated[Int32s, MAX_LANES]


class Plan(Struct):
    """What is the same in every launch of a program on a target."""

    facts: Int64s
    row_classes: Int64s
    """By pc, the classes of the rows that the instruction names, or that die as it is reached."""
    first_dead: Int64s
    dead_rows: Int64s
    """The offsets of those that die at `pc` are from `first_dead[pc]` to `first_dead[pc + 1]`."""
    synchronises: int
    """Whether anything is ever released through memory."""
    has_cluster_barrier: int
    has_narrow_scopes: int
    has_arrivals: int
    copies_to_shared: int
    mixes_strong_sizes: int
    continues_releases: int
    """Whether it has both releasing writes and other strong ones."""
    completes_acquires: int
    """Whether it has both acquiring reads and other strong ones."""
    lockstep_orders: int
    absent_is_undefined: int
    thread_shift: int


class StampLayout(Struct):
    """Where the fields of a stamp lie in this launch. Python gives the first two."""

    time_shift: int
    block_shift: int
    thread_shift: int
    pc_mask: int
    thread_mask: int
    warp_mask: int
    """These two keep the block as well."""
    last_time: int
    exhausted: int
    """Whether the launch has outgrown the stamps."""


class Access(Struct):
    """The access that is being checked."""

    warp: Warp
    slot: BlockSlot
    state: WarpState
    instr: Instr
    lanes: int
    region: Region
    pages: Int64s
    skew: int
    """Added to an offset in the region, to find it in `pages`."""
    low: int
    span: int
    inside: int
    """A stamp may be unordered if it is inside this range (15), or if it is outside (0)."""


class ReadLog(Struct):
    """One block's reads of shared memory that are not in shadow memory yet."""

    reads: LoggedRead
    count: int
    capacity: int
    owner: BlockSlot


class Pool(Struct):
    """Host memory that is still to be handed out."""

    free: int
    end: int
    growth: int
    spare_pages: Annotated[Int64s, WIDEST_CELL_BITS + 1]


class Search(Struct):
    """The latest search of the graph of `Node`s, which the next may go on with."""

    mark: int
    roots: Annotated[Int64s, 3]
    queue: Int64s
    head: int
    tail: int
    capacity: int
    visited: Annotated[Table, 1]


class Collective(Struct):
    """The collective whose lanes are coming together."""

    met: int
    parts: Annotated[Int64s, MAX_LANES]
    """The instruction of each lane that has come."""
    first: int
    """The stamp of the first to come."""
    staging: int


class Monitor(Struct):
    """The checker of one worker. Blocks affect each other's verdicts only through `releases`,
    the nodes that it leads to, and the shadow memory and marks of global regions."""

    plan: Plan
    lazy: Lazy
    stamps: Annotated[StampLayout, 1]
    facts: Int64s
    waited_origins: int
    weak_origins: int
    """As `Region.origins`: of what a loop waits on, and of what a weak access may touch."""
    views: Int64s
    view_count: int
    """By `Region.index`, 0 or the first `View` of a region that has gaps."""
    spare_lanes: Int64s
    """Null, or by pc and warp the lanes whose reads cannot race: see `checks.replicas`."""
    usage: Usage
    """Null unless unused reads are allowed."""
    screen: int
    """0, or the `Screen` that stands in for shadow memory."""
    copies_checked: int
    reaches: int
    """Has a bit for each reach that the launch tells apart."""
    roots: int
    """How many of `ROOTS` those need."""
    worker: Worker
    bit: int
    """Its own, in `Warp.stepped`."""
    slots: Int64s
    """The address of a `BlockSlot` for each of the engine's slots."""

    access: Annotated[Access, 1]
    log: Annotated[ReadLog, 1]
    search: Annotated[Search, 1]
    collective: Annotated[Collective, 1]
    pool: Annotated[Pool, 1]
    records: Annotated[Records, 1]
    releases: Annotated[Table, 1]
    """By address: what has been released to every block."""
    blocks: Annotated[Table, 1]
    """By identity: one more than the depth of the block's deepest release to others, and the time
    of its last proxy fence for global memory."""
    observers: Annotated[Table, 1]
    strong_sizes: Annotated[Table, 1]
    """By region: the `FORM` of its strong accesses, or -1 once they differ."""
    nothing: Annotated[Entry, 1]
    """Stands in for an entry that is absent."""
