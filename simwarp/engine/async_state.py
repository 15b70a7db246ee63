"""Asynchronous copies and mbarriers: their state, and their events for `Watcher.on_event`.

A copy's addresses are checked when it is issued, and it lands as late as it may: at its wait, at a
poll of its mbarrier that would otherwise fail, or when its thread exits. None of this goes through
`on_access`. An event's warp and instruction are the running ones, which need not be the copy's. Its
details are in the `Asynchrony` at `Block.routine_state`.
"""

from typing import Annotated, Final

from simwarp.engine.state import MAX_LANES, Region, Warp
from simwarp.native.structs import Int32, Int32s, Int64s, Struct, UInt32s

COPY_ISSUED: Final = 32
"""The lanes start `copy`."""
COPY_READ: Final = 33
"""For these lanes of its warp, `copy` has read its source, but has yet to write."""
COPY_LANDED: Final = 34
"""For these lanes of its warp, `copy` is complete, because of `cause`."""
COPIES_AWAITED: Final = 35
"""The lanes pass a wait for `queue`, after the events of whatever that landed."""
MBARRIER_INITIALIZED: Final = 36
MBARRIER_INVALIDATED: Final = 37
MBARRIER_ARRIVED: Final = 38
"""The lanes arrive at `mbarrier`. They release, unless the instruction is `.relaxed`."""
MBARRIER_SIGNALLED: Final = 39
"""For these lanes of its warp, `copy`, which has just landed, counts towards `mbarrier`."""
MBARRIER_COMPLETED: Final = 40
"""A phase of `mbarrier` is over, and `Mbarrier.phase` has moved on. There are no lanes."""
MBARRIER_PASSED: Final = 41
"""The lanes see that phase `Mbarrier.phase - 1` is over. They acquire, unless `.relaxed`."""

# Copy.kind
THREAD_COPY: Final = 0
"""`cp.async`: a piece for each lane."""
LDS_LOAD: Final = 1
"""AMD's direct load: a piece for each lane. The whole wave waits for it."""
ARRIVAL: Final = 2
"""`cp.async.mbarrier.arrive`: no pieces. It lands after its lanes' earlier thread copies."""
BULK_COPY: Final = 3
"""One lane's bulk or tensor copy, in the asynchronous proxy. A multicast is one for each block."""
STORE: Final = 4
"""One lane's `st.async` or `red.async`: one piece, whose bytes are at `Copy.staged`."""

QUEUES: Final = 4

# Asynchrony.cause
BY_WAIT, BY_MBARRIER, BY_EXIT = range(3)

MAX_RANK: Final = 5
NAN_FILL: Final = 0x7FF7_7FF7_7FF7_7FF7
SIZE_CLASSES: Final = 48


class Mbarrier(Struct):
    """Shared memory holds only a mark that the mbarrier is valid. The record lasts as long as the
    slot, and serves whichever mbarrier is at its address."""

    region: Region
    offset: int
    phase: int
    """Phases completed since it was initialised."""
    expected: int
    pending: int
    bytes: int
    copies: int
    """Unfinished copies that will signal it."""
    checker: int
    timer: int
    """These two belong to the watchers. They start at 0, and the engine never changes them."""


class Piece(Struct):
    """`size` bytes are written: `read` of them from the source, then the fill."""

    lane: int
    source: Region
    """Null if nothing is read."""
    source_offset: int
    read: int
    destination: Region
    destination_offset: int
    size: int
    group: int
    """Groups that the lane had committed before it."""


class Copy(Struct):
    """What one warp instruction started. The record is reused once every lane has landed."""

    kind: int
    queue: int
    warp: Warp
    pc: int
    lanes: int
    """Those that have not landed."""
    unread: int
    """Those that have not read their source. It differs from `lanes` only for a bulk store."""
    pieces: Piece
    count: int
    mbarrier: Mbarrier
    """What it signals, or null."""
    bytes: int
    """For a bulk copy, its size in shared memory."""
    reduction: int
    """Nonzero if it updates the destination atomically, and does not simply write."""
    rounds: int
    """Whether it rounds what it reads to tf32."""
    checker: int
    timer: int
    """These two belong to the watchers. They are 0 at COPY_ISSUED."""
    group: int
    """For a bulk copy or an LDS load, as `Piece.group`."""
    filler: int
    """Eight bytes, repeated."""
    staged: int
    """Where a bulk store keeps what it has read."""
    size_class: int
    next: "Copy"
    repeats: int
    """Whether it is a part of the same multicast as the copy that was issued before it."""


class Queue(Struct):
    """A warp's unfinished copies, oldest first."""

    first: Copy
    last: Copy
    committed: Annotated[Int64s, MAX_LANES]
    """Groups that each lane has closed. For VMCNT, the first counts the wave's instructions."""


class Asynchrony(Struct):
    copy: Copy
    mbarrier: Mbarrier
    cause: int
    queue: int
    """These four are the details of the current event."""
    queues: Queue
    """QUEUES for each warp of the cluster."""
    mbarriers: Int64s
    """For each eight bytes of its shared memory, the address of an `Mbarrier`, or 0."""
    spare: Annotated[Int64s, SIZE_CLASSES]


class TensorMapFields(Struct):
    """The 128 bytes of a tensor map, which PTX leaves opaque. Dimension 0 is the innermost. The
    names and the codes are those of `tensormap.replace`."""

    global_address: int
    global_stride: Annotated[Int64s, MAX_RANK - 1]
    global_dim: Annotated[UInt32s, MAX_RANK]
    """0 stands for 2**32."""
    box_dim: Annotated[Int32s, MAX_RANK]
    element_stride: Annotated[Int32s, MAX_RANK]
    rank: Int32
    """Less one."""
    elemtype: Int32
    interleave_layout: Int32
    swizzle_mode: Int32
    swizzle_atomicity: Int32
    fill_mode: Int32
    unused: Int32


ELEMENT_TYPES: Final = (
    *("uint8", "uint16", "uint32", "int32", "uint64", "int64"),
    *("float16", "float32", "float32", "float64", "bfloat16", "float32", "float32"),
)
"""By `TensorMapFields.elemtype`."""
ITEM_SIZES: Final = 0x4_4284_4288_4421
"""A hexadecimal digit for each element type, from the right."""
