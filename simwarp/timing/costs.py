"""The class of machine instruction that each opcode becomes."""

from __future__ import annotations

import math
from collections.abc import Mapping

import attrs

from simwarp.ir import Effect, Imm, Instruction, Opcode, Type, Unit
from simwarp.targets.timing import Cost, CostClass
from simwarp.timing.assembler.marks import marks_of

FREE = Cost(count=1, latency=0, pipe="any", interval=0)
"""Stands for no machine instruction at all: compare by identity."""

_TENSOR_STEP = 2048
"""Multiply-adds of 16-bit floats in one instruction of the class `tensor`."""
_TENSOR_RATES = {"tf32": 1 / 2, "f64": 1 / 12, "s8": 2, "u8": 2, "s4": 2, "u4": 2, "b1": 16}
_LIBRARY = {
    "exp exp2 exp10 round logb frexp ldexp fdim nextafter": (9, 24),
    "sin cos log log2 log10 log1p expm1 tanh sinh cosh cbrt hypot erf": (24, 40),
    "tan asin acos atan fmod remainder": (30, 55),
    "atan2 asinh acosh atanh erfc": (45, 90),
    "pow tgamma lgamma": (65, 150),
}
"""Roughly the instructions on the usual path through NVIDIA's routines, for f32 and f64."""
_LIBRARY_COUNTS = {name: counts for names, counts in _LIBRARY.items() for name in names.split()}
_WORDS_TWICE = ("min", "max", "abs", "bfe", "bfi", "sad")


def repeated(cost: Cost, times: float, chain: float = 1) -> Cost:
    """So many of them, of which `chain` depend on each other."""
    if times == chain == 1:
        return cost
    return attrs.evolve(
        cost,
        count=math.ceil(cost.count * times),
        latency=math.ceil(max(cost.latency * chain, cost.latency + cost.interval * (times - 1))),
        interval=math.ceil(cost.interval * times),
    )


def _word(form: Opcode) -> str:
    return form.name.partition(".")[0]


def _is_power_of_two(operand: object) -> bool:
    return isinstance(operand, Imm) and operand.bits.bit_count() == 1


def _conversion(form: Opcode) -> CostClass | None:
    to, source = form.outputs[0], form.inputs[0]
    if to.is_integer and source.is_integer:
        is_view = min(to.bits, source.bits) >= 32 and (
            to.bits <= source.bits or not source.is_signed
        )
        return None if is_view and not form.modifiers.get("sat") else "integer"
    if to.name == "f32" and source.name in ("s32", "u32", "f16", "bf16"):
        return "integer"
    return (
        "integer" if to.name.endswith(("x2", "tf32")) or source.name.endswith("x2") else "convert"
    )


def _special(instruction: Instruction, type: Type) -> tuple[CostClass, float, float]:
    form, word = instruction.opcode, _word(instruction.opcode)
    wide = type.bits == 64
    if word == "libm":
        count = _LIBRARY_COUNTS.get(form.name.split(".")[1], (30, 55))[wide]
        return "double" if wide else "float", count, 0.7 * count
    if type.is_integer and word in ("div", "rem"):
        if _is_power_of_two(instruction.inputs[1]):
            return "integer", (3 if type.is_signed else 1) * (1 + wide), 1 + 2 * type.is_signed
        if isinstance(instruction.inputs[1], Imm):  # a multiplication by the reciprocal
            return "multiply", 12 if wide else 4, 8 if wide else 4
        return "divide_64" if wide else "divide", 1, 1
    if type.is_integer:
        return "count_bits", 1 + wide, 1
    if form.modifiers.get("rounding") or form.name == "rsqrt.approx.f64":
        if word in ("div", "rcp"):
            return "divide_double" if wide else "divide_float", 1, 1
        return "root_double" if wide else "root_float", 1, 1
    if word in ("sin", "cos", "div") or type.name.endswith("x2"):
        return "special_scaled" if word == "div" else "special", 1, 1.35
    is_bare = form.modifiers.get("ftz") or word == "tanh" or type.name != "f32"
    return "special" if is_bare else "special_scaled", 1, 1


def _classify(instruction: Instruction) -> tuple[CostClass | None, float, float]:
    form, word = instruction.opcode, _word(instruction.opcode)
    type = form.modifiers.get("type") or (form.inputs or form.outputs or (None,))[0]
    words = 2 if isinstance(type, Type) and type.bits == 64 else 1
    match form.unit:
        case Unit.NONE:
            return None, 1, 1
        case Unit.TENSOR:
            from simwarp.ops.matrix import multiply_adds

            count, factor = multiply_adds(form)
            steps = count / _TENSOR_STEP / _TENSOR_RATES.get(str(factor), 1)
            return "tensor", steps, 1
        case Unit.SPECIAL if isinstance(type, Type):
            return _special(instruction, type)
        case _ if word == "cvt" and len(form.inputs) < 3:
            return _conversion(form), 1, 1
        case Unit.DOUBLE:
            return "double", *((3, 3) if word in ("min", "max") else (1, 1))
        case Unit.HALF:
            return "half", 1, 1
        case Unit.FLOAT:
            return "integer" if word.startswith(("set", "min", "max", "test")) else "float", 1, 1
        case Unit.INT_MULTIPLY:
            if ".lo" in form.name and _is_power_of_two(instruction.inputs[1]):
                return "add", words, 1  # a shift and an add in one
            if words == 2:
                return "multiply", 8 if ".hi" in form.name else 4, 3
            return (
                "multiply_wide" if ".hi" in form.name or ".wide" in form.name else "multiply",
                1,
                1,
            )
        case Unit.WARP:
            if form.family.startswith("bar.warp"):
                return "add", 1, 1
            if word in ("vote", "activemask", "elect", "v_mov_dpp", "v_readlane"):
                return "vote", 1, 1
            if word in ("redux", "warp_reduce"):
                return "reduce", 1, 1
            return "match" if word == "match" else "shuffle", words, 1
        case Unit.INT:
            is_view = word in ("pack", "unpack") and form.name.endswith("b64.b32")
            if is_view or (word == "mov" and instruction.guard is None):
                return None, 1, 1
            if word in ("add", "sub", "addc", "subc", "neg", "mov"):
                return "add", words, 1
            return "integer", words * (words if word in _WORDS_TWICE else 1), 1
    return "add", 1, 1


def _constant_moves(instruction: Instruction) -> int:
    """A float instruction has room for one constant, of 32 bits; others need registers."""
    if instruction.opcode.unit not in (Unit.FLOAT, Unit.DOUBLE):
        return 0
    constants = [o.bits for o in instruction.inputs if isinstance(o, Imm) and o.bits]
    if instruction.opcode.unit is Unit.DOUBLE:
        return 2 * sum(bits & 0xFFFF_FFFF != 0 for bits in constants)
    return max(len(constants) - 1, 0)


def cost_of(instruction: Instruction, costs: Mapping[str, Cost]) -> Cost:
    """Of anything but an access's way through memory."""
    form = instruction.opcode
    if moves := marks_of(instruction).moves:
        return repeated(costs["add"], moves)
    if form.unit is Unit.MEMORY and form.effect is not Effect.PURE:
        return costs["access"]
    name, times, chain = _classify(instruction)
    if name is None:
        return FREE
    cost = repeated(costs[name], times, chain)
    moves = 0 if marks_of(instruction).has_constants else _constant_moves(instruction)
    return attrs.evolve(cost, count=cost.count + moves) if moves else cost
