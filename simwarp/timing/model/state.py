"""The timing model's state.

The engine runs ahead of simulated time and leaves a bounded queue of words for each warp: what it
ran, and a summary of each access. Multiprocessors issue from those queues, each in turn for one
short window of cycles.
"""

from typing import Annotated, Final

from simwarp.engine.state import BARRIERS, MAX_LANES, Block, Worker
from simwarp.native.structs import Int32, Int32s, Int64s, Struct

WINDOW: Final = 256
NEVER: Final = 1 << 60
TICK_BITS: Final = 16
"""Rates are kept in ticks, which are fractions of a cycle."""
MAX_WARPS: Final = 64
MAX_SCHEDULERS: Final = 8
WAYS: Final = 8
PATTERNS: Final = 256
CLAIMS: Final = 512

# Why a warp does not issue. A *blame* is `pc * REASON_SLOTS + reason`, and a *moment* is a cycle
# with the blame for waiting until it in its low bits, so the later of two moments keeps its blame.
ISSUE, DEPENDENCY, SHARED_MEMORY, GLOBAL_MEMORY, BARRIER, BRANCH = range(6)
PIPE, MEMORY_QUEUE, NOT_SELECTED, WAITING = range(6, 10)
REASON_SLOTS: Final = 16
BLAME_BITS: Final = 26
BLAME: Final = (1 << BLAME_BITS) - 1

# Step.pipe. The first two stand for the scheduler itself and for no pipe in particular.
SCHEDULER, ANY_PIPE, MEMORY_PIPE = range(3)
PIPES: Final = 16

# Step.kind
PLAIN, EXCHANGE, READS, WRITES, UPDATES, FENCES, STALLS, MATCHES = range(8)

# Step.flags
SKIPS_L1, PAIRS, FLOAT_ATOMIC, RETRIES, COMBINES, RETURNS, CONSTANT = (1 << bit for bit in range(7))
SWAPS: Final = 1 << 7

# Places in a scoreboard, between the 0 that is always ready and the registers
UNUSED_OUTPUT, LATEST_LOAD, FIRST_REGISTER = 1, 2, 3

# Step.chain
LEADS, FOLLOWS, AFTER_LOADS = 1, 2, 4

# A word of a queue has its kind in the low 4 bits, then a pc, then a value.
EMPTY, NEXT_CHUNK, RUN, ARRIVE, WAIT, END = range(6)
SHARED_ACCESS, GLOBAL_ACCESS, LOCAL_ACCESS, STALL_FOR, STALL_UNTIL, STALL_FOR_PIPE = range(6, 12)
REMOTE: Final = 1 << 20
"""With the wavefronts of a shared access, if it reaches another block."""
PC_MASK: Final = (1 << 22) - 1
VALUE_SHIFT: Final = 26

# After a global or local access comes a word for each line: its number, then the atomics that
# repeat an address, whether a sector is only partly written, and the mask of its sectors.
# In place of those atomics, a store has the sectors that the store before it wrote too.
LINE_SHIFT: Final = 16
REPEATS_SHIFT: Final = 9
PARTIAL: Final = 1 << 8
SECTORS: Final = 0xF

SUMS: Final = 1024
LINE_SHARE_BITS: Final = 16


class Figures(Struct):
    """`Target.timing`: latencies in cycles, and every `_ticks` for one unit of work."""

    schedulers: int
    block_latency: int
    block_ticks: int
    warp_ticks: int
    float_pipe: int
    fetch_ahead: int
    guard_delay: int
    barrier_latency: int
    barrier_interval: int
    shared_latency: int
    replay_latency: int
    retry_latency: int
    queue_cycles: int
    write_backlog: int
    product_latency: int
    bulk_latency: int
    bulk_interval: int
    remote_latency: int
    remote_interval: int
    bank_shift: int
    bank_count: int
    paired_loads: int
    line_shift: int
    sector_shift: int
    l1_latency: int
    l1_line_ticks: int
    l1_copy_ticks: int
    merged_lines: int
    send_ticks: int
    receive_ticks: int
    packet_ticks: int
    least_write: int
    reply_ticks: int
    l2_latency: int
    far_latency: int
    partitions: int
    slices: int
    interleave_shift: int
    twin_lines: int
    slice_ticks: int
    merged_share: int
    link_ticks: int
    partial_ticks: int
    atomic_latency: int
    atomic_ticks: int
    repeat_ticks: int
    float_repeat_ticks: int
    dram_latency: int
    channels: int
    dram_ticks: int
    burst_sectors: int
    least_sectors: int
    refresh_interval: int
    refresh_cycles: int


class Step(Struct):
    """What one instruction of the program costs. Registers are places on a scoreboard."""

    first: Int32
    second: Int32
    third: Int32
    guard: Int32
    output: Int32
    more: Int32
    """If not 0, a place in `Model.lists`: the other sources run upwards from it, and the other
    outputs downwards from before it, each up to a 0."""
    slots: Int32
    """Machine instructions. With none, it only passes its sources' readiness on."""
    hold: Int32
    """Cycles until the warp may issue again."""
    jump: Int32
    """The same, if it goes on somewhere else."""
    pipe: Int32
    interval: Int32
    latency: Int32
    kind: Int32
    flags: Int32
    size: Int32
    """Bytes that a lane accesses, with the neighbours that were merged into this access. For
    a warpgroup's product, its cycles in the tensor cores."""
    partner: Int32
    """For the second address of an instruction that has two, how far on its step is."""
    chain: Int32
    """Whether it is a store that L1 may merge with the next one, and with the last."""
    writeback: Int32
    """Cycles for which its results keep float arithmetic from the register file."""
    fetched: Int32
    """Cycles in which the code up to here would be fetched."""
    blame: Int32
    pc: Int32


class Tally(Struct):
    """What one instruction did."""

    lanes: int
    """Active lanes summed over its runs, less those of the instruction before it."""
    divergent: int
    entered: int
    entering_lanes: int
    """These two count the code that a predicate stands for."""
    global_requests: int
    global_sectors: int
    local_requests: int
    bulk_sectors: int
    pipe_cycles: int
    """For which it kept the memory pipe."""
    shared_requests: int
    wavefronts: int
    conflicts: int
    l1_sectors: int
    l1_hits: int
    l2_sectors: int
    l2_hits: int
    dram_read_sectors: int
    dram_write_sectors: int


class Pattern(Struct):
    """The summary of one arrangement of addresses, kept for when it comes again."""

    key: int
    lanes: int
    wavefronts: int
    conflicts: int
    sectors: int
    count: int
    unused: Annotated[Int64s, 2]
    offsets: Annotated[Int64s, MAX_LANES]
    lines: Annotated[Int64s, MAX_LANES]


class Server(Struct):
    """Something that all multiprocessors queue for. All in ticks."""

    start: int
    free: int
    busy: int


class CacheSet(Struct):
    entries: Annotated[Int64s, WAYS]


class BarrierState(Struct):
    """One barrier of a block. Arrivals are counted from the block's start."""

    queued: int
    arrived: int
    latest: int
    needed: int
    """The fewest arrivals that some waiting warp needs."""
    passed: int
    opened: int
    waiters: int


class WarpSlot(Struct):
    """Room for one warp. What every instruction needs is in the first of its two cache lines."""

    step: Step
    """What it issues next; null if that is still to be read from its queue."""
    end: Step
    """One past the current run."""
    reading: Int64s
    scoreboard: Int64s
    """The moment at which each register is ready."""
    since: int
    """Its cycles are accounted for up to this one."""
    issued: int
    stalled: int
    backlog: Int32
    recorded: Int32
    """The timeline takes its instructions while it has fewer rows than this."""
    block_slot: "BlockSlot"
    header: Int64s
    """The empty word that will describe the run that the engine is in."""
    writing: Int64s
    shared_done: int
    writes_done: int
    copies_done: int
    waited: Int32
    longest: Int32
    """Since the timeline's last row: all of its waits, and the longest above its reason."""
    blame: Int32
    """For the wait of a warp that has no step."""
    turn: Int32


class BlockSlot(Struct):
    """Room for one block on a multiprocessor."""

    sm: "Multiprocessor"
    warp_slots: WarpSlot
    first: int
    """Its first warp's place on the multiprocessor."""
    number: int
    cluster: int
    """Its cluster's number."""
    lead: "BlockSlot"
    peer: "BlockSlot"
    """The slots of the cluster's first block, and of its next."""
    block: Block
    """Null before the engine starts on it, and once the engine is through with it."""
    scoreboards: int
    begun: int
    live: int
    free_at: int
    next: "BlockSlot"
    used_barriers: int
    barriers: Annotated[BarrierState, BARRIERS]


class Multiprocessor(Struct):
    """Masks are of its warps."""

    soonest: int
    sleepers: int
    """Those that wait for memory to change."""
    epoch: int
    parked: int
    """Those for which the engine has nothing yet."""
    throttled: int
    favoured: int
    turns: int
    """Those that come after the last of their `Model.siblings` to issue."""
    now: int
    warp_slots: WarpSlot
    block_slots: BlockSlot
    l1: CacheSet
    index: int
    partition: int
    memory_free: int
    memory_busy: int
    lines_free: int
    """When the misses so far would be done if they took turns to have all of L1."""
    send_free: int
    send_busy: int
    receive_free: int
    receive_busy: int
    barrier_free: int
    fetched: int
    """`Step.fetched` of the furthest instruction that a warp has reached."""
    fetch_start: int
    """The cycle from which those count."""
    tensor_free: int
    """When the products that warpgroups have started are done."""
    resident: int
    active_since: int
    active_cycles: int
    issued: int
    recorded: int
    wants: Annotated[Int64s, PIPES]
    opens: Annotated[Int64s, PIPES]
    """When each pipe that the schedulers share takes instructions again."""
    pipes: Annotated[Int64s, MAX_SCHEDULERS * PIPES]
    wakes: Annotated[Int64s, MAX_WARPS]
    """When each warp is next looked at, or NEVER."""


class TimelineRow(Struct):
    """A row of the timeline."""

    cycle: int
    block: int
    stall: Int32
    pc: Int32
    warp: Int32
    multiprocessor: Int32
    reason: Int32
    unused: Int32


class Model(Struct):
    figures: Annotated[Figures, 1]
    worker: Worker
    steps: Step
    lists: Int32s
    tallies: Tally
    stalls: Int64s
    """Cycles by blame."""
    phases: Int64s
    """For stores then loads, and for each of three widths, each phase's lanes and then a 0."""
    local_memory: int
    """Its physical address."""
    patterns: Pattern
    multiprocessors: Multiprocessor
    used: int
    slots_each: int
    scoreboard_size: int
    l1_sets: int
    line_share: int
    """Of L1, the part that one line is, with `LINE_SHARE_BITS` after the point."""
    l2: CacheSet
    l2_sets: int
    slices: Server
    channels: Server
    requests: Annotated[Server, 1]
    replies: Annotated[Server, 1]
    link: Annotated[Server, 1]
    sums: Annotated[Server, SUMS]
    """Each stands for the sectors with one hash, whose floats are added to in turn."""

    window: int
    cursor: int
    soonest: int
    epoch: int
    sleepers: int
    finish: int
    evicting: int
    """Ticks that the latest write-back waits for DRAM."""
    was_in_use: int
    """Whether the latest line of L2 had been used in this window, or was on its way."""
    dispatch_free: int
    first_vacant: BlockSlot
    last_vacant: BlockSlot
    resident: int
    pauses: int
    draining: int
    """After a fault: issue what the engine has run, and nothing more."""
    most_issued: int
    """If not 0, it drains once so many instructions have issued. Then this is their number."""
    cut_at: int
    """The cycle at which it did."""
    ends: Int64s
    ended: int
    """If not null, when each block ended; and how many have."""
    feeding: BlockSlot
    spare_chunks: int
    timeline: TimelineRow
    watched: Int64s
    watched_count: int
    """The blocks for the timeline, in order. With none listed, all are."""
    watched_warps: int
    timeline_size: int
    timeline_rows: int

    held_remote: int
    held_shared: int
    held_local: int
    held_lanes: int
    held: Annotated[Int64s, MAX_LANES]
    """Addresses of an access whose lanes come region by region."""
    bulk_issuer: int
    bulk_issued: int
    """The warp slot that made the latest bulk copy, and when it may make the next."""
    bulk_done: int
    """When the latest bulk copy lands."""
    stored_by: int
    stored_count: int
    stored: Annotated[Int64s, MAX_LANES]
    """The lines of the latest store that leads another."""
    offsets: Annotated[Int64s, MAX_LANES]
    units: Annotated[Int64s, MAX_LANES]
    depths: Annotated[Int64s, MAX_LANES]
    groups: Annotated[Int64s, MAX_LANES]
    stamp: int
    claims: Annotated[Int64s, CLAIMS]
    """A hash table of lanes by their unit. An entry counts if it has the current stamp."""
    scheduler_of: Annotated[Int64s, MAX_WARPS]
    peers: Annotated[Int64s, MAX_WARPS]
    """For each warp, those of its scheduler."""
    siblings: Annotated[Int64s, MAX_WARPS]
    """Those of them that are in its block."""
    wheel: Annotated[Int64s, WINDOW + 1]
    """Who wakes in each cycle of the window; the last is for everything later."""
