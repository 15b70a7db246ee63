"""The engine's state. A lane mask is a 64-bit integer at every warp width."""

from typing import Annotated, Final

from simwarp.native.structs import Bytes, Int32, Int32s, Int64s, Struct

MAX_LANES: Final = 64
EAGER_LOCAL_BYTES, PIECE_BITS = 8192, 10
"""With more for each thread, local memory is backed as it is touched, in pieces."""
MAX_OPERANDS: Final = 64
JOINS_PER_LANE: Final = 4
BARRIERS: Final = 16
NO_GUARD: Final = -1
NO_JOIN: Final = -1
REACHED_ENTRIES: Final = 1 << 14

# Instr.kind
LANES, GUARDED_LANES, MEMORY, BRANCH, JOIN, COLLECTIVE, BARRIER, EXIT = range(8)
CALL, RETURN, SPIN_ENTER, SPIN, FENCE, ROUTINE, HOST, NOTE, STRETCH = range(8, 17)

# Instr.mode of a barrier
SYNC, ARRIVE, POPC, ALL, ANY, CLUSTER_ARRIVE, CLUSTER_WAIT = range(7)
SYNCTHREADS: Final = 1
"""Its `Instr.target`, if it only waits for the whole block at barrier 0."""

# Path.state
READY, AT_BARRIER, AT_COLLECTIVE, SPINNING, AT_CLUSTER_BARRIER = range(5)
AT_WARPGROUP: Final = 8
"""As when it spins, its pc is past the instruction."""

# Launch.barrier_rule, in the order of Target.barrier's choices
LIVE_THREADS, LIVE_WARPS, ALL_THREADS = range(3)

# Worker.status. Anything but RUNNING sends the engine back to Python.
RUNNING, FINISHED, HOST_CALL, DEADLOCK, OUT_OF_MEMORY = range(5)
OUT_OF_BOUNDS, MISALIGNED, READ_ONLY, INVALID_OPERAND, WATCHER_STOP, OF_A_PEER = range(5, 11)

# What `advance` did with a warp
IDLE, PROGRESSED, WAITED = range(3)

# Events for Watcher.on_event. Numbers from 24 belong to routines.
BLOCK_STARTED: Final = 0
"""The warp is the block's first; there is no instruction. Likewise BLOCK_ENDED. The blocks of a
cluster start together, by rank, and end together."""
BLOCK_ENDED: Final = 1
BARRIER_REACHED: Final = 2
"""The lanes arrive at barrier `Worker.barrier`."""
BARRIER_OPENED: Final = 3
"""Barrier `Worker.barrier` is complete, and is about to be reset. There is no instruction."""
LANES_MET: Final = 4
"""A collective is about to run for `Worker.group`, under the mask `Worker.members`. If the group
is spread over several paths, each reports its own instruction and lanes."""
FENCED: Final = 5
EXITED: Final = 6
DIVERGED: Final = 7
"""A branch parts the path. The lanes are those that take it."""
CLUSTER_ARRIVED: Final = 8
CLUSTER_OPENED: Final = 9
"""The cluster's barrier is complete, and `Cluster.phase` has moved on. There is no instruction."""
CLUSTER_PASSED: Final = 10
"""The lanes are through their wait. The warp need not be the running one."""


class Instr(Struct):
    kind: Int32
    guard: Int32
    """Offset of the guarding predicate in the registers, or NO_GUARD."""
    handler: int
    operands: Int32s
    """Offsets of the outputs' and then the inputs' rows; after them, a memory access's offset.
    An offset counts from the warp's registers or, if negative, back from `Warp.constants`."""
    flip: int
    """XORed with the guard."""
    target: Int32
    join: Int32
    """Where lanes that part at this branch meet again, or NO_JOIN. For a join, where lanes that
    pass it by meet."""
    pc: Int32
    pauses: Int32
    """If set, `advance` stops here unless this is the first thing that it runs. A scheduler sets
    it in its own copy of the code."""
    widths: Bytes
    """`Width` of each operand."""
    outputs: Int32
    inputs: Int32
    space: Int32
    size: Int32
    """Bytes that each lane accesses."""
    writes: Int32
    mode: Int32
    """The kind of barrier; for `spin`, whether the loop polls; for a host instruction,
    whether all that it does is print."""
    reaches_peers: Int32
    refusals: Int32
    """In `Launch.fused`: how often a stretch was given up for this instruction."""


class Region(Struct):
    """Bytes that a launch may touch: of an allocation, or of a shared or local variable."""

    start: int
    """Generic address."""
    size: int
    host: int
    """Where the bytes are, counted from `Warp.bases[space]`."""
    space: int
    lane_stride: int
    """Distance between lanes' copies, in local memory."""
    writable: int
    written: int
    """For global memory, whether the launch may write it."""
    origins: int
    """An instruction may touch it if its mask has one of these bits."""
    undefined: int
    """The address of its share of `Allocation.undefined`, or 0."""
    index: int
    shadow: Int64s
    """The checker's."""
    physical: int
    """The timing model's."""
    rank: int
    """For shared memory, that of its block in the cluster."""
    bit: int
    """0, or its bit in `Worker.unwatched_loads`."""
    back: int
    """For large local memory: `back(warp, region, offsets, lanes)`, to call before an access."""


class RegionTable(Struct):
    named: Int64s
    """The regions that the launch names, sorted by address. The first is empty."""
    count: int
    masks: Int64s
    """By pc: see `provenance`."""
    reached: Int64s
    """Others that were used of late, by the low bits of their slots or, for blocks of a heap, of
    their granules. Null until one is."""
    reach: int
    """`reach(owner, address)` runs Python, which enters one there or returns 0."""
    owner: int


class Launch(Struct):
    """What stays the same throughout a launch."""

    code: Instr
    fused: Instr
    """If not null, a copy of the code in which a STRETCH stands for the first instruction of each.
    `handler(instr, registers, constants, mask, join, warp)` runs it and returns the instruction
    after it, or changes nothing and returns null. `target` is its end."""
    sweep: Instr
    """A stretch that is all of the kernel but its `exit`, if a block needs nothing else."""
    constants: Int64s
    """By rank: the end of the constant rows."""
    instructions: int
    regions: RegionTable
    grid: Annotated[Int64s, 3]
    block: Annotated[Int64s, 3]
    cluster: Annotated[Int64s, 3]
    cluster_size: int
    """In blocks. In a launch that asks for no clusters, each block is one."""
    clusters: int
    chosen: Int64s
    """If not null, only these clusters run, and `clusters` counts them."""
    blocks: int
    threads: int
    warps: int
    """In a block, as is `threads`."""
    warp_size: int
    register_bytes: int
    shared_bytes: int
    shared_stride: int
    """From a block's shared memory to that of the next rank."""
    cluster_shared_bytes: int
    local_bytes: int
    special_rows: Int32s
    """For `Special.TID_X` to `Special.SMID`, the row in the registers, or -1."""
    lockstep: int
    barrier_rule: int
    residency: int
    """Clusters that the whole machine holds at once."""
    multiprocessors: int
    clock_mhz: int
    seed: int
    muted: int
    """Set once the output is full: prints are passed over."""
    chunk: int
    """Clusters that a worker claims at a time; 0 if there is only one worker."""
    unclaimed: Int64s
    """The first cluster that no worker has claimed."""


class Join(Struct):
    """Lanes that parted at a branch, and will meet at `pc`."""

    pc: int
    depth: int
    pending: int
    """Lanes still to come. A record with none is free."""
    arrived: int
    parent: "Join"
    level: int


class Path(Struct):
    """Lanes that run together."""

    pc: int
    """While it waits at a barrier or collective, that instruction's."""
    mask: int
    join: Join
    depth: int
    """Calls that have not returned."""
    state: int
    waits_for: int
    """The barrier's number, the lanes that a collective has yet to serve, or a spin's epoch."""


class Barrier(Struct):
    count: int
    """Threads that have arrived, in whole warps."""
    expected: int
    """0 for the whole block."""
    warps: int
    """Mask of the warps that have arrived."""
    votes: int
    voters: int


class Warp(Struct):
    registers: int
    constants: int
    """The end of the constant rows."""
    hints: Int64s
    """For each instruction, the region that it last touched in a block of this rank."""
    worker: "Worker"
    block: "Block"
    paths: Path
    """The last one runs."""
    path_count: int
    stepped: int
    """While not 0, watchers get `on_step`. Each sets and clears its own `Watcher.bit`."""
    live: int
    bases: Annotated[Int64s, 6]
    """By `Space`: where the cluster's shared and the warp's local memory are, and otherwise 0."""
    index: int
    launched: int
    joins: Join
    joins_used: int
    arriving: int
    """Mask of the barriers at which only some of its lanes have arrived."""
    polls: int
    clock: int
    """Cycles, which a timing model keeps up to date; -1 without one."""
    routine_state: int
    """For routines to use. It lasts as long as the slot."""
    arrived: Annotated[Int64s, BARRIERS]
    cluster_arrived: int
    """The lanes that have arrived at the cluster's barrier since it was last complete."""
    cluster_due: int
    """Those that had arrived by then, and have yet to wait."""
    spins: Int64s
    """For the lowest lane of a path, a hash of the state in which it last went round a loop."""
    backed: Int64s
    """If local memory is large: for each piece, the lanes that have touched it in this block."""
    local_marks: int
    """The checker's marks of local memory, or 0. A piece's are set when it is backed."""


class Block(Struct):
    """A slot, which runs one block after another."""

    warps: Warp
    cluster: "Cluster"
    rank: int
    shared_offset: int
    """Where its shared memory starts in the cluster's."""
    number: int
    """The block's place in the grid, x fastest."""
    coordinates: Annotated[Int64s, 3]
    slot: int
    """Counts the worker's slots from 0."""
    live_warps: int
    open_barriers: int
    routine_state: int
    """The same for all the blocks of a cluster."""
    barriers: Annotated[Barrier, BARRIERS]


class Cluster(Struct):
    """Slots that are filled and freed together. Their warps lie in one array."""

    blocks: Block
    warps: Warp
    warp_count: int
    live_warps: int
    phase: int
    """How often its barrier has been complete."""
    arriving: int
    """Whether a thread has come to the barrier since."""
    arrived_warps: int
    """So many of the first warps have no thread left to come."""
    cursor: int
    first_warp: int
    ran: int
    """What `advance` has returned in this round, as bits."""
    patience: int
    previous: "Cluster"
    next: "Cluster"


class Watcher(Struct):
    """Checks, tracing and timing hang on the engine by these. Each hook is an entry point, or 0.

    on_access(watcher, warp, instr, lanes): the lanes are about to access `Worker.region`, validly,
        at `Worker.offsets`. Lanes of one instruction that reach different regions come separately.
        Of the registers it may read only the values to be stored. It may set `Warp.stepped` only
        for an atomic, or a load from shared or local memory or from a region with marks.
    on_event(watcher, warp, instr, lanes, event)
    on_step(watcher, warp, instr, lanes): before each instruction of a `Warp.stepped` warp.
    on_run(watcher, warp, first, end, lanes): the path has run the instructions first to end - 1.
    """

    on_access: int
    on_event: int
    on_step: int
    on_run: int
    next: "Watcher"
    state: int
    bit: int


class Worker(Struct):
    """One host thread's share of a launch."""

    launch: Launch
    watchers: Watcher
    unwatched_loads: int
    """The watchers are not told of loads from the regions with these bits. The hook of an access
    may clear only those of regions in the same space."""
    scheduler: int
    """The scheduler's own state."""
    hints: Int64s
    """`Warp.hints` for each rank in turn."""
    counts: Int64s
    """For each instruction, how much more often it ran than the one before it."""
    steps: int
    epoch: int
    """Moves on whenever something changes that a spinning thread could be waiting for."""
    status: int
    random: int

    stopped_warp: Warp
    stopped_pc: int
    stopped_lanes: int
    bad_address: int
    bad_size: int
    bad_writing: int
    complaint: int
    """For INVALID_OPERAND: which of the instruction's `complaints`, about `bad_address`."""

    current: Cluster
    """In a ring of the resident clusters."""
    spare: Cluster
    resident: int
    slots: int
    finished_blocks: int
    idle_clusters: int
    next_cluster: int
    allocations: int
    staging: int

    barrier: int
    group: int
    members: int
    region: Region
    run_starts: int
    """The lanes of an access whose bytes do not follow those of the lane below. With just one, the
    access is one range."""
    offsets: Annotated[Int64s, MAX_LANES]
    padding: Annotated[Int64s, 16]
    """Keeps the next worker off these cache lines."""
