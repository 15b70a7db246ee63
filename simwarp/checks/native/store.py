"""The checker's memory, its hash tables and the records of what was found."""

from simwarp.checks.native.block_state import BlockSlot
from simwarp.checks.native.records import Entry, Record, Table
from simwarp.checks.native.state import Monitor
from simwarp.engine.core.basics import allocate, mix
from simwarp.engine.state import WATCHER_STOP, Warp
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import (
    address,
    at,
    call,
    copy,
    greatest,
    least,
    prefer_huge_pages,
    size_of,
)

_LARGEST_POOL = 1 << 26
_HUGE_POOL = 1 << 22


@inlined
def slot_of(m: Monitor, warp: Warp) -> BlockSlot:
    return at(BlockSlot, m.slots[warp.block.slot])


@rare
def lazy(m: Monitor, number: int) -> int:
    """The address of an entry point of `LAZY_UNITS`."""
    if m.lazy.entries[number] or (m.worker.status != WATCHER_STOP and call(m.lazy.load, number)):
        return m.lazy.entries[number]
    m.worker.status = WATCHER_STOP
    return m.lazy.ignore


@rare
def take(m: Monitor, size: int) -> int:
    """Zeroed memory that lasts for the launch, or 0 if the host has none."""
    size = (size + 31) & -32
    if m.pool.free + size > m.pool.end:
        m.pool.growth = least(2 * m.pool.growth + 8192, _LARGEST_POOL)
        length = greatest(m.pool.growth, size)
        memory = allocate(m.worker, length)
        if memory == 0 or size == length:
            return memory
        if length >= _HUGE_POOL:
            prefer_huge_pages(memory, length)
        m.pool.free, m.pool.end = memory, memory + length
    m.pool.free += size
    return m.pool.free - size


@rare
def _probe(table: Table, key: int, subkey: int) -> Entry:
    place = mix(mix(key, subkey), 0)
    while True:
        entry = table.entries[place & (table.capacity - 1)]
        if entry.key == 0 or (entry.key == key) & (entry.subkey == subkey):
            return entry
        place += 1


@jitted
def look_up(m: Monitor, table: Table, key: int, subkey: int) -> Entry:
    """An entry to read: all zeros if there is none."""
    m.nothing.value = m.nothing.extra = 0
    return _probe(table, key, subkey) if table.count else m.nothing


@rare
def enter(m: Monitor, table: Table, key: int, subkey: int) -> Entry:
    """An entry to change, until the next one is made."""
    if 2 * table.count >= table.capacity:
        old, count = table.entries, table.capacity
        memory = take(m, (2 * count or 32) * size_of(Entry))
        if memory == 0:
            m.nothing.value = m.nothing.extra = 0
            return m.nothing
        table.entries, table.capacity = at(Entry, memory), 2 * count or 32
        for place in range(count):
            if old[place].key:
                moved = _probe(table, old[place].key, old[place].subkey)
                copy(address(moved), address(old[place]), size_of(Entry))
    entry = _probe(table, key, subkey)
    if entry.key == 0:
        entry.key, entry.subkey = key, subkey
        table.count += 1
    return entry


@inlined
def record_key(m: Monitor, earlier: int, later: int) -> int:
    flags_and_pc = (1 << m.stamps.thread_shift) - 1
    return (earlier & flags_and_pc) << 32 | later & flags_and_pc


@rare
def report(m: Monitor, kind: int, earlier: int, later: int, place: int, alike: int) -> Record:
    """Null if the host has no memory."""
    entry = enter(m, m.records.table, kind, record_key(m, earlier, later))
    record = at(Record, entry.value)
    if not record:
        record = at(Record, take(m, size_of(Record)))
        if not record:
            return record
        entry.value = address(record)
        record.kind, record.earlier, record.later, record.place = kind, earlier, later, place
        if m.records.last:
            m.records.last.next = record
        else:
            m.records.first = record
        m.records.last = record
    record.count += 1
    record.alike += alike
    return record
