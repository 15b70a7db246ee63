"""Tells the native checker what each instruction of a program means to it."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.checks.dataflow import Dataflow
from simwarp.checks.lifetimes import row_tables
from simwarp.checks.native import flags, state
from simwarp.checks.replicas import spare_readers
from simwarp.engine.encode import Encoded
from simwarp.ir import Effect, Instruction, Space, Type
from simwarp.ir.effects import (
    Access,
    AsyncCopy,
    Atomic,
    Barrier,
    Cached,
    ClusterBarrier,
    Collective,
    CrossLane,
    Fence,
    Marker,
    MbarrierUse,
    Order,
    ProxyFence,
    Pure,
    Route,
    Scope,
    Spread,
    Store,
    Update,
    WarpgroupProduct,
)
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.targets import Target

_BY_UPDATE = {
    Update.EXCH: flags.EXCHANGES,
    Update.CAS: flags.COMPARES,
    Update.AND: flags.CLEARS_BITS,
    Update.OR: flags.SETS_BITS,
}
_BY_OP: dict[Op | None, int] = {Op.SELECT: flags.SELECTS, Op.AND: flags.CONJOINS}
_BY_PROXY_SPACE = {
    Space.SHARED: flags.PROXY_SHARED,
    Space.GLOBAL: flags.PROXY_GLOBAL,
    Space.GENERIC: flags.PROXY_SHARED | flags.PROXY_GLOBAL,
}
_SHUFFLE_MODES = [opcode(f"lane.source.{mode}") for mode in ("up", "down", "bfly", "idx")]
_BY_SPREAD = {
    Spread.BITS: flags.MOVES_BITS,
    Spread.HALVES: flags.MOVES_BITS,
    Spread.UPWARD: flags.CARRIES,
    Spread.LANE: 0,
    Spread.SOME_LANES: flags.MIXES_PARTS,
}


def _ordering(order: Order, scope: Scope = Scope.GPU) -> int:
    facts = flags.ACQUIRES * order.acquires | flags.RELEASES * order.releases
    return (
        facts | flags.NARROW * (scope < Scope.GPU) | flags.CLUSTER_WIDE * (scope is Scope.CLUSTER)
    )


def _element_bytes(type: Type) -> int:
    """To the memory model, each half of a packed pair is an element."""
    return type.size // 2 if type.name.endswith("x2") else type.size


def _access_facts(pc: int, instruction: Instruction, does: Access, flow: Dataflow) -> int:
    facts, strong = _ordering(does.order, does.scope), flags.STRONG | flags.COHERENT
    strong |= _element_bytes(instruction.opcode.element) << flags.FORM_SHIFT
    if isinstance(does, Atomic):
        observes = any(reg in flow.uses.readers for reg in instruction.outputs)
        facts |= strong | flags.WRITES | flags.UPDATES | flags.OBSERVES * observes
        return facts | _BY_UPDATE.get(does.update, 0)
    facts |= flags.FETCHES * (does.route in (Route.TEXEL, Route.NEIGHBOUR))
    if does.order is Order.VOLATILE or does.cached is Cached.NOWHERE:
        facts |= flags.VOLATILE | flags.COHERENT
    if does.cached is Cached.IN_L2:
        facts |= flags.COHERENT
    if isinstance(does, Store):
        facts |= flags.WRITES | flags.MOVES_BITS
        if does.order is Order.VOLATILE:
            facts |= flags.STORES_CONSTANT * flow.is_constant(instruction.inputs[1:])
        if does.order is not Order.NONE:
            return facts | strong
        load = flow.load_copied_by(instruction)
        return facts if load is None else facts | load + 1 << flags.SOURCE_SHIFT
    is_strong = pc in flow.flag_reads if facts & flags.VOLATILE else does.order is not Order.NONE
    if is_strong:
        return facts | strong | flags.OBSERVES
    return facts | flags.STRONG * (pc in flow.guesses)


def _collective_facts(
    instruction: Instruction, does: Collective, flow: Dataflow, lanes: int
) -> int:
    facts = _BY_SPREAD[does.spread] | flags.ORDERS_WARP * does.orders_memory
    facts |= flags.NEEDS_WARP * does.needs_whole_warp | flags.SHUFFLES * (does.op is Op.SHUFFLE)
    if does.op is Op.SHUFFLE and (mode := flow.shuffle_mode(instruction)):
        facts |= 1 + _SHUFFLE_MODES.index(mode) << flags.FORM_SHIFT
    if does.op is Op.BALLOT and lanes > 32:
        cut = instruction.opcode.outputs[0].bits == 32 or bool(flow.cuts_to_low_half(instruction))
        facts |= flags.CUT_BALLOT * cut
    return facts


def _facts(pc: int, instruction: Instruction, flow: Dataflow, lanes: int) -> int:
    match does := instruction.opcode.does:
        case Pure():
            copies = does.op is Op.MOV and instruction.opcode.outputs[0].bits != 16
            facts = _BY_SPREAD[does.spread] | _BY_OP.get(does.op, 0)
            return facts | flags.OWN_LANE | flags.COPIES * copies
        case Marker(op=Op.UNSET):
            return flags.UNSETS | flags.MAY_BE_PADDING * bool(instruction.detail.may_be_padding)
        case Marker(op=Op.UNSET_LOCAL):
            return flags.UNSETS
        case CrossLane():
            return _BY_SPREAD[does.spread]
        case Access():
            return _access_facts(pc, instruction, does, flow)
        case Collective():
            return _collective_facts(instruction, does, flow, lanes)
        case Barrier():
            return flags.ALIGNED * does.aligned
        case ClusterBarrier():
            return flags.ALIGNED * does.aligned | _ordering(does.order)
        case Fence():
            return _ordering(does.order, does.scope) | flags.ONLY_INITS * does.only_mbarrier_inits
        case ProxyFence():
            return _BY_PROXY_SPACE[does.space] * does.orders_bulk_copies
        case MbarrierUse():
            return _ordering(does.order) | flags.ON_MBARRIER
        case WarpgroupProduct():
            return flags.MULTIPLIES
    return 0


@attrs.frozen
class Prepared:
    plan: state.Plan
    flow: Dataflow
    facts: Sequence[int]
    waits: NDArray[np.intp]
    """The pcs of the strong reads that a loop waits on."""
    weak: NDArray[np.intp]
    """Those of the accesses that a strong write may race with."""
    volatile_stores: NDArray[np.intp]
    _spare_lanes: dict[int, NDArray[np.uint64] | None] = attrs.field(factory=dict, init=False)

    @cached_property
    def multiplies(self) -> bool:
        """Whether it has a warpgroup's product."""
        return any(fact & flags.MULTIPLIES for fact in self.facts)

    def spare_lanes(self, warps: int, lanes: int) -> NDArray[np.uint64] | None:
        """For `Monitor.spare_lanes`, in code that has replicas."""
        if warps not in self._spare_lanes:
            spare = spare_readers(self.flow, warps * lanes, lanes)
            table = np.zeros((len(self.facts), warps), np.uint64)
            for pc, threads in spare.items():
                table[pc] = [(threads >> warp * lanes) % (1 << lanes) for warp in range(warps)]
            self._spare_lanes[warps] = table if spare else None
        return self._spare_lanes[warps]

    def origins(self, masks: NDArray[np.int64]) -> dict[str, int]:
        """Two fields of a `Monitor`, from a launch's `Provenance.masks`."""
        if not len(self.weak) + len(self.waits) + len(self.volatile_stores):
            return {}
        waited, weak, volatile = (
            int(np.bitwise_or.reduce(masks[pcs]))
            for pcs in (self.waits, self.weak, self.volatile_stores)
        )
        return {"waited_origins": waited, "weak_origins": weak | volatile & ~waited}


_prepared: weakref.WeakKeyDictionary[Encoded, dict[tuple[bool, str], Prepared]] = (
    weakref.WeakKeyDictionary()
)


def _copies_to_shared(instruction: Instruction) -> bool:
    does = instruction.opcode.does
    return isinstance(does, AsyncCopy) and any(
        a.writes and a.space is not Space.GLOBAL for a in does.touches
    )


def _prepare(encoded: Encoded, target: Target, in_step: bool) -> Prepared:
    flow, code = Dataflow(encoded.flat), encoded.flat.instructions
    facts = [_facts(pc, i, flow, encoded.warp_size) for pc, i in enumerate(code)]
    by_memory = [f for f, i in zip(facts, code) if i.opcode.effect is not Effect.ROUTINE]
    strong = {
        pc: fact for pc, fact in enumerate(facts) if fact & flags.FORM and fact & flags.STRONG
    }
    mixes_sizes = len({fact & flags.FORM for fact in strong.values()}) > 1
    writes = {fact & flags.RELEASES for fact in strong.values() if fact & flags.WRITES}
    flag_reads = [f for f, i in zip(facts, code) if i.outputs and f & flags.COHERENT]
    reads = {f & flags.ACQUIRES for f in flag_reads if f & (flags.STRONG | flags.VOLATILE)}
    plan = state.Plan(
        mixes_strong_sizes=mixes_sizes,
        continues_releases=len(writes) > 1,
        completes_acquires=len(reads) > 1,
        copies_to_shared=any(map(_copies_to_shared, code)),
        synchronises=any(fact & flags.RELEASES for fact in by_memory),
        has_narrow_scopes=any(
            fact & flags.NARROW and i.opcode.space is not Space.SHARED
            for fact, i in zip(facts, code)
        ),
        has_cluster_barrier=any(isinstance(i.opcode.does, ClusterBarrier) for i in code),
        has_arrivals=any(
            isinstance(i.opcode.does, Barrier) and not i.opcode.does.waits for i in code
        ),
        lockstep_orders=in_step,
        absent_is_undefined=target.inactive_source == "undefined",
        thread_shift=flags.FLAG_BITS + len(code).bit_length(),
    ).fill(facts=np.array(facts, np.int64), **row_tables(encoded))
    observing = [pc for pc, fact in strong.items() if fact & flags.OBSERVES]
    volatile = [pc for pc, f in strong.items() if f & flags.VOLATILE and f & flags.WRITES]
    accesses = [pc for pc, i in enumerate(code) if i.opcode.does.addresses] if observing else []
    weak = [pc for pc in accesses if mixes_sizes or pc not in strong]
    waits = [pc for pc in observing if pc in flow.waits] if volatile else []
    return Prepared(plan, flow, facts, *(np.array(p, np.intp) for p in (waits, weak, volatile)))


def prepared(encoded: Encoded, target: Target, in_step: bool = False) -> Prepared:
    """`in_step` says that the code's warps never diverge, so that program order is enough."""
    in_step = in_step or target.lockstep_orders_memory
    by_rules = _prepared.setdefault(encoded, {})
    rules = in_step, target.inactive_source
    if rules not in by_rules:
        by_rules[rules] = _prepare(encoded, target, in_step)
    return by_rules[rules]
