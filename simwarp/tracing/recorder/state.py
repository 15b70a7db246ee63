"""What the recorder writes, and what it keeps between steps."""

from typing import Annotated, Any, Final

import numpy as np

from simwarp.native.structs import Bytes, Int64s, Struct, UInt32s

BUCKETS: Final = 1024


class Record(Struct):
    """One warp runs one instruction."""

    pc: int
    block: int
    warp: int
    enabled: int
    """The lanes of the path that the guard lets through."""
    path: int
    live: int
    finished: int
    """The lanes whose outputs have been stored."""
    rows: int
    """Where in the row log the operands start, outputs first."""


class Change(Struct):
    """A 32-bit word of a block's shared memory takes a new value."""

    step: int
    """The block's last step before the change was seen, or -1."""
    block: int
    word: int
    value: int


class Transfer(Struct):
    """Bytes that an asynchronous copy will read, or write, for a lane."""

    step: int
    lane: int
    address: int
    size: int
    writes: int


LOGS: Final[dict[str, np.dtype[Any]]] = {
    "records": np.dtype(Record),
    "rows": np.dtype(np.uint8),
    "changes": np.dtype(Change),
    "transfers": np.dtype(Transfer),
}


class Log(Struct):
    start: int
    used: int
    room: int


class Slot(Struct):
    """Follows the engine's slot of the same number, while that runs a chosen block."""

    number: int
    next: "Slot"
    chosen: int
    last_step: int
    epoch: int
    shared: UInt32s
    """Shared memory as the logged changes leave it."""
    unfinished: Int64s
    """For each thread, one more than the step whose outputs it has yet to store, or 0."""


class Recorder(Struct):
    blocks: Int64s
    """Sorted. Null for all."""
    block_count: int
    blocks_left: int
    warps: int
    """A mask."""
    recorded: Bytes
    """For each instruction, whether it makes a step."""
    cap: int
    most_bytes: int
    steps: int
    cut: int
    records: Log
    rows: Log
    changes: Log
    transfers: Log
    slots: Annotated[Int64s, BUCKETS]
