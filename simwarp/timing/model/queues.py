"""Each warp's queue of words, in chunks that are reused."""

from simwarp.engine.core.basics import allocate
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, at
from simwarp.native.structs import Int64s
from simwarp.timing.model.state import EMPTY, NEXT_CHUNK, VALUE_SHIFT, Model, Runner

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
        count = _CHUNKS_AT_ONCE
        while count:
            free_chunk(model, at(Int64s, memory + count * _CHUNK))
            count -= 1
    chunk = at(Int64s, model.spare_chunks)
    model.spare_chunks = chunk[0]
    return chunk


@rare
def _extend(model: Model, runner: Runner) -> None:
    chunk = new_chunk(model)
    if chunk:
        runner.writing[0] = address(chunk) | NEXT_CHUNK
        runner.writing = chunk
    else:  # the launch is over, and nothing will be read
        runner.writing = at(Int64s, address(runner.writing) & -_CHUNK)


@inlined
def reserve(model: Model, runner: Runner, count: int) -> Int64s:
    """Room for so many words in a row."""
    if (address(runner.writing) & (_CHUNK - 1)) + 8 * count >= _CHUNK:
        _extend(model, runner)
    words = runner.writing
    runner.writing = at(Int64s, address(words) + 8 * count)
    runner.backlog += count
    return words


@inlined
def close_run(model: Model, runner: Runner, word: int) -> None:
    """Puts this word before the accesses queued since the last one, so that they can be read."""
    runner.header[0] = word
    runner.header = reserve(model, runner, 1)
    runner.header[0] = EMPTY


@inlined
def peek(model: Model, runner: Runner) -> int:
    word = runner.reading[0]
    if word & 15 == NEXT_CHUNK:
        free_chunk(model, runner.reading)
        runner.reading = at(Int64s, word - NEXT_CHUNK)
        word = runner.reading[0]
    return word


@inlined
def skip(runner: Runner, count: int) -> None:
    runner.reading = at(Int64s, address(runner.reading) + 8 * count)
    runner.backlog -= count
