"""PTX `wgmma.fence` and `wgmma.wait_group`: a product's registers are its own until its wait, and
any other use of them must be fenced from it."""

from simwarp.checks.native.flags import MULTIPLIES
from simwarp.checks.native.products.state import (
    COMPUTES,
    COPIES,
    EARLY_READ,
    EARLY_WRITE,
    NEVER_FENCED,
    OVERWRITES,
    STORES,
    UNFENCED_REGISTER,
    UNSETS_LOCAL,
    GroupState,
    History,
    Products,
)
from simwarp.checks.native.stamps import pc_of, stamp_of
from simwarp.checks.native.state import Monitor
from simwarp.checks.native.store import report, slot_of
from simwarp.engine.core.basics import lane_value
from simwarp.engine.state import Instr, Warp
from simwarp.engine.warpgroup_state import A_OPERAND, WARPS, Warpgroup
from simwarp.ir.addresses import PACKED_BITS, Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, at, clear, copy, least, lowest, quotient, size_of
from simwarp.ops.codes import A_IN_REGISTERS

_LOCAL = int(Space.LOCAL)
_ROW_BITS = 7


@inlined
def histories_of_a_warp(warp: Warp) -> int:
    """The first two are for constants and for work."""
    launch = warp.worker.launch
    return 3 + (launch.register_bytes >> _ROW_BITS) + (launch.local_bytes >> 2)


@inlined
def _own(group: Warpgroup, warp: Warp) -> History:
    state = at(GroupState, group.checker)
    return state.histories[(warp.index & WARPS - 1) * state.each]


@inlined
def _of_operand(own: History, instr: Instr, place: int) -> History:
    offset = instr.operands[place]
    return own if (offset < 0) | (instr.widths[place] == 1) else own[2 + (offset >> _ROW_BITS)]


@inlined
def _of_local(own: History, warp: Warp, byte: int) -> History:
    return own[3 + (warp.worker.launch.register_bytes >> _ROW_BITS) + (byte >> 2)]


@inlined
def _stamp(m: Monitor, warp: Warp, instr: Instr, lanes: int) -> int:
    slot = slot_of(m, warp)
    return stamp_of(m, slot, slot.warps[warp.index], instr.pc, lowest(lanes))


@inlined
def _assign(to: History, source: History) -> None:
    copy(address(to), address(source), size_of(History))


@inlined
def _merge(to: History, part: History) -> None:
    """Keeps the part that would make a finding first."""
    later = part.result_of > to.result_of
    if later | (part.result_of == to.result_of) & (part.fences >= to.fences):
        _assign(to, part)


@inlined
def _use(p: Products, group: Warpgroup, history: History, stamp: int) -> None:
    """Idiom: Triton adds up partial sums before their commit, and leaves the wait to ptxas."""
    if p.is_tritons and history.result_of > group.committed:
        return
    if history.result_of > group.completed:
        report(p.monitor, EARLY_READ, history.product, stamp, 0, 0)
    elif history.result_of:
        history.toucher, history.fences = stamp, at(GroupState, group.checker).fences


@jitted
def follow_step(p: Products, group: Warpgroup, warp: Warp, instr: Instr, lanes: int) -> None:
    m, own, role = p.monitor, _own(group, warp), p.roles[instr.pc]
    stamp, made = _stamp(m, warp, instr, lanes), own[1]
    clear(address(made), size_of(History))
    is_new = (role == COMPUTES) | (instr.inputs != 0)
    for place in range(instr.outputs, instr.outputs + (1 if role == STORES else instr.inputs)):
        history = _of_operand(own, instr, place)
        if role == COPIES:
            is_new &= address(history) == address(own)
            _merge(made, history)
        else:
            _use(p, group, history, stamp)
    for number in range(p.first_variable[instr.pc], p.first_variable[instr.pc + 1]):
        hold = at(GroupState, group.checker).holds[p.variables[number]]
        if role != OVERWRITES:
            hold.group = 0
        elif hold.group > group.completed:
            report(m, EARLY_WRITE, hold.product, stamp, 0, 0)
    if is_new:
        made.toucher, made.fences = stamp, at(GroupState, group.checker).fences
    for place in range(instr.outputs):
        if instr.widths[place] != 1:
            _assign(_of_operand(own, instr, place), made)
    if role == UNSETS_LOCAL:
        local_bytes = warp.worker.launch.local_bytes
        first = least(
            lane_value(warp, instr, 0, lowest(lanes)) & (1 << PACKED_BITS) - 1, local_bytes
        )
        size = least(lane_value(warp, instr, 1, lowest(lanes)), local_bytes - first)
        clear(address(_of_local(own, warp, first)), (size >> 2) * size_of(History))


@jitted
def follow_access(p: Products, group: Warpgroup, warp: Warp, instr: Instr, lanes: int) -> None:
    """Local memory only holds variables, at the same place in each lane."""
    m, own, region = p.monitor, _own(group, warp), warp.worker.region
    stores = p.roles[instr.pc] == STORES
    parts = instr.inputs - 1 if stores else instr.outputs
    if region.space != _LOCAL:
        for place in range(1, 1 + parts * stores):
            _use(p, group, _of_operand(own, instr, place), _stamp(m, warp, instr, lanes))
        return
    for part in range(parts):
        size, held = quotient(instr.size, parts), _of_operand(own, instr, part + stores)
        word = _of_local(own, warp, region.host + warp.worker.offsets[lowest(lanes)] + part * size)
        if stores:
            for number in range(size + 3 >> 2):
                _assign(word[number], held)
        else:
            _assign(held, word)
            _merge(held, word[size >> 3])


@inlined
def _needs_fence(
    p: Products, state: GroupState, instr: Instr, history: History, adds: bool
) -> bool:
    """An optimiser moves arithmetic past a fence, and any pass moves a constant there. For those it
    is enough that the products since the last commit have a fence."""
    if history.fences != state.fences:
        return False
    toucher = p.monitor.worker.launch.code[pc_of(p.monitor, history.toucher)]
    if p.monitor.facts[toucher.pc] & MULTIPLIES:
        return not (adds & (toucher.target == instr.target) & (toucher.outputs == instr.outputs))
    is_in_place = p.in_source_order != 0 and p.roles[toucher.pc] != COPIES
    return is_in_place | (state.batch_is_fenced == 0)


@rare
def take_registers(p: Products, group: Warpgroup, warp: Warp, instr: Instr) -> None:
    """One warp's part of a product."""
    m, own, state = p.monitor, _own(group, warp), at(GroupState, group.checker)
    stamp, factor = _stamp(m, warp, instr, 1), 2 * instr.outputs + A_OPERAND
    if state.fences == 0:
        report(m, NEVER_FENCED, stamp, stamp, 0, 0)
    for place in range(factor, factor + 4 * (instr.mode & A_IN_REGISTERS != 0)):
        history = _of_operand(own, instr, place)
        if history.result_of > group.completed:
            report(m, EARLY_READ, history.product, stamp, 0, 0)
        elif state.fences and _needs_fence(p, state, instr, history, False):
            report(m, UNFENCED_REGISTER, history.toucher, stamp, 0, 0)
    for number in range(p.first_variable[instr.pc], p.first_variable[instr.pc + 1]):
        hold = state.holds[p.variables[number]]
        hold.group, hold.product = group.committed + 1, stamp
    for place in range(instr.outputs, 2 * instr.outputs):
        history = _of_operand(own, instr, place)
        if state.fences and _needs_fence(p, state, instr, history, True):
            report(m, UNFENCED_REGISTER, history.toucher, stamp, 0, 0)
    for place in range(instr.outputs):
        history = _of_operand(own, instr, place)
        history.result_of = group.committed + 1
        history.product, history.toucher, history.fences = stamp, stamp, state.fences
