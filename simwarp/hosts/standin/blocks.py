"""The size of a block from glibc's `malloc`, so that a copy that overruns it can be refused."""

from __future__ import annotations

from simwarp.hosts.standin.process import PAGE, BadPointer, Process

_WORD, _HEADER, _SMALLEST = 8, 16, 32
_FLAGS, _PREVIOUS_IN_USE, _MAPPED = 15, 1, 2
_MOST_CHUNKS = 50_000


def _word(process: Process, address: int) -> int:
    return int.from_bytes(process.read(address, _WORD), "little")


def smaller_block(process: Process, address: int, size: int) -> int | None:
    """The usable bytes of the block that starts there, if it is certain to have under `size`.

    The word before a block holds its size, but any data may look like that. So a large block must
    have the header of a mapping of its own, and a small one must be met on a walk of the heap.
    """
    try:
        word = 0 if address % _HEADER else _word(process, address - _WORD)
        whole, flags = word & ~_FLAGS, word & _FLAGS
        if flags == _MAPPED and address % PAGE == _HEADER and whole and whole % PAGE == 0:
            usable = whole - _HEADER
            return usable if usable < size and not _word(process, address - _HEADER) else None
        if flags <= _PREVIOUS_IN_USE and _SMALLEST <= whole < size + _WORD:
            return whole - _WORD if _starts_a_chunk(process, address) else None
    except BadPointer:
        pass
    return None


def _starts_a_chunk(process: Process, address: int) -> bool:
    with open(f"/proc/{process.pid}/maps", "rb") as maps:
        heaps = [line.split()[0].split(b"-") for line in maps if line.endswith(b" [heap]\n")]
    if not heaps or not (start := int(heaps[0][0], 16)) <= address < int(heaps[-1][1], 16):
        return False
    block = start + _HEADER
    for _ in range(_MOST_CHUNKS):
        if block >= address or (size := _word(process, block - _WORD) & ~_FLAGS) < _SMALLEST:
            break
        block += size
    return block == address
