"""The checker's state.

A stamp stands for one access by one thread. From the top, its 64 bits hold the block's number plus
one, the block's time, the thread, the pc and the flags below. The widths depend on the launch.
"""

from typing import Annotated, Final

from simwarp.engine.state import BARRIERS, MAX_LANES, Instr, Region, Warp, Worker
from simwarp.ir.addresses import Space
from simwarp.native.structs import Int32s, Int64s, Struct

SHARED: Final = int(Space.SHARED)

# The flags of a stamp. The first two are facts about an instruction too.
WRITES: Final = 1
STRONG: Final = 2
"""Atomic, or a flag: two such accesses never race, unless one is `NARROW`."""
OBSERVED: Final = 4
"""A strong write that a strong read has seen."""
IN_FLIGHT: Final = 8
"""By an asynchronous copy that has not finished."""
FLAG_BITS: Final = 4

# More facts about an instruction
NARROW: Final = 1 << 4
"""Its scope is the block."""
VOLATILE: Final = 1 << 5
COHERENT: Final = 1 << 6
"""It goes past the multiprocessor's own cache, so it needs no acquiring fence."""
OBSERVES: Final = 1 << 7
"""A strong read whose value is used."""
ACQUIRES: Final = 1 << 8
RELEASES: Final = 1 << 9
UPDATES: Final = 1 << 10
EXCHANGES: Final = 1 << 11
COMPARES: Final = 1 << 12
ALIGNED: Final = 1 << 13
ORDERS_WARP: Final = 1 << 14
NEEDS_WARP: Final = 1 << 15
SHUFFLES: Final = 1 << 16
CUT_BALLOT: Final = 1 << 17
"""A ballot of which only the low 32 bits are kept."""
PROXY: Final = 1 << 18
MOVES_BITS: Final = 1 << 19
"""Each bit of the result is one of the inputs' bits, or a constant."""
MIXES_PARTS: Final = 1 << 20
"""It computes, but a result may depend on only some of the inputs' lanes or halves."""
CARRIES: Final = 1 << 21
"""A bit of the result depends on no higher bit of the inputs."""
CLEARS_BITS: Final = 1 << 22
SETS_BITS: Final = 1 << 23
"""An atomic `and` and an atomic `or`, which define some bits and keep the rest."""
UNSETS: Final = 1 << 24
OWN_LANE: Final = 1 << 25
"""Each lane's results depend on that lane's inputs alone."""
COPIES: Final = 1 << 26
"""Its result is all of its one input."""
MAY_BE_PADDING: Final = 1 << 27
SOURCE_SHIFT: Final = 40
"""For a store of a value just as it was loaded, the load's pc plus one is in the bits from here."""

# The four stamps of a cell. The last is of the furthest thread among those that were displaced.
LAST_WRITE, LAST_UPDATE, LAST_READ, FURTHEST = range(4)
CELL_BYTES: Final = 32
PAGE_BITS: Final = 7
"""A page of cells covers this many address bits. Its cells are as wide as its finest access."""
WIDEST_CELL_BITS: Final = 4

# What a thread holds of the order, each as the root of a graph of `Node`s
KNOWN: Final = 0
"""What happens before the thread's next access."""
SEEN_NEAR: Final = 1
"""Released to it from within its block: any fence makes it known."""
SEEN_FAR: Final = 2
"""Released to it from anywhere: a fence of the device's scope makes it known."""
RELEASED_NEAR: Final = 3
"""What its strong writes hand to its block, and RELEASED_FAR, to everyone."""
RELEASED_FAR: Final = 4
ROOTS: Final = 5

# Record.kind
RACE, UNFENCED_PROXY, UNDEFINED_USE, SPLIT_BARRIER, SKIPPED_SYNC, MISSED_SYNC = range(1, 7)
OUTSIDE_MASK, OTHER_MASK, PARTIAL_WARP, LOST_VOTES = range(7, 11)

# The flags of an undefined value's origin, which is otherwise a stamp. A greater one is worse.
UNPADDED: Final = 1
"""From the middle of unwritten memory, where no padding can be."""
COMPUTED: Final = 2
ABSENT_LANE: Final = 4

ROW_CLASSES: Final = 61
"""A row's class is its number modulo this prime, which parts neighbours of every width."""

UNORDERED, ORDERED, UNDECIDED = range(3)

LAZY_UNITS: Final = {
    "fences": ("search", "fence", "synchronise", "arrive", "share_order", "order_lanes"),
    "undefined": ("load_marks", "store_marks", "step", "exchange", "forget_registers", "unset"),
    "copies": ("asynchronous_event",),
}
"""Entry points, by module, that most kernels never need. Each is compiled when first called."""
SEARCH, FENCE, SYNCHRONISE, ARRIVE, SHARE_ORDER, ORDER_LANES = range(6)
LOAD_MARKS, STORE_MARKS, STEP, EXCHANGE, FORGET_REGISTERS, UNSET, ASYNCHRONOUS_EVENT = range(6, 13)


class Lazy(Struct):
    load: int
    """`load(number)` runs Python, which sets that entry or, if it cannot, returns 0."""
    ignore: int
    """An entry point that does nothing."""
    entries: Annotated[Int64s, ASYNCHRONOUS_EVENT + 1]


class Entry(Struct):
    key: int
    """0 if it is free."""
    subkey: int
    value: int
    extra: int


class Table(Struct):
    entries: Entry
    capacity: int
    count: int


class Record(Struct):
    """What happened between two instructions: the first time, and how often."""

    kind: int
    earlier: int
    later: int
    """Stamps."""
    place: int
    """A generic address, a mask, a lane or a pc, according to the kind."""
    count: int
    alike: int
    """How often two racing writes stored the same value."""
    next: "Record"


class Node(Struct):
    """Stands for the accesses before `time` by some threads, and for all that its parents do."""

    time: int
    """No parent's is later, since a block's time jumps past whatever it acquires."""
    who: int
    """A warp's or a block's key, or 0 if it only unites its parents."""
    lanes: int
    first: "Node"
    second: "Node"
    mark: int
    link: "Node"
    """These two belong to the current search."""


class Row(Struct):
    """Which bits of a register are undefined, and why."""

    lanes: int
    bits: Annotated[Int64s, MAX_LANES]
    origins: Annotated[Int64s, MAX_LANES]
    places: Annotated[Int64s, MAX_LANES]


class WarpState(Struct):
    identity: int
    """The block and thread fields of lane 0's stamps."""
    synced: int
    """When the whole warp last met."""
    floor: Node
    """Stands for what `synced` and `BlockSlot.synced` order; null until it is needed."""
    missing: int
    """Lanes that a lockstep warp left out of `missed`, a barrier or collective."""
    missed: int
    rows: Int64s
    """A `Row` or 0 for each eight bytes of the registers."""
    undefined_classes: int
    """Has a bit for each class of rows of which one is undefined."""
    class_counts: Annotated[Int64s, ROW_CLASSES]
    local_marks: int
    has_local_origins: int
    """Whether it has ever stored undefined bits in local memory."""
    last_writes: Annotated[Int64s, MAX_LANES]
    exits: Annotated[Int64s, MAX_LANES]
    proxy_fences: Annotated[Int64s, MAX_LANES]
    """Stamps."""
    roots: Annotated[Int64s, ROOTS * MAX_LANES]


class SharedVariable(Struct):
    """One block's shared variable, as up to 64 chunks. The masks may have bits to spare."""

    shift: int
    written: int
    """Since the last barrier, or by a copy in flight."""
    logged: int
    undefined: int
    copies: int


class BarrierState(Struct):
    """A barrier that has not opened yet."""

    arrival: int
    """The stamp of the first to come."""
    partial: int
    """Whether it orders fewer than all of the block's threads."""
    roots: Annotated[Int64s, ROOTS]


class Phases(Struct):
    """What has been released to an mbarrier."""

    current: Node
    completed: Node


class BlockSlot(Struct):
    """Room for one resident block."""

    identity: int
    now: int
    synced: int
    """When the whole block last met."""
    last_barrier: int
    last_exit: int
    """Stamps, or 0."""
    fresh_exits: int
    linked: int
    """Whether any thread has a root."""
    stale: int
    """Whether the threads' roots may differ."""
    warps: WarpState
    variables: SharedVariable
    pages: Int64s
    marks: int
    """For each byte of shared memory, its undefined bits."""
    first_chunk: int
    first_free: int
    chunk: int
    free: int
    escaped: int
    """Whether other blocks can reach this one's nodes, which otherwise are reused by the next."""
    table: Annotated[Table, 1]
    """By address: what has been released to the block, and the origins of undefined bytes."""
    barriers: Annotated[BarrierState, BARRIERS]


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
    has_narrow_scopes: int
    has_arrivals: int
    stack: int
    """The call stack's generic address."""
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
    staging: int


class Records(Struct):
    """What has been found: in order, and by its kind and instructions."""

    first: Record
    last: Record
    table: Annotated[Table, 1]


class Monitor(Struct):
    """The checker of one worker. Blocks affect each other's verdicts only through `releases`,
    the nodes that it leads to, and the shadow memory and marks of global regions."""

    plan: Plan
    lazy: Lazy
    stamps: Annotated[StampLayout, 1]
    facts: Int64s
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
    nothing: Annotated[Entry, 1]
    """Stands in for an entry that is absent."""
