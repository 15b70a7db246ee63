"""The watcher's entry points. It steps every warp."""

from simwarp.checks.nans.memory import begin_update, copied, end_update, load, store
from simwarp.checks.nans.products import follow_product
from simwarp.checks.nans.registers import follow
from simwarp.checks.nans.state import (
    COMPARES,
    COMPUTES,
    KEEPS,
    MOVES,
    MULTIPLIES,
    PLACE_TAGS,
    Nursery,
    Slot,
    WarpTags,
)
from simwarp.checks.nans.tags import clear_outputs, gather, row_tags, slot_of, tags_of
from simwarp.engine.async_state import COPY_ISSUED, COPY_LANDED
from simwarp.engine.core.basics import allocate, lane_value
from simwarp.engine.state import (
    BLOCK_STARTED,
    COLLECTIVE,
    LANES_MET,
    MAX_LANES,
    MEMORY,
    Block,
    Instr,
    Warp,
    Watcher,
)
from simwarp.engine.warpgroup_state import ROWS_SUMMED
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, clear, copy, shift_right, size_of
from simwarp.native.structs import Int64s


@rare
def _forget(n: Nursery, slot: Slot) -> None:
    launch = n.worker.launch
    if slot.shared:
        clear(address(slot.shared), 2 * launch.cluster_shared_bytes + 4)
    for index in range(launch.cluster_size * launch.warps):
        mine = slot.warps[index]
        if mine.local:
            clear(address(mine.local), 2 * launch.warp_size * launch.local_bytes)
        for row in range(launch.register_bytes >> 3 if mine.rows else 0):
            if mine.rows[row]:
                clear(mine.rows[row], 4 * PLACE_TAGS)
    slot.tagged = 0


@rare
def _start(n: Nursery, block: Block) -> None:
    n.worker = block.warps.worker
    warps = block.cluster.warp_count
    if block.slot >= n.slot_count:
        slots = allocate(n.worker, 16 * (block.slot + 1))
        if slots == 0:
            return
        copy(slots, address(n.slots), 8 * n.slot_count)
        n.slots, n.slot_count = at(Int64s, slots), 2 * (block.slot + 1)
    if n.slots[block.slot] == 0:
        n.slots[block.slot] = allocate(n.worker, size_of(Slot) + warps * size_of(WarpTags))
    slot = at(Slot, n.slots[block.slot])
    if slot:
        slot.warps = at(WarpTags, address(slot[1]))
        if slot.tagged:
            _forget(n, slot)


@inlined
def _set_parts(n: Nursery, instr: Instr, lanes: int) -> None:
    for lane in each_lane(lanes):
        n.parts[lane] = address(instr)


@jitted
def _matters(n: Nursery, warp: Warp, instr: Instr) -> bool:
    """Whether its results may have tags."""
    step = n.steps[instr.pc]
    if step.rule == COMPUTES or step.special:
        return True
    if step.rule == KEEPS or step.rule == MOVES:
        for place in range(instr.outputs, instr.outputs + instr.inputs):
            if row_tags(n, warp, instr.operands[place]):
                return slot_of(n, warp).tagged != 0
    return False


@jitted
def on_step(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    n = at(Nursery, watcher.state)
    if n.update.lanes:
        end_update(n)
    if (instr.kind == MEMORY) | (instr.kind == COLLECTIVE) | (lanes == 0):
        return
    if n.steps[instr.pc].rule == MULTIPLIES:
        return
    if _matters(n, warp, instr):
        # Some instructions read lanes that are not active, but no reduction does.
        moves = n.steps[instr.pc].rule == MOVES
        n.gathered = shift_right(-1, 64 - n.worker.launch.warp_size) if moves else lanes
        gather(n, warp, instr, n.gathered)
        _set_parts(n, instr, lanes)
        follow(n, warp, instr, lanes)
        return
    clear_outputs(n, warp, instr, lanes)
    if n.steps[instr.pc].rule == COMPARES:
        mine = tags_of(n, warp)
        mine.compared_at = instr.pc
        for lane in each_lane(lanes):
            mine.compared[lane] = lane_value(warp, instr, instr.outputs, lane)
            mine.compared[MAX_LANES + lane] = lane_value(warp, instr, instr.outputs + 1, lane)


@jitted
def on_access(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    n = at(Nursery, watcher.state)
    if n.update.lanes:
        end_update(n)
    rule, tagged = n.steps[instr.pc].rule, slot_of(n, warp).tagged
    if rule == COMPUTES or (rule == KEEPS and tagged):
        begin_update(n, warp, instr, lanes)
    elif tagged and instr.writes:
        store(n, warp, instr, lanes)
    elif tagged:
        load(n, warp, instr, lanes)


@jitted
def on_event(watcher: Watcher, warp: Warp, instr: Instr, lanes: int, event: int) -> None:
    n = at(Nursery, watcher.state)
    if event == BLOCK_STARTED:
        if warp.block.rank == 0:
            _start(n, warp.block)
        for index in range(0 if warp.worker.status else warp.worker.launch.warps):
            warp[index].stepped |= watcher.bit
    elif warp.stepped & watcher.bit == 0:
        return
    elif event == LANES_MET and instr.outputs:
        if n.steps[instr.pc].rule == COMPUTES or slot_of(n, warp).tagged:
            gather(n, warp, instr, lanes)
            _set_parts(n, instr, lanes)
            n.gathered |= lanes
            if n.gathered == n.worker.group:
                follow(n, warp, instr, n.gathered)
    elif event == ROWS_SUMMED and n.steps[instr.pc].rule == MULTIPLIES:
        follow_product(n, warp, instr)
    elif (event == COPY_ISSUED) | (event == COPY_LANDED) and slot_of(n, warp).tagged:
        copied(n, warp, lanes, event == COPY_LANDED)
