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
"""Its scope is the block or, with `CLUSTER_WIDE`, the cluster."""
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
PROXY_SHARED: Final = 1 << 18
"""A fence for the async proxy in shared memory, as `PROXY_GLOBAL` is in global memory."""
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
PROXY_GLOBAL: Final = 1 << 28
ON_MBARRIER: Final = 1 << 29
ONLY_INITS: Final = 1 << 30
"""A fence that releases nothing but `mbarrier.init`."""
STORES_CONSTANT: Final = 1 << 31
SELECTS: Final = 1 << 32
CONJOINS: Final = 1 << 33
"""An `and`."""
FETCHES: Final = 1 << 34
"""A read through the texture cache."""
MULTIPLIES: Final = 1 << 35
"""A warpgroup's product."""
CLUSTER_WIDE: Final = 1 << 36
FORM_SHIFT: Final = 37
FORM: Final = 31 << FORM_SHIFT
"""For a strong access the bytes of an element, and for a shuffle its mode; 0 if unknown."""
SOURCE_SHIFT: Final = 42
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
SEEN: Final = 1
"""Plus a reach: what was released to it from within that. A fence that has the reach makes it
known."""
RELEASED: Final = 2
"""Plus a reach: what its strong writes hand to the threads within that."""
ROOTS: Final = 7

# How far order reaches. The last comes last so that a launch with no clusters can leave it out.
IN_BLOCK, IN_DEVICE, IN_CLUSTER = 0, 2, 4

# Record.kind
RACE, UNFENCED_PROXY, UNDEFINED_USE, SPLIT_BARRIER, SKIPPED_SYNC, MISSED_SYNC = range(1, 7)
OUTSIDE_MASK, OTHER_MASK, PARTIAL_WARP, LOST_VOTES = range(7, 11)
SAME_VALUE_RACE, MIXED_SHUFFLES, SECOND_ARRIVAL, GAP_WRITTEN = range(11, 15)
PEER_NOT_STARTED, PEER_GONE, SOURCE_GONE, SECOND_CLUSTER_ARRIVAL = range(32, 36)

# The flags of an undefined value's origin, which is otherwise a stamp. A greater one is worse.
UNPADDED: Final = 1
"""From the middle of unwritten memory, where no padding can be."""
COMPUTED: Final = 2
ABSENT_LANE: Final = 4
FROM_GAP: Final = 8

ORIGINS: Final = -1
"""The subkey of origins in `BlockSlot.table`."""
MOST_AXES: Final = 8

ROW_CLASSES: Final = 61
"""A row's class is its number modulo this prime, which parts neighbours of every width."""

UNORDERED, ORDERED, UNDECIDED = range(3)

LAZY_UNITS: Final = {
    "fences": ("search", "fence", "synchronise", "arrive", "share_order", "order_lanes"),
    "undefined": ("load_marks", "store_marks", "step", "exchange", "forget_registers", "unset"),
    "copies": ("asynchronous_event",),
    "observers": ("observe", "follows_observer"),
    "gaps": ("access_gaps", "copy_gaps"),
    "clusters": ("cluster_event", "visit", "watch_for_visits"),
    "usage": ("keep_read", "judge_kept_reads", "step_all", "follow_loads"),
}
"""Entry points, by module, that most kernels never need. Each is compiled when first called."""
SEARCH, FENCE, SYNCHRONISE, ARRIVE, SHARE_ORDER, ORDER_LANES = range(6)
LOAD_MARKS, STORE_MARKS, STEP, EXCHANGE, FORGET_REGISTERS, UNSET, ASYNCHRONOUS_EVENT = range(6, 13)
OBSERVE, FOLLOWS_OBSERVER, ACCESS_GAPS, COPY_GAPS, CLUSTER_EVENT, VISIT = range(13, 19)
WATCH_FOR_VISITS, KEEP_READ, JUDGE_KEPT_READS = range(19, 22)


class Lazy(Struct):
    load: int
    """`load(number)` runs Python, which sets that entry or, if it cannot, returns 0."""
    ignore: int
    """An entry point that does nothing."""
    entries: Annotated[Int64s, sum(map(len, LAZY_UNITS.values()))]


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
    """What happened between two instructions: the first time, and how often. For a race, the first
    time between threads that are furthest apart."""

    kind: int
    earlier: int
    later: int
    """Stamps."""
    place: int
    """A generic address, a mask, a lane or a pc, according to the kind."""
    count: int
    alike: int
    """The sum of a number that each report gives, according to the kind."""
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
    depth: int
    """The length of the chain of `first`s, which is the longest."""
    jump: "Node"
    """One on that chain, so placed that any other is a few jumps away."""
    mark: int
    link: "Node"
    """These two belong to the current search."""


class Observer(Struct):
    """The lanes of a warp that have seen a strong write."""

    stamp: int
    lanes: int
    next: "Observer"


class ProxyFence(Struct):
    stamp: int
    lanes: int
    spaces: int
    before: int
    """The node for all that comes before it."""
    asked: int
    precedes_copy: int
    """The answer for the copy that `asked` numbers."""
    earlier: "ProxyFence"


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
    arrivals: Annotated[Int64s, BARRIERS]
    """Stamps."""
    loaded: Int64s
    """For each eight bytes of the registers, 0 or the classes of loads in each lane."""
    joined: int
    """The lanes that have been through the cluster's barrier."""
    departed: int
    """Those that had exited when it was last complete."""
    cluster_arrival: int
    """A stamp."""
    known_at_arrival: int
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
    """What has been released to an mbarrier, or to a cluster's barrier."""

    current: Node
    completed: Node


class Visit(Struct):
    """A thread's last use of a block's shared memory, which that block must outlive."""

    stamp: int
    place: int
    """A generic address."""
    phase: int
    """The phase of the cluster's barrier that ends after it."""
    number: int


class ClusterState(Struct):
    """Only in a launch whose clusters have several blocks."""

    slots: Int64s
    """The address of each rank's `BlockSlot`."""
    visits: Visit
    """By the rank that is visited, and then by the visitor's place in the cluster."""
    visit_count: int
    visited: int
    """Has a bit for each rank."""
    releases: Annotated[Table, 1]
    """By address: what has been released to the cluster, and how many visits there had been when
    its own block last looked there."""


class BlockSlot(Struct):
    """Room for one resident block. The slots of a cluster have the same `variables`, `pages` and
    `marks`."""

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
    proxy_fences: ProxyFence
    """The latest."""
    useful_fence: ProxyFence
    """The one that last lay between a write and a copy."""
    warps: WarpState
    variables: SharedVariable
    pages: Int64s
    marks: int
    """For each byte of shared memory, its undefined bits."""
    first_chunk: int
    first_free: int
    chunk: int
    free: int
    cluster: ClusterState
    phases: Annotated[Phases, 1]
    """Of the cluster's barrier, in the slot of its first block."""
    joined_at: int
    """The time at which a thread first got through the cluster's barrier."""
    phases_passed: int
    """Of that barrier, as far as any thread has waited for them."""
    escaped: int
    """Whether other blocks can reach this one's nodes, which otherwise are reused by the next."""
    table: Annotated[Table, 1]
    """By address: what has been released to the block, what each thread has released there or
    seen there, and the origins of undefined bytes."""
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
    has_cluster_barrier: int
    has_narrow_scopes: int
    has_arrivals: int
    copies_to_shared: int
    mixes_strong_sizes: int
    continues_releases: int
    """Whether it has both releasing writes and other strong ones."""
    completes_acquires: int
    """Whether it has both acquiring reads and other strong ones."""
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
    first: int
    """The stamp of the first to come."""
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
