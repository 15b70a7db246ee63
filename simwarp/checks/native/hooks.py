"""The checker's entry points."""

from simwarp.checks.native.block_state import (
    IN_BLOCK,
    IN_CLUSTER,
    IN_DEVICE,
    ROOTS,
    BarrierState,
    BlockSlot,
    Node,
    ProxyFence,
    SharedVariable,
    WarpState,
)
from simwarp.checks.native.flags import (
    ACQUIRES,
    COHERENT,
    FLAG_BITS,
    OBSERVES,
    PROXY_GLOBAL,
    PROXY_SHARED,
    RELEASES,
    STRONG,
    UNSETS,
    WRITES,
)
from simwarp.checks.native.lazy_units import (
    ACCESS_GAPS,
    ASYNCHRONOUS_EVENT,
    CLUSTER_EVENT,
    FENCE,
    FORGET_REGISTERS,
    STEP,
    SYNCHRONISE,
    UNSET,
    VISIT,
    WATCH_FOR_VISITS,
)
from simwarp.checks.native.marks import follow_marks, marks_of
from simwarp.checks.native.races import replay_log, restores, touch
from simwarp.checks.native.records import Entry
from simwarp.checks.native.rules import (
    can_be_flag,
    copies_within_array,
    needs_a_closer_look,
    stamp_flags,
)
from simwarp.checks.native.shadow import select
from simwarp.checks.native.stamps import stamp_lanes, stamp_of
from simwarp.checks.native.state import PAGE_BITS, SHARED, LoggedRead, Monitor
from simwarp.checks.native.store import lazy, slot_of, take
from simwarp.checks.native.syncs import meet, note_latecomers, open_barrier, reach_barrier
from simwarp.checks.native.vectors import HALF, chunks_of, copy_offsets, fill
from simwarp.engine.async_state import COPY_ISSUED
from simwarp.engine.core.local_memory import allocate_with_locals
from simwarp.engine.core.regions import is_a_peers
from simwarp.engine.state import (
    BARRIER_OPENED,
    BARRIER_REACHED,
    BARRIERS,
    BLOCK_ENDED,
    BLOCK_STARTED,
    CLUSTER_ARRIVED,
    CLUSTER_PASSED,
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
from simwarp.native.loops import each_lane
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
_ORDERING = ACQUIRES | RELEASES | PROXY_SHARED | PROXY_GLOBAL
_MORE_THAN_A_READ = WRITES | COHERENT | STRONG


@rare
def _begin(m: Monitor, worker: Worker, bit: int) -> None:
    launch, stamps = worker.launch, m.stamps
    m.worker, m.bit, m.facts = worker, bit, m.plan.facts
    stamps.thread_shift = m.plan.thread_shift
    stamps.pc_mask = (1 << stamps.thread_shift - FLAG_BITS) - 1
    stamps.last_time = (1 << stamps.block_shift - stamps.time_shift) - 1
    stamps.thread_mask = (-1 << stamps.thread_shift) & ~(stamps.last_time << stamps.time_shift)
    stamps.warp_mask = stamps.thread_mask & ~(launch.warp_size - 1 << stamps.thread_shift)
    m.slots = at(Int64s, take(m, 8 * least(launch.blocks, launch.residency * launch.cluster_size)))
    m.reaches, m.roots = 1 << IN_BLOCK | 1 << IN_DEVICE, ROOTS - 2
    if launch.cluster_size > 1:
        m.reaches, m.roots = m.reaches | 1 << IN_CLUSTER, ROOTS


@rare
def _new_slot(m: Monitor, block: Block) -> int:
    launch = m.worker.launch
    local = launch.warp_size * launch.local_bytes
    shared_bytes = 0 if block.rank else launch.cluster_shared_bytes
    variables = size_of(BlockSlot) + launch.warps * size_of(WarpState)
    pages = variables + launch.regions.count * size_of(SharedVariable)
    marks = pages + 8 * (shared_bytes >> PAGE_BITS) + 8
    is_lazy = bool(block.warps.backed)
    memory = take(m, marks + shared_bytes + (0 if is_lazy else launch.warps * local))
    local_marks = memory + marks + shared_bytes
    if is_lazy:
        local_marks = allocate_with_locals(m.worker, launch.warps * local)
    if memory == 0 or m.worker.status:
        return 0
    slot = at(BlockSlot, memory)
    slot.warps = at(WarpState, memory + size_of(BlockSlot))
    slot.variables = at(SharedVariable, memory + variables)
    slot.pages, slot.marks = at(Int64s, memory + pages), memory + marks
    for index in range(launch.warps):
        slot.warps[index].local_marks = block.warps[index].local_marks = local_marks + index * local
    if block.rank:
        first = at(BlockSlot, m.slots[block.slot - block.rank])
        slot.variables, slot.pages, slot.marks = first.variables, first.pages, first.marks
    return memory


@inlined
def _undefine_locals(m: Monitor, slot: BlockSlot, first: int, size: int, bits: int) -> None:
    launch = m.worker.launch
    for thread in range(launch.threads):
        fill(slot.warps.local_marks + thread * launch.local_bytes + first, size, bits)


@rare
def _start_block(m: Monitor, slot: BlockSlot, block: Block) -> None:
    launch = m.worker.launch
    slot.identity = block.number + 1 << m.stamps.block_shift
    if block.number + 1 >> 63 - m.stamps.block_shift:
        m.stamps.exhausted, m.worker.status = 1, WATCHER_STOP
    for index in range(launch.warps):
        state = slot.warps[index]
        state.identity = slot.identity | index * launch.warp_size << m.stamps.thread_shift
        state.synced, state.missing, state.floor = 0, 0, at(Node, 0)
        if slot.linked:
            clear(address(state.roots), 8 * m.roots * MAX_LANES)
        if state.undefined_classes:
            call(lazy(m, FORGET_REGISTERS), m, state)
    for index in range(launch.regions.count):
        region = at(Region, launch.regions.named[index])
        variable = slot.variables[region.index]
        if region.space == SHARED:
            variable.shift, variable.undefined = 5, -1
            variable.written = variable.logged = variable.copies = 0
            while region.size >> variable.shift > 62:
                variable.shift += 1
        elif region.space == _LOCAL and not region.back:
            _undefine_locals(m, slot, region.host, region.size, 0xFF)
    fill(slot.marks + block.shared_offset, launch.shared_bytes, 0xFF)
    if m.plan.has_arrivals:
        clear(address(slot.barriers), BARRIERS * size_of(BarrierState))
    if slot.table.count:
        clear(address(slot.table.entries), slot.table.capacity * size_of(Entry))
        slot.table.count = 0
    if slot.escaped:
        slot.first_chunk, slot.first_free = slot.chunk, slot.free
    slot.chunk, slot.free = slot.first_chunk, slot.first_free
    slot.now = slot.synced = slot.linked = slot.stale = slot.escaped = 0
    slot.last_barrier = slot.last_exit = slot.fresh_exits = 0
    slot.proxy_fences = slot.useful_fence = at(ProxyFence, 0)
    m.search.roots[0] = -1


@inlined
def _note_exit(m: Monitor, slot: BlockSlot, state: WarpState, pc: int, lanes: int) -> None:
    first = stamp_of(m, slot, state, pc, 0)
    slot.last_exit, slot.fresh_exits = first | lowest(lanes) << m.stamps.thread_shift, 1
    stamp_lanes(m, state.exits, lanes, first)


@inlined
def _concerns_cluster(m: Monitor, event: int) -> bool:
    if event <= BLOCK_ENDED:
        return m.worker.launch.cluster_size + m.plan.has_cluster_barrier > 1
    return CLUSTER_ARRIVED <= event <= CLUSTER_PASSED


@jitted
def on_event(watcher: Watcher, warp: Warp, instr: Instr, lanes: int, event: int) -> None:
    m = at(Monitor, watcher.state)
    if not m.worker:
        _begin(m, warp.worker, watcher.bit)
    if not m.slots:
        return
    if event == BLOCK_STARTED and not slot_of(m, warp):
        m.slots[warp.block.slot] = _new_slot(m, warp.block)
    slot = slot_of(m, warp)
    if not slot:
        return
    if _concerns_cluster(m, event):
        call(lazy(m, CLUSTER_EVENT), m, slot, warp, instr, lanes, event)
    if event == LANES_MET:
        meet(m, slot, warp, instr, lanes)
    elif event == BARRIER_REACHED:
        reach_barrier(m, slot, warp, instr, lanes)
    elif event == BARRIER_OPENED:
        open_barrier(m, slot, warp.block)
    elif event == EXITED:
        _note_exit(m, slot, slot.warps[warp.index], instr.pc, lanes)
    elif event == FENCED and m.facts[instr.pc] & _ORDERING:
        call(lazy(m, FENCE), m, slot, warp, instr, lanes)
    elif event == FENCED and m.facts[instr.pc] & UNSETS:
        call(lazy(m, UNSET), m, warp, instr, lanes)
    elif event == BLOCK_STARTED:
        _start_block(m, slot, warp.block)
    elif event == BLOCK_ENDED:
        if address(m.log.owner) == address(slot):
            m.log.count = 0
    elif event >= COPY_ISSUED:
        call(lazy(m, ASYNCHRONOUS_EVENT), m, slot, warp, instr, lanes, event)


@rare
def _make_room_in_log(m: Monitor, slot: BlockSlot) -> bool:
    if address(m.log.owner) != address(slot) or m.log.count == _LONGEST_LOG:
        replay_log(m)
        m.log.owner = slot
    if m.log.count == m.log.capacity:
        capacity = 4 * m.log.capacity or 8
        memory = take(m, capacity * size_of(LoggedRead))
        if memory == 0:
            return False
        copy(memory, address(m.log.reads), m.log.count * size_of(LoggedRead))
        m.log.reads, m.log.capacity = at(LoggedRead, memory), capacity
    return True


@rare
def _check_lanes(m: Monitor, slot: BlockSlot, warp: Warp, instr: Instr, lanes: int) -> None:
    state, fact, region = slot.warps[warp.index], m.facts[instr.pc], m.worker.region
    if not select(m, slot, state, region):
        return
    m.access.warp, m.access.instr, m.access.lanes = warp, instr, lanes
    first = stamp_of(m, slot, state, instr.pc, 0) | stamp_flags(m, fact, region)
    if fact & WRITES and lanes & state.missing:
        note_latecomers(m, slot, state, instr.pc, lanes)
    may_restore = copies_within_array(m, fact)
    doubted = STRONG if fact & STRONG and needs_a_closer_look(m, fact) else 0
    for lane in each_lane(lanes):
        stamp = first | lane << m.stamps.thread_shift
        if may_restore and restores(m, lane, stamp):
            continue
        touch(m, m.worker.offsets[lane], instr.size, stamp & ~doubted, stamp, 15)
        if fact & WRITES:
            state.last_writes[lane] = stamp
    if can_be_flag(fact) and m.plan.synchronises:
        call(lazy(m, SYNCHRONISE), m, slot, warp, instr, lanes)


@rare
def _note_visits(m: Monitor, slot: BlockSlot, warp: Warp, instr: Instr, lanes: int) -> None:
    for lane in each_lane(lanes):
        stamp = stamp_of(m, slot, slot.warps[warp.index], instr.pc, lane) | instr.writes
        call(lazy(m, VISIT), m, warp, stamp, m.worker.region, m.worker.offsets[lane], 0)


@jitted
def on_access(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    m = at(Monitor, watcher.state)
    slot, region, racing = slot_of(m, warp), m.worker.region, lanes
    if m.spare_lanes:
        racing &= ~m.spare_lanes[instr.pc * m.worker.launch.warps + warp.index]
    if region.space == SHARED:
        variable, offsets = slot.variables[region.index], address(m.worker.offsets)
        chunks = chunks_of(offsets, lanes, region.host, variable.shift)
        upper = shift_right(lanes, HALF)
        if upper:
            chunks |= chunks_of(offsets + 8 * HALF, upper, region.host, variable.shift)
        if slot.cluster:  # no barrier of one block ends what its reads may race with
            if is_a_peers(warp, region):
                _note_visits(m, slot, warp, instr, lanes)
            elif m.facts[instr.pc] & OBSERVES:
                call(lazy(m, WATCH_FOR_VISITS), m, slot, lanes)
            variable.written |= chunks
            _check_lanes(m, slot, warp, instr, racing)
        elif m.facts[instr.pc] & _MORE_THAN_A_READ | chunks & variable.written:
            if instr.writes:
                if chunks & variable.logged:
                    replay_log(m)
                variable.written |= chunks
            _check_lanes(m, slot, warp, instr, racing)
        else:
            # Most reads meet no write before the next barrier, so they are only noted for now.
            elsewhere = (address(m.log.owner) != address(slot)) | (m.log.count == m.log.capacity)
            if elsewhere and not _make_room_in_log(m, slot):
                return
            read = m.log.reads[m.log.count]
            m.log.count += 1
            read.stamp = stamp_of(m, slot, slot.warps[warp.index], instr.pc, 0)
            read.lanes, read.region = racing, region
            copy_offsets(address(read.offsets), offsets)
            if upper:
                copy_offsets(address(read.offsets) + 4 * HALF, offsets + 8 * HALF)
            variable.logged |= chunks
        doubtful = chunks & variable.undefined | instr.writes * warp.stepped
        if doubtful and follow_marks(m, warp, instr, lanes, slot.marks + region.host):
            variable.undefined |= chunks
    elif region.space == _LOCAL:
        follow_marks(m, warp, instr, lanes, slot.warps[warp.index].local_marks + region.host)
    else:
        if instr.writes | region.written:
            _check_lanes(m, slot, warp, instr, racing)
        if region.undefined | warp.stepped:
            follow_marks(m, warp, instr, lanes, marks_of(m, slot, region))
        if region.index < m.view_count and m.views[region.index]:
            call(lazy(m, ACCESS_GAPS), m, warp, instr, lanes)


@jitted
def on_step(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    m = at(Monitor, watcher.state)
    if slot_of(m, warp).warps[warp.index].undefined_classes & m.plan.row_classes[instr.pc]:
        call(lazy(m, STEP), m, warp, instr, lanes)


@jitted
def ignore() -> int:
    return 0
