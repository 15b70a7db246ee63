"""The watcher that logs steps.

Inputs are copied before an instruction runs. A lane's outputs are copied when that lane next
moves, since it may wait at a collective or a barrier while other lanes go on.
"""

from simwarp.engine.async_state import COPY_ISSUED, Asynchrony
from simwarp.engine.core.basics import allocate, lane_value, row, store_lane
from simwarp.engine.core.paths import running_path
from simwarp.engine.state import (
    BLOCK_ENDED,
    BLOCK_STARTED,
    ROUTINE,
    Block,
    Instr,
    Warp,
    Watcher,
    Worker,
)
from simwarp.ir.addresses import Space
from simwarp.native.jit import inlined, jitted
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, copy, greatest, size_of
from simwarp.native.structs import Int64s, UInt32s
from simwarp.tracing.recorder.state import BUCKETS, Change, Log, Record, Recorder, Slot, Transfer

_SHARED = int(Space.SHARED)


@jitted
def _append(worker: Worker, log: Log, size: int) -> int:
    """Where `size` more bytes go, or 0 if the host has no memory."""
    if log.used + size >= log.room:
        room = greatest(4 * (log.used + size), 1 << 16)
        start = allocate(worker, room)
        if start == 0:
            return 0
        copy(start, log.start, log.used)
        log.start = start
        log.room = room
    log.used += size
    return log.start + log.used - size


@inlined
def _row_bytes(warp: Warp, instr: Instr, place: int) -> int:
    width = instr.widths[place]
    return 8 if width == 1 else (width >> 3) * warp.worker.launch.warp_size


@jitted
def _slot_of(recorder: Recorder, block: Block) -> Slot:
    slot = at(Slot, recorder.slots[block.slot & (BUCKETS - 1)])
    while slot and slot.number != block.slot:
        slot = slot.next
    return slot


@jitted
def _finish_lanes(recorder: Recorder, slot: Slot, warp: Warp, lanes: int) -> None:
    launch = warp.worker.launch
    for lane in each_lane(lanes):
        thread = warp.index * launch.warp_size + lane
        if slot.unfinished[thread]:
            record = at(Record, recorder.records.start)[slot.unfinished[thread] - 1]
            slot.unfinished[thread] = 0
            record.finished |= 1 << lane
            instr, start = launch.code[record.pc], recorder.rows.start + record.rows
            for place in range(instr.outputs):
                store_lane(start, instr.widths[place], lane, lane_value(warp, instr, place, lane))
                start += _row_bytes(warp, instr, place)


@jitted
def _log_changes(recorder: Recorder, slot: Slot, block: Block) -> None:
    """Comparing also sees atomics, asynchronous copies and warps that are not traced."""
    worker = block.warps.worker
    slot.epoch = worker.epoch
    now = at(UInt32s, block.warps.bases[_SHARED] + block.shared_offset)
    for word in range((worker.launch.shared_bytes + 3) >> 2):
        if now[word] != slot.shared[word]:
            slot.shared[word] = now[word]
            change = at(Change, _append(worker, recorder.changes, size_of(Change)))
            if not change:
                return
            change.step = slot.last_step
            change.block = block.number
            change.word = word
            change.value = now[word]


@jitted
def _log_step(recorder: Recorder, slot: Slot, warp: Warp, instr: Instr, lanes: int) -> None:
    worker, size = warp.worker, 0
    for place in range(instr.outputs + instr.inputs):
        size += _row_bytes(warp, instr, place)
    start = _append(worker, recorder.rows, size)
    record = at(Record, _append(worker, recorder.records, size_of(Record)))
    if start == 0 or not record:
        return
    record.pc = instr.pc
    record.block = warp.block.number
    record.warp = warp.index
    record.enabled = lanes
    record.path = running_path(warp).mask
    record.live = warp.live
    record.rows = start - recorder.rows.start
    for place in range(instr.outputs + instr.inputs):
        if place >= instr.outputs:
            copy(start, row(warp, instr, place), _row_bytes(warp, instr, place))
        start += _row_bytes(warp, instr, place)
    slot.last_step = recorder.steps
    recorder.steps += 1
    for lane in each_lane(lanes if instr.outputs else 0):
        slot.unfinished[warp.index * worker.launch.warp_size + lane] = recorder.steps


@jitted
def on_step(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    recorder = at(Recorder, watcher.state)
    slot = _slot_of(recorder, warp.block)
    _finish_lanes(recorder, slot, warp, running_path(warp).mask)
    if recorder.cut:
        warp.stepped &= ~watcher.bit
    elif recorder.recorded[instr.pc]:
        if slot.epoch != warp.worker.epoch:
            _log_changes(recorder, slot, warp.block)
        used = recorder.rows.used + recorder.changes.used + recorder.transfers.used
        if used >= recorder.most_bytes or recorder.steps == recorder.cap:
            recorder.cut = 1
            return
        _log_step(recorder, slot, warp, instr, lanes)
        if instr.kind == ROUTINE:
            slot.epoch = -1


@jitted
def _log_transfer(
    recorder: Recorder, warp: Warp, lane: int, start: int, size: int, writes: int
) -> None:
    transfer = at(Transfer, _append(warp.worker, recorder.transfers, size_of(Transfer)))
    if transfer:
        transfer.step = recorder.steps - 1
        transfer.lane = lane
        transfer.address = start
        transfer.size = size
        transfer.writes = writes


@jitted
def _log_copy(recorder: Recorder, warp: Warp) -> None:
    issued = at(Asynchrony, warp.block.routine_state).copy
    for number in range(issued.count):
        piece = issued.pieces[number]
        if piece.source and piece.read:
            start = piece.source.start + piece.source_offset
            _log_transfer(recorder, warp, piece.lane, start, piece.read, 0)
        start = piece.destination.start + piece.destination_offset
        _log_transfer(recorder, warp, piece.lane, start, piece.size, 1)


@jitted
def _is_chosen(recorder: Recorder, number: int) -> bool:
    if not recorder.blocks:
        return True
    low, high = 0, recorder.block_count
    while high - low > 1:
        middle = (low + high) >> 1
        if number < recorder.blocks[middle]:
            high = middle
        else:
            low = middle
    return recorder.blocks[low] == number


@jitted
def _start(watcher: Watcher, block: Block) -> None:
    recorder, worker = at(Recorder, watcher.state), block.warps.worker
    launch = worker.launch
    slot, shared_bytes = _slot_of(recorder, block), (launch.shared_bytes + 7) & -8
    if not slot:
        threads = launch.warps * launch.warp_size
        slot = at(Slot, allocate(worker, size_of(Slot) + shared_bytes + 8 * threads))
        if not slot:
            return
        slot.number = block.slot
        slot.shared = at(UInt32s, address(slot) + size_of(Slot))
        slot.unfinished = at(Int64s, address(slot.shared) + shared_bytes)
        slot.next = at(Slot, recorder.slots[block.slot & (BUCKETS - 1)])
        recorder.slots[block.slot & (BUCKETS - 1)] = address(slot)
    copy(address(slot.shared), block.warps.bases[_SHARED] + block.shared_offset, shared_bytes)
    slot.chosen = 1
    slot.last_step = -1
    for index in range(launch.warps):
        if (recorder.warps >> index) & 1:
            block.warps[index].stepped |= watcher.bit


@jitted
def leave_block(watcher: Watcher, block: Block) -> None:
    """When a block ends, or the launch stops while it is resident."""
    recorder = at(Recorder, watcher.state)
    slot = _slot_of(recorder, block)
    if slot and slot.chosen:
        slot.chosen = 0
        recorder.blocks_left -= 1
        if recorder.cut == 0:
            _log_changes(recorder, slot, block)


@jitted
def _unhook(watcher: Watcher, worker: Worker) -> None:
    if address(worker.watchers) == address(watcher):
        worker.watchers = watcher.next
        return
    before = worker.watchers
    while address(before.next) != address(watcher):
        before = before.next
    before.next = watcher.next


@jitted
def on_event(watcher: Watcher, warp: Warp, instr: Instr, lanes: int, event: int) -> None:
    recorder = at(Recorder, watcher.state)
    if event == BLOCK_STARTED:
        if recorder.cut == 0 and _is_chosen(recorder, warp.block.number):
            _start(watcher, warp.block)
    elif event == COPY_ISSUED:
        if warp.stepped & watcher.bit and recorder.cut == 0:
            _log_copy(recorder, warp)
    elif event == BLOCK_ENDED:
        leave_block(watcher, warp.block)
        if recorder.cut or recorder.blocks_left == 0:
            _unhook(watcher, warp.worker)
