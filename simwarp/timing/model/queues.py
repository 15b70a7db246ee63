"""Each warp's queue of words, in chunks that are reused."""

from simwarp.engine.core.basics import allocate
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, at
from simwarp.native.structs import Int64s
from simwarp.timing.model.state import EMPTY, NEXT_CHUNK, VALUE_SHIFT, Model, WarpSlot

CHUNK_WORDS = 128
_CHUNK = 8 * CHUNK_WORDS
_CHUNKS_AT_ONCE = 128


@inlined
def word_of(kind: int, pc: int, value: int) -> int:
    return value << VALUE_SHIFT | pc << 4 | kind


@inlined
def free_chunk(model: Model, inside: Int64s) -> None:
    chunk = address(inside) & -_CHUNK
    at(Int64s, chunk)[0] = model.spare_chunks
    model.spare_chunks = chunk


@jitted
def new_chunk(model: Model) -> Int64s:
    """Null if the host has no memory left, and then the engine stops."""
    if model.spare_chunks == 0:
        memory = allocate(model.worker, (_CHUNKS_AT_ONCE + 1) * _CHUNK)
        if memory == 0:
            return at(Int64s, 0)
        for number in range(_CHUNKS_AT_ONCE, 0, -1):
            free_chunk(model, at(Int64s, memory + number * _CHUNK))
    chunk = at(Int64s, model.spare_chunks)
    model.spare_chunks = chunk[0]
    return chunk


@rare
def _extend(model: Model, warp_slot: WarpSlot) -> None:
    chunk = new_chunk(model)
    if chunk:
        warp_slot.writing[0] = address(chunk) | NEXT_CHUNK
        warp_slot.writing = chunk
    else:  # the launch is over, and nothing will be read
        warp_slot.writing = at(Int64s, address(warp_slot.writing) & -_CHUNK)


@inlined
def reserve(model: Model, warp_slot: WarpSlot, count: int) -> Int64s:
    """Room for so many words in a row."""
    if (address(warp_slot.writing) & (_CHUNK - 1)) + 8 * count >= _CHUNK:
        _extend(model, warp_slot)
    words = warp_slot.writing
    warp_slot.writing = at(Int64s, address(words) + 8 * count)
    warp_slot.backlog += count
    return words


@inlined
def close_run(model: Model, warp_slot: WarpSlot, word: int) -> None:
    """Puts this word before the accesses queued since the last one, so that they can be read."""
    warp_slot.header[0] = word
    warp_slot.header = reserve(model, warp_slot, 1)
    warp_slot.header[0] = EMPTY


@inlined
def peek(model: Model, warp_slot: WarpSlot) -> int:
    word = warp_slot.reading[0]
    if word & 15 == NEXT_CHUNK:
        free_chunk(model, warp_slot.reading)
        warp_slot.reading = at(Int64s, word - NEXT_CHUNK)
        word = warp_slot.reading[0]
    return word


@inlined
def skip(warp_slot: WarpSlot, count: int) -> None:
    warp_slot.reading = at(Int64s, address(warp_slot.reading) + 8 * count)
    warp_slot.backlog -= count
