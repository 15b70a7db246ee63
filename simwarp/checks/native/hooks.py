"""The checker's entry points."""

from simwarp.checks.native.marks import clear_marks, marked_lanes, marks_of, mask_marks
from simwarp.checks.native.races import SHARED, replay_log, restores, select, touch
from simwarp.checks.native.state import (
    ACQUIRES,
    ASYNCHRONOUS_EVENT,
    CLEARS_BITS,
    COHERENT,
    FENCE,
    FLAG_BITS,
    FORGET_REGISTERS,
    LOAD_MARKS,
    NARROW,
    PAGE_BITS,
    PROXY,
    RELEASES,
    ROOTS,
    SETS_BITS,
    SOURCE_SHIFT,
    STEP,
    STORE_MARKS,
    STRONG,
    SYNCHRONISE,
    UPDATES,
    VOLATILE,
    WRITES,
    Entry,
    Gate,
    LoggedRead,
    Monitor,
    Node,
    Slot,
    WarpState,
    Zone,
)
from simwarp.checks.native.store import lazy, slot_of, stamp_of, take
from simwarp.checks.native.syncs import meet, note_latecomers, open_barrier, reach_barrier
from simwarp.checks.native.vectors import HALF, chunks_of, copy_offsets, fill
from simwarp.engine.async_state import COPY_ISSUED
from simwarp.engine.state import (
    BARRIER_OPENED,
    BARRIER_REACHED,
    BARRIERS,
    BLOCK_ENDED,
    BLOCK_STARTED,
    EXITED,
    FENCED,
    LANES_MET,
    MAX_LANES,
    WATCHER_STOP,
    Block,
    Instr,
    Region,
    Warp,
    Watcher,
    Worker,
)
from simwarp.ir.addresses import Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import (
    address,
    at,
    call,
    clear,
    copy,
    least,
    lowest,
    shift_right,
    size_of,
)
from simwarp.native.structs import Int64s

_GLOBAL, _LOCAL = int(Space.GLOBAL), int(Space.LOCAL)
_LONGEST_LOG = 8192


@rare
def _begin(m: Monitor, worker: Worker, bit: int) -> None:
    launch = worker.launch
    m.worker, m.bit, m.facts, m.thread_shift = worker, bit, m.plan.facts, m.plan.thread_shift
    m.pc_mask = (1 << m.thread_shift - FLAG_BITS) - 1
    m.last_time = (1 << m.block_shift - m.time_shift) - 1
    m.thread_mask = (-1 << m.thread_shift) & ~(m.last_time << m.time_shift)
    m.warp_mask = m.thread_mask & ~(launch.warp_size - 1 << m.thread_shift)
    m.slots = at(Int64s, take(m, 8 * least(launch.blocks, launch.residency)))


@rare
def _new_slot(m: Monitor) -> int:
    launch = m.worker.launch
    local = launch.warp_size * launch.local_bytes
    zones = size_of(Slot) + launch.warps * size_of(WarpState)
    pages = zones + launch.regions.count * size_of(Zone)
    marks = pages + 8 * (launch.shared_bytes >> PAGE_BITS) + 8
    memory = take(m, marks + launch.shared_bytes + launch.warps * local)
    if memory == 0:
        return 0
    slot, index = at(Slot, memory), 0
    slot.warps, slot.zones = at(WarpState, memory + size_of(Slot)), at(Zone, memory + zones)
    slot.pages, slot.marks = at(Int64s, memory + pages), memory + marks
    while index < launch.warps:
        slot.warps[index].local_marks = slot.marks + launch.shared_bytes + index * local
        index += 1
    return memory


@inlined
def _undefine_locals(m: Monitor, slot: Slot, first: int, size: int, bits: int) -> None:
    launch, thread = m.worker.launch, 0
    while thread < launch.threads:
        fill(slot.warps.local_marks + thread * launch.local_bytes + first, size, bits)
        thread += 1


@rare
def _start_block(m: Monitor, slot: Slot, block: Block) -> None:
    launch, index = m.worker.launch, 0
    slot.identity = block.number + 1 << m.block_shift
    if block.number + 1 >> 63 - m.block_shift:
        m.exhausted, m.worker.status = 1, WATCHER_STOP
    while index < launch.warps:
        state = slot.warps[index]
        state.identity = slot.identity | index * launch.warp_size << m.thread_shift
        state.synced, state.missing, state.floor = 0, 0, at(Node, 0)
        if slot.linked:
            clear(address(state.roots), 8 * ROOTS * MAX_LANES)
        if state.undefined_rows:
            call(lazy(m, FORGET_REGISTERS), m, state)
        index += 1
    index = 0
    while index < launch.regions.count:
        region = at(Region, launch.regions.named[index])
        zone = slot.zones[region.index]
        index += 1
        if region.space == SHARED:
            zone.shift, zone.undefined, zone.written, zone.logged, zone.copies = 5, -1, 0, 0, 0
            while region.size >> zone.shift > 62:
                zone.shift += 1
        elif region.space == _LOCAL and region.start != m.plan.stack:
            _undefine_locals(m, slot, region.host, region.size, 0xFF)
    fill(slot.marks, launch.shared_bytes, 0xFF)
    if m.plan.has_arrivals:
        clear(address(slot.gates), BARRIERS * size_of(Gate))
    if slot.table.count:
        clear(address(slot.table.entries), slot.table.capacity * size_of(Entry))
        slot.table.count = 0
    if slot.escaped:
        slot.first_chunk, slot.first_free = slot.chunk, slot.free
    slot.chunk, slot.free = slot.first_chunk, slot.first_free
    slot.now = slot.synced = slot.linked = slot.stale = slot.escaped = 0
    slot.last_barrier = slot.last_exit = slot.fresh_exits = 0
    m.search_roots[0] = -1


@inlined
def _note_exit(m: Monitor, slot: Slot, state: WarpState, pc: int, lanes: int) -> None:
    first = stamp_of(m, slot, state, pc, 0)
    slot.last_exit, slot.fresh_exits = first | lowest(lanes) << m.thread_shift, 1
    while lanes:
        state.exits[lowest(lanes)] = first | lowest(lanes) << m.thread_shift
        lanes &= lanes - 1


@jitted
def on_event(watcher: Watcher, warp: Warp, instr: Instr, lanes: int, event: int) -> None:
    m = at(Monitor, watcher.state)
    if not m.worker:
        _begin(m, warp.worker, watcher.bit)
    if not m.slots:
        return
    if event == BLOCK_STARTED and not slot_of(m, warp):
        m.slots[warp.block.slot] = _new_slot(m)
    slot = slot_of(m, warp)
    if not slot:
        return
    if event == LANES_MET:
        meet(m, slot, warp, instr, lanes)
    elif event == BARRIER_REACHED:
        reach_barrier(m, slot, warp, instr, lanes)
    elif event == BARRIER_OPENED:
        open_barrier(m, slot, warp.block)
    elif event == EXITED:
        _note_exit(m, slot, slot.warps[warp.index], instr.pc, lanes)
    elif event == FENCED and m.facts[instr.pc] & (ACQUIRES | RELEASES | PROXY):
        call(lazy(m, FENCE), m, slot, warp, instr, lanes)
    elif event == BLOCK_STARTED:
        _start_block(m, slot, warp.block)
    elif event == BLOCK_ENDED:
        if address(m.log_owner) == address(slot):
            m.log_count = 0
    elif event >= COPY_ISSUED:
        call(lazy(m, ASYNCHRONOUS_EVENT), m, slot, warp, instr, lanes, event)


@rare
def _make_room_in_log(m: Monitor, slot: Slot) -> bool:
    if address(m.log_owner) != address(slot) or m.log_count == _LONGEST_LOG:
        replay_log(m)
        m.log_owner = slot
    if m.log_count == m.log_capacity:
        capacity = 4 * m.log_capacity or 8
        memory = take(m, capacity * size_of(LoggedRead))
        if memory == 0:
            return False
        copy(memory, address(m.log), m.log_count * size_of(LoggedRead))
        m.log, m.log_capacity = at(LoggedRead, memory), capacity
    return True


@rare
def _check_lanes(m: Monitor, slot: Slot, warp: Warp, instr: Instr, lanes: int) -> None:
    state, fact, region = slot.warps[warp.index], m.facts[instr.pc], m.worker.region
    if not select(m, slot, state, region):
        return
    m.warp, m.instr, m.lanes = warp, instr, lanes
    first = stamp_of(m, slot, state, instr.pc, 0) | fact & (WRITES | STRONG)
    if fact & NARROW and region.space != SHARED:
        first &= ~STRONG
    if fact & WRITES and lanes & state.missing:
        note_latecomers(m, slot, state, instr.pc, lanes)
    left = lanes
    while left:
        lane = lowest(left)
        left &= left - 1
        stamp = first | lane << m.thread_shift
        if fact >> SOURCE_SHIFT and restores(m, lane, stamp):
            continue
        touch(m, m.worker.offsets[lane], instr.size, stamp, stamp, 15)
        if fact & WRITES:
            state.last_writes[lane] = stamp
    if fact & COHERENT and m.plan.synchronises and fact & (STRONG | VOLATILE):
        call(lazy(m, SYNCHRONISE), m, slot, warp, instr, lanes)


@rare
def _follow_marks(m: Monitor, warp: Warp, instr: Instr, lanes: int, marks: int) -> bool:
    """Whether it stores undefined bits."""
    updates = m.facts[instr.pc] & UPDATES
    if marks and (updates or instr.writes == 0):
        marked = marked_lanes(m, instr, lanes, marks)
        if marked:
            call(lazy(m, LOAD_MARKS), m, warp, instr, marked, marks)
    if marks and m.facts[instr.pc] & (CLEARS_BITS | SETS_BITS):
        mask_marks(m, warp, instr, lanes, marks)
    elif marks and instr.writes:
        clear_marks(m, instr, lanes, marks)
    if instr.writes and warp.stepped & m.bit and updates == 0:
        return call(lazy(m, STORE_MARKS), m, warp, instr, lanes, marks) != 0
    return False


@jitted
def on_access(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    m = at(Monitor, watcher.state)
    slot, region = slot_of(m, warp), m.worker.region
    if region.space == SHARED:
        zone, offsets = slot.zones[region.index], address(m.worker.offsets)
        chunks, upper = chunks_of(offsets, lanes, region.host, zone.shift), shift_right(lanes, HALF)
        if upper:
            chunks |= chunks_of(offsets + 8 * HALF, upper, region.host, zone.shift)
        if m.facts[instr.pc] & (WRITES | COHERENT | STRONG) | chunks & zone.written:
            if instr.writes:
                if chunks & zone.logged:
                    replay_log(m)
                zone.written |= chunks
            _check_lanes(m, slot, warp, instr, lanes)
        else:
            # Most reads meet no write before the next barrier, so they are only noted for now.
            elsewhere = (address(m.log_owner) != address(slot)) | (m.log_count == m.log_capacity)
            if elsewhere and not _make_room_in_log(m, slot):
                return
            read = m.log[m.log_count]
            m.log_count += 1
            read.stamp = stamp_of(m, slot, slot.warps[warp.index], instr.pc, 0)
            read.lanes, read.region = lanes, region
            copy_offsets(address(read.offsets), offsets)
            if upper:
                copy_offsets(address(read.offsets) + 4 * HALF, offsets + 8 * HALF)
            zone.logged |= chunks
        doubtful = chunks & zone.undefined | instr.writes * warp.stepped
        if doubtful and _follow_marks(m, warp, instr, lanes, slot.marks + region.host):
            zone.undefined |= chunks
    elif region.space == _LOCAL:
        _follow_marks(m, warp, instr, lanes, slot.warps[warp.index].local_marks + region.host)
    else:
        if instr.writes | region.written:
            _check_lanes(m, slot, warp, instr, lanes)
        if region.undefined | warp.stepped:
            _follow_marks(m, warp, instr, lanes, marks_of(m, slot, region))


@jitted
def on_step(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    m = at(Monitor, watcher.state)
    call(lazy(m, STEP), m, warp, instr, lanes)


@jitted
def ignore() -> int:
    return 0
