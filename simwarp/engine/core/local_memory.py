"""Memory starts unwritten for each block. Large local arrays and the call stack are made so a piece
at a time, as each lane first touches it, so that the host backs only what a kernel uses."""

from simwarp.engine.core.basics import allocate
from simwarp.engine.state import EAGER_LOCAL_BYTES, PIECE_BITS, Launch, Region, Warp, Worker
from simwarp.ir.addresses import UNWRITTEN, Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, clear, least, prefer_small_pages
from simwarp.native.structs import Int64s

_LOCAL = int(Space.LOCAL)


@jitted
def fill_words(start: int, size: int, word: int) -> None:
    """The size is rounded up to eight bytes."""
    for place in range((size + 7) >> 3):
        at(Int64s, start)[place] = word


@inlined
def pieces_of(launch: Launch) -> int:
    """The length of `Warp.backed`: 0 if local memory is small, and so is filled at once."""
    size = launch.local_bytes
    return (size >> PIECE_BITS) + 1 if size > EAGER_LOCAL_BYTES else 0


@rare
def allocate_with_locals(worker: Worker, size: int) -> int:
    memory = allocate(worker, size)
    if memory and pieces_of(worker.launch):
        prefer_small_pages(memory, size)
    return memory


@inlined
def start_locals(warp: Warp) -> None:
    launch = warp.worker.launch
    if warp.backed:
        clear(address(warp.backed), 8 * pieces_of(launch))
    elif launch.local_bytes:
        for lane in range(launch.warp_size):
            start = warp.bases[_LOCAL] + lane * launch.local_bytes
            fill_words(start, launch.local_bytes, UNWRITTEN)


@rare
def back_piece(warp: Warp, lane: int, piece: int) -> None:
    if warp.backed[piece] >> lane & 1 == 0:
        warp.backed[piece] |= 1 << lane
        launch, first = warp.worker.launch, piece << PIECE_BITS
        size = least(1 << PIECE_BITS, launch.local_bytes - first)
        first += lane * launch.local_bytes
        fill_words(warp.bases[_LOCAL] + first, size, UNWRITTEN)
        if warp.local_marks:
            fill_words(warp.local_marks + first, size, -1)


@jitted
def back_lanes(warp: Warp, region: Region, offsets: Int64s, lanes: int) -> None:
    """`Region.back`. An access is aligned, so it lies in one piece."""
    for lane in each_lane(lanes):
        piece = region.host + offsets[lane] >> PIECE_BITS
        if warp.backed[piece] >> lane & 1 == 0:
            back_piece(warp, lane, piece)
