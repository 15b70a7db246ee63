"""Asynchronous copies and mbarriers.

From its issue until it lands, a copy races with every access that it conflicts with, its own
thread's too. Then it counts as an access that its thread has just made.
"""

from simwarp.checks.native.fences import informed
from simwarp.checks.native.marks import is_unpadded, marks_of
from simwarp.checks.native.order import gather, give, snapshot, unite
from simwarp.checks.native.races import (
    SHARED,
    cell_in,
    cell_shift,
    cell_width,
    page_for,
    replay_log,
    select,
    touch,
)
from simwarp.checks.native.state import (
    ACQUIRES,
    COMPUTED,
    IN_FLIGHT,
    KNOWN,
    LAST_WRITE,
    RELEASED_NEAR,
    RELEASES,
    SEEN_NEAR,
    STRONG,
    UNDEFINED_USE,
    UNFENCED_PROXY,
    UNPADDED,
    WRITES,
    Monitor,
    Node,
    Phases,
    Slot,
)
from simwarp.checks.native.store import lane_of, pc_of, report, stamp_of, take, tick, time_of
from simwarp.engine.async_state import (
    BULK_COPY,
    BY_EXIT,
    COPY_ISSUED,
    COPY_LANDED,
    COPY_READ,
    MBARRIER_ARRIVED,
    MBARRIER_COMPLETED,
    MBARRIER_INITIALIZED,
    MBARRIER_PASSED,
    MBARRIER_SIGNALLED,
    Asynchrony,
    Copy,
    Mbarrier,
    Piece,
)
from simwarp.engine.state import MEMORY, Instr, Region, Warp
from simwarp.native.jit import inlined, rare
from simwarp.native.primitives import address, at, clear, lowest, quotient, size_of
from simwarp.native.structs import Bytes


@rare
def _chunks(slot: Slot, region: Region, offset: int, size: int) -> int:
    shift, chunks = slot.zones[region.index].shift, 0
    number = (region.host + offset) >> shift
    while number << shift < region.host + offset + size:
        chunks |= 1 << (number & 63)
        number += 1
    return chunks


@rare
def _access(
    m: Monitor, slot: Slot, warp: Warp, region: Region, offset: int, size: int, me: int, new: int
) -> None:
    if region.space == SHARED:
        if me & WRITES:
            zone, chunks = slot.zones[region.index], _chunks(slot, region, offset, size)
            if zone.logged & chunks:
                replay_log(m)
            zone.written |= chunks
    elif (me & WRITES) | region.written == 0:
        return
    if select(m, slot, slot.warps[warp.index], region):
        touch(m, offset, size, me, new, 15)


@inlined
def _in_flight(m: Monitor, stamp: int) -> int:
    return stamp | IN_FLIGHT | m.last_time << m.time_shift


@rare
def _settle(
    m: Monitor, slot: Slot, warp: Warp, region: Region, offset: int, size: int, stamp: int
) -> None:
    """Replaces the stamps of a copy in flight."""
    if region.space != SHARED and region.written == 0:
        return
    if not select(m, slot, slot.warps[warp.index], region):
        return
    place = offset + m.skew
    end, shift = place + size, cell_shift(place, size)
    while place < end:
        page, which = page_for(m, place, shift), 4
        if page == 0:
            return
        while which:
            which -= 1
            if cell_in(page, place)[which] == _in_flight(m, stamp):
                cell_in(page, place)[which] = stamp
        place += cell_width(page)


@inlined
def _fenced_since(m: Monitor, slot: Slot, thread: int, write: int) -> bool:
    number = (thread & ((1 << m.time_shift) - 1)) >> m.thread_shift
    state = slot.warps[quotient(number, m.worker.launch.warp_size)]
    fence = state.proxy_fences[lane_of(m, thread)]
    return (fence >> m.block_shift == write >> m.block_shift) & (
        time_of(m, fence) > time_of(m, write)
    )


@rare
def _check_proxy(m: Monitor, slot: Slot, piece: Piece, stamp: int) -> None:
    """A bulk copy sees ordinary writes to shared memory only after a proxy fence."""
    place = piece.source_offset + m.skew
    end = place + piece.read
    while place < end and m.worker.status == 0:
        page = page_for(m, place, cell_shift(place, piece.read))
        if page == 0:
            return
        write = cell_in(page, place)[LAST_WRITE]
        ours = write >> m.block_shift == stamp >> m.block_shift
        if ours and not (
            m.worker.launch.code[pc_of(m, write)].kind != MEMORY
            or _fenced_since(m, slot, write, write) | _fenced_since(m, slot, stamp, write)
        ):
            report(m, UNFENCED_PROXY, write, stamp, piece.source.start + place - m.skew, 0)
        place += cell_width(page)


@rare
def _copy_marks(m: Monitor, slot: Slot, piece: Piece, stamp: int, reduces: int) -> None:
    target, offset = piece.destination, piece.destination_offset
    to, source = marks_of(m, slot, target), marks_of(m, slot, piece.source) if piece.read else 0
    if to:
        clear(to + offset, piece.size)
    byte = 0
    while source and byte < piece.read:
        place = piece.source_offset + byte
        bits = at(Bytes, source)[place]
        if bits and to and reduces == 0:
            at(Bytes, to)[offset + byte] = bits
            if target.space == SHARED:
                slot.zones[target.index].undefined |= _chunks(slot, target, offset + byte, 1)
        elif bits and (reduces or is_unpadded(piece.source, source, place)):
            origin = stamp | (COMPUTED if reduces else UNPADDED)
            report(m, UNDEFINED_USE, origin, stamp, piece.source.start + place, target.index)
            return
        byte += 1


@rare
def _copy_event(m: Monitor, slot: Slot, copy: Copy, lanes: int, event: int, cause: int) -> None:
    warp, number = copy.warp, 0
    while number < copy.count:
        piece = copy.pieces[number]
        number += 1
        if lanes >> piece.lane & 1 == 0:
            continue
        read = stamp_of(m, slot, slot.warps[warp.index], copy.pc, piece.lane)
        write = read | (WRITES | STRONG if copy.reduction else WRITES)
        source, start = piece.source, piece.source_offset
        target, offset = piece.destination, piece.destination_offset
        zone = slot.zones[target.index]
        if event == COPY_ISSUED:
            if piece.read:
                _access(m, slot, warp, source, start, piece.read, read, _in_flight(m, read))
                if (copy.kind == BULK_COPY) & (source.space == SHARED):
                    _check_proxy(m, slot, piece, read)
            _access(m, slot, warp, target, offset, piece.size, write, _in_flight(m, write))
            _copy_marks(m, slot, piece, read, copy.reduction)
            zone.copies += 1
            continue
        # Shared memory is gone with its block, so there a copy that nobody waits for never ends.
        awaited = cause != BY_EXIT or address(copy.mbarrier) != 0
        if piece.read and (awaited or source.space != SHARED):
            _settle(m, slot, warp, source, start, piece.read, read)
        if event == COPY_LANDED and (awaited or target.space != SHARED):
            _settle(m, slot, warp, target, offset, piece.size, write)
            zone.copies -= 1


@rare
def _mbarrier_event(
    m: Monitor, slot: Slot, warp: Warp, instr: Instr, lanes: int, event: int, mbarrier: Mbarrier
) -> None:
    if mbarrier.checker == 0:
        mbarrier.checker = take(m, size_of(Phases))
        if mbarrier.checker == 0:
            return
    phases, state = at(Phases, mbarrier.checker), slot.warps[warp.index]
    if event == MBARRIER_COMPLETED:
        phases.completed = phases.current
        return
    region, offset, fact = mbarrier.region, mbarrier.offset, m.facts[instr.pc]
    stamp = stamp_of(m, slot, state, instr.pc, lowest(lanes))
    if event == MBARRIER_INITIALIZED:
        phases.current = phases.completed = at(Node, 0)
        clear(marks_of(m, slot, region) + offset, 8)
        _access(m, slot, warp, region, offset, 8, stamp | WRITES, stamp | WRITES)
    elif event != MBARRIER_SIGNALLED:
        _access(m, slot, warp, region, offset, 8, stamp | STRONG, stamp | STRONG)
    if (event == MBARRIER_SIGNALLED) | (event == MBARRIER_ARRIVED):
        if event == MBARRIER_SIGNALLED or fact & RELEASES:
            tick(m, slot)
            released = snapshot(m, slot, state, lanes)
        else:
            released = gather(m, slot, state, RELEASED_NEAR, lanes)
        phases.current = at(Node, unite(m, slot, address(phases.current), released))
    elif event == MBARRIER_PASSED:
        which = KNOWN if fact & ACQUIRES else SEEN_NEAR
        give(m, slot, state, which, informed(m, warp, lanes), address(phases.completed))


@rare
def asynchronous_event(
    m: Monitor, slot: Slot, warp: Warp, instr: Instr, lanes: int, event: int
) -> None:
    details = at(Asynchrony, warp.block.routine_state)
    m.warp, m.instr, m.lanes = warp, instr, lanes
    if (event == COPY_ISSUED) | (event == COPY_READ) | (event == COPY_LANDED):
        _copy_event(m, slot, details.copy, lanes, event, details.cause)
    elif MBARRIER_INITIALIZED <= event <= MBARRIER_PASSED:
        releaser = details.copy.warp if event == MBARRIER_SIGNALLED else warp
        _mbarrier_event(m, slot, releaser, instr, lanes, event, details.mbarrier)
