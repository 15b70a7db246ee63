"""What the checker keeps for each resident block, and for its warps."""

from typing import Annotated, Final

from simwarp.checks.native.records import Table
from simwarp.engine.state import BARRIERS, MAX_LANES
from simwarp.native.structs import Int64s, Struct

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

ORIGINS: Final = -1
"""The subkey of origins in `BlockSlot.table`."""

ROW_CLASSES: Final = 61
"""A row's class is its number modulo this prime, which parts neighbours of every width."""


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
