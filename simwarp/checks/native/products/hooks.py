"""The watcher's entry points. A warp is stepped from its first `wgmma` on."""

from simwarp.checks.native.block_state import BlockSlot
from simwarp.checks.native.products.refills import follow_copy, follow_store, is_crowded
from simwarp.checks.native.products.registers import (
    follow_access,
    follow_step,
    histories_of_a_warp,
    take_registers,
)
from simwarp.checks.native.products.state import (
    GROUPS,
    PASSES,
    GroupState,
    History,
    Hold,
    Products,
    Reading,
)
from simwarp.checks.native.products.tiles import complete, read_tile, release_to_warpgroup
from simwarp.checks.native.products.undefined import follow_undefined
from simwarp.checks.native.store import slot_of, take
from simwarp.engine.async_state import COPY_ISSUED, Asynchrony
from simwarp.engine.core.warpgroups import warpgroup_of
from simwarp.engine.state import Instr, Warp, Watcher
from simwarp.engine.warpgroup_state import (
    CHUNK,
    PRODUCT_ISSUED,
    PRODUCTS_AWAITED,
    PRODUCTS_COMMITTED,
    PRODUCTS_FENCED,
    WARPS,
    Warpgroup,
)
from simwarp.native.jit import jitted, rare
from simwarp.native.primitives import at, clear, size_of


@rare
def _state_of(watcher: Watcher, slot: BlockSlot, group: Warpgroup) -> GroupState:
    """Null if the host has no memory for it."""
    state = at(GroupState, group.checker)
    if state and state.identity == slot.identity:
        return state
    each, chunks = (
        histories_of_a_warp(group.warps),
        group.warps.worker.launch.shared_bytes // CHUNK + 1,
    )
    p, holds = at(Products, watcher.state), size_of(GroupState) + WARPS * each * size_of(History)
    readings = holds + p.variable_count * size_of(Hold)
    size = readings + chunks * size_of(Reading)
    group.checker = group.checker or take(p.monitor, size)
    state = at(GroupState, group.checker)
    if state:
        clear(group.checker, size)
        state.identity, state.each, state.low = slot.identity, each, chunks
        state.histories = at(History, group.checker + size_of(GroupState))
        state.holds = at(Hold, group.checker + holds)
        state.readings = at(Reading, group.checker + readings)
        for index in range(WARPS):
            group.warps[index].stepped |= watcher.bit
        p.is_crowded |= is_crowded(p.monitor, group.warps.block)
    return state


@jitted
def on_event(watcher: Watcher, warp: Warp, instr: Instr, lanes: int, event: int) -> None:
    p = at(Products, watcher.state)
    if p.is_crowded and event == COPY_ISSUED:
        follow_copy(p.monitor, at(Asynchrony, warp.block.routine_state).copy, instr, lanes)
    if not PRODUCT_ISSUED <= event <= PRODUCTS_AWAITED:
        return
    group = warpgroup_of(warp)
    m, slot = p.monitor, slot_of(p.monitor, warp)
    state = _state_of(watcher, slot, group)
    if not state:
        return
    if event == PRODUCTS_FENCED:
        state.fences += 1
        state.batch_is_fenced = 1
    elif event == PRODUCTS_COMMITTED:
        state.nodes[group.committed & GROUPS - 1], state.batch_is_fenced = state.issued, 0
    elif event == PRODUCTS_AWAITED:
        complete(m, slot, group)
    else:
        for index in range(WARPS):
            take_registers(p, group, group.warps[index], instr)
        release_to_warpgroup(m, slot, group)
        if group.a.count:
            read_tile(m, slot, group, instr, group.a)
        read_tile(m, slot, group, instr, group.b)
        follow_undefined(p, slot, group, instr)


@jitted
def on_step(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    p = at(Products, watcher.state)
    if lanes and p.roles[instr.pc] != PASSES:
        follow_step(p, warpgroup_of(warp), warp, instr, lanes)


@jitted
def on_access(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    p = at(Products, watcher.state)
    if p.is_crowded and instr.writes:
        follow_store(p.monitor, warp, instr, lanes)
    if warp.stepped & watcher.bit:
        follow_access(p, warpgroup_of(warp), warp, instr, lanes)
