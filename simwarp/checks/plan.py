"""Tells the native checker what each instruction of a program means to it."""

from __future__ import annotations

import weakref

import attrs
import numpy as np

from simwarp.checks.dataflow import Dataflow
from simwarp.checks.native import state
from simwarp.engine.encode import Encoded
from simwarp.ir import Effect, Instruction, Opcode, Space, Unit, Variable
from simwarp.ir.addresses import LOCAL_WINDOW
from simwarp.targets import Target

_BIT_MOVERS = {
    *("mov", "selp", "slct", "pack", "unpack", "prmt", "brev", "bfe", "bfi", "szext"),
    *("and", "or", "xor", "not", "lop3", "shl", "shr", "shf", "shfl", "movmatrix", "matrix"),
    *(
        "ds_bpermute_b32",
        "ds_permute_b32",
        "ds_swizzle_b32",
        "v_mov_b32_dpp",
        "v_readlane",
        "v_readfirstlane_b32",
    ),
}
_BY_MODE = {
    "exch": state.EXCHANGES,
    "cas": state.COMPARES,
    "and": state.CLEARS_BITS,
    "or": state.SETS_BITS,
}
_BY_ORDER = {
    "acquire": state.ACQUIRES,
    "release": state.RELEASES,
    "acq_rel": state.ACQUIRES | state.RELEASES,
    "sc": state.ACQUIRES | state.RELEASES,
}


def _ordering(form: Opcode, default: str = "relaxed") -> int:
    narrow = form.modifiers.get("scope") in ("cta", "cluster")
    return _BY_ORDER.get(form.modifiers.get("order") or default, 0) | state.NARROW * narrow


def _access_facts(pc: int, instruction: Instruction, flow: Dataflow) -> int:
    form = instruction.opcode
    order, facts = form.modifiers.get("order"), _ordering(form)
    strong = state.STRONG | state.COHERENT
    if form.effect is Effect.ATOMIC:
        observes = any(flow.readers[reg] for reg in instruction.outputs)
        facts |= strong | state.WRITES | state.UPDATES | state.OBSERVES * observes
        return facts | _BY_MODE.get(form.modifiers["mode"], 0)
    if order == "volatile" or form.modifiers.get("cache") == "cv":
        facts |= state.VOLATILE | state.COHERENT
    if form.modifiers.get("cache") == "cg":
        facts |= state.COHERENT
    if form.effect is Effect.STORE:
        facts |= state.WRITES | state.MOVES_BITS
        if order:
            return facts | strong
        load = flow.load_copied_by(instruction)
        return facts if load is None else facts | load + 1 << state.SOURCE_SHIFT
    is_strong = pc in flow.flag_reads if facts & state.VOLATILE else order is not None
    if is_strong:
        return facts | strong | state.OBSERVES
    return facts | state.STRONG * (pc in flow.guesses)


def _value_facts(form: Opcode) -> int:
    """How undefined bits pass through it. With no fact, one spoils the whole of its lane."""
    word = form.name.partition(".")[0]
    whole_numbers = all(type.is_integer for type in (*form.outputs, *form.inputs))
    plain = whole_numbers and not form.modifiers.get("sat") and "pack" not in form.name
    if word in _BIT_MOVERS or "ballot" in form.name or (word == "cvt" and plain):
        return state.MOVES_BITS
    if any(type.name.endswith("x2") for type in form.outputs):
        return state.MOVES_BITS
    if form.effect is not Effect.PURE:
        return state.MIXES_PARTS
    carries = form.family in ("add", "sub", "neg", "mul.lo", "mad.lo") and plain
    return state.CARRIES * carries


def _collective_facts(instruction: Instruction, flow: Dataflow, lanes: int) -> int:
    form = instruction.opcode
    facts = state.ORDERS_WARP * (form.family == "bar.warp.sync")
    facts |= state.SHUFFLES * (form.family == "shfl.sync")
    if form.unit is Unit.TENSOR or "matrix" in form.name:
        facts |= state.NEEDS_WARP
    if form.family == "vote.sync.ballot" and lanes > 32:
        cut = form.outputs[0].bits == 32 or flow.keeps_only_low_half(instruction)
        facts |= state.CUT_BALLOT * cut
    return facts


def _facts(pc: int, instruction: Instruction, flow: Dataflow, lanes: int) -> int:
    form = instruction.opcode
    match form.effect:
        case Effect.LOAD | Effect.STORE | Effect.ATOMIC:
            return _access_facts(pc, instruction, flow)
        case Effect.PURE | Effect.CROSS_LANE:
            return _value_facts(form)
        case Effect.COLLECTIVE:
            return _value_facts(form) | _collective_facts(instruction, flow, lanes)
        case Effect.BARRIER:
            return state.ALIGNED * bool(form.modifiers.get("aligned"))
        case Effect.FENCE if form.family == "fence":
            return _ordering(form, "acq_rel")
        case Effect.FENCE:
            return state.PROXY * (form.modifiers.get("proxy_kind") == "async")
        case Effect.ROUTINE if form.name.startswith("mbarrier."):
            return _ordering(form, "acq_rel") & ~state.NARROW
    return 0


@attrs.frozen
class Prepared:
    plan: state.Plan
    flow: Dataflow
    written: set[int | Variable] | None


_prepared: weakref.WeakKeyDictionary[Encoded, dict[tuple[bool, str], Prepared]] = (
    weakref.WeakKeyDictionary()
)


def _prepare(encoded: Encoded, target: Target, in_step: bool) -> Prepared:
    flow, code = Dataflow(encoded.flat), encoded.flat.instructions
    facts = [_facts(pc, i, flow, encoded.warp_size) for pc, i in enumerate(code)]
    written = flow.written_pointers()
    stacks = (at for v, at in encoded.placed.items() if v.is_stack)
    by_memory = [f for f, i in zip(facts, code) if i.opcode.effect is not Effect.ROUTINE]
    plan = state.Plan(
        synchronises=any(fact & state.RELEASES for fact in by_memory),
        has_narrow_scopes=any(
            fact & state.NARROW and i.opcode.space is not Space.SHARED
            for fact, i in zip(facts, code)
        ),
        has_arrivals=any(i.opcode.family == "bar.arrive" for i in code),
        stack=LOCAL_WINDOW + next(stacks, 0),
        lockstep_orders=in_step,
        absent_is_undefined=target.inactive_source == "undefined",
        thread_shift=state.FLAG_BITS + len(code).bit_length(),
    ).fill(facts=np.array(facts, np.int64))
    return Prepared(plan, flow, written)


def prepared(encoded: Encoded, target: Target, in_step: bool = False) -> Prepared:
    """`in_step` says that the code's warps never diverge, so that program order is enough."""
    in_step = in_step or target.lockstep_orders_memory
    by_rules = _prepared.setdefault(encoded, {})
    rules = in_step, target.inactive_source
    if rules not in by_rules:
        by_rules[rules] = _prepare(encoded, target, in_step)
    return by_rules[rules]
