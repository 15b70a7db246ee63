"""The class of machine instruction that each opcode becomes."""

from __future__ import annotations

import math
from collections.abc import Mapping

import attrs

from simwarp.engine.warpgroup_state import ROWS, TERM_BYTES
from simwarp.ir import Effect, Imm, Instruction, Opcode, Type, Unit
from simwarp.ir.effects import Collective, WarpgroupProduct
from simwarp.ir.operations import Op
from simwarp.ir.types import F32
from simwarp.ops import mfma, opcode, relatives
from simwarp.ops.formats import is_pair
from simwarp.ops.matrix import multiply_adds
from simwarp.targets.timing import Cost, CostClass

FREE = Cost(count=1, latency=0, pipe="any", interval=0)
"""Stands for no machine instruction at all: compare by identity."""

_TENSOR_STEP = 2048
"""Multiply-adds of 16-bit floats in one instruction of the class `tensor`."""
_SHARED_BYTES_PER_CYCLE = 128
_TENSOR_RATES = {"tf32": 1 / 2, "f64": 1 / 12, "s8": 2, "u8": 2, "s4": 2, "u4": 2, "b1": 16}
_LIBRARY = {
    "exp exp2 exp10 round logb frexp ldexp fdim nextafter": (9, 24),
    "sin cos log log2 log10 log1p expm1 tanh sinh cosh cbrt hypot erf": (24, 40),
    "tan asin acos atan fmod remainder": (30, 55),
    "atan2 asinh acosh atanh erfc": (45, 90),
    "pow tgamma lgamma": (65, 150),
}
"""Roughly the instructions on the usual path through NVIDIA's routines, for f32 and f64."""
_LIBRARY_COUNTS = {
    opcode(f"libm.{name}.{type}"): count
    for names, counts in _LIBRARY.items()
    for name in names.split()
    for type, count in zip(("f32", "f64"), counts)
}
_DOUBLE_ROOT = opcode("rsqrt.approx.f64")
_VIEWS = (opcode("pack.b64.b32"), opcode("unpack.b64.b32"))
_CONVERSIONS = (Op.CONVERT, Op.CONVERT_SAT, Op.CONVERT_PACK)
_SUMS = (Op.ADD, Op.SUB, Op.NEG, Op.SATURATING_SUM, Op.CARRIED_SUM, Op.MOV)
_LOW_PRODUCTS = (Op.MUL_LO, Op.MAD_LO, Op.OTHER_LOW_PRODUCT)
_HIGH_PRODUCTS = (Op.MUL_HI, Op.MAD_HI, Op.OTHER_HIGH_PRODUCT)
_WORDS_TWICE = (Op.EXTREME, Op.ABS, Op.BFE, Op.BFI, Op.SAD)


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


def product_cycles(does: WarpgroupProduct) -> int:
    """For which a warpgroup's product has the tensor cores. At the data sheet's rates, every type
    takes a cycle for two columns, sparse or not. Shared memory may give the factors slower."""
    lines = does.columns * (1 + does.sparse) + (0 if does.a_in_registers else ROWS)
    return max(does.columns // 2, lines * TERM_BYTES // _SHARED_BYTES_PER_CYCLE)


def _is_power_of_two(operand: object) -> bool:
    return isinstance(operand, Imm) and operand.bits.bit_count() == 1


def _conversion(form: Opcode) -> CostClass | None:
    to, source = form.outputs[0], form.inputs[0]
    if to.is_integer and source.is_integer:
        is_view = min(to.bits, source.bits) >= 32 and (
            to.bits <= source.bits or not source.is_signed
        )
        return None if is_view and form.op is not Op.CONVERT_SAT else "integer"
    if to.name == "f32" and source.name in ("s32", "u32", "f16", "bf16"):
        return "integer"
    return (
        "integer" if to.name.endswith(("x2", "tf32")) or source.name.endswith("x2") else "convert"
    )


def _special(instruction: Instruction, type: Type) -> tuple[CostClass, float, float]:
    form, op = instruction.opcode, instruction.opcode.op
    wide = type.bits == 64
    if op is Op.LIBRARY:
        count = _LIBRARY_COUNTS.get(form, 55 if wide else 30)
        return "double" if wide else "float", count, 0.7 * count
    if type.is_integer and op in (Op.DIV, Op.REM):
        if _is_power_of_two(instruction.inputs[1]):
            return "integer", (3 if type.is_signed else 1) * (1 + wide), 1 + 2 * type.is_signed
        if isinstance(instruction.inputs[1], Imm):  # a multiplication by the reciprocal
            return "multiply", 12 if wide else 4, 8 if wide else 4
        return "divide_64" if wide else "divide", 1, 1
    if type.is_integer:
        return "count_bits", 1 + wide, 1
    if op in (Op.DIV, Op.RCP):
        return "divide_double" if wide else "divide_float", 1, 1
    if op is Op.SQRT or form is _DOUBLE_ROOT:
        return "root_double" if wide else "root_float", 1, 1
    if op in (Op.SIN_OR_COS, Op.DIV_APPROX) or is_pair(type):
        return "special_scaled" if op is Op.DIV_APPROX else "special", 1, 1.35
    is_bare = relatives.flushes(form) or op is Op.TANH or type != F32
    return "special" if is_bare else "special_scaled", 1, 1


def _classify(instruction: Instruction) -> tuple[CostClass | None, float, float]:
    form, op = instruction.opcode, instruction.opcode.op
    type = form.type or (form.inputs or form.outputs or (None,))[0]
    words = 2 if isinstance(type, Type) and type.bits == 64 else 1
    match form.unit:
        case Unit.NONE:
            return None, 1, 1
        case Unit.TENSOR if of_a_wave := mfma.product_of(form):
            return "tensor", of_a_wave.passes, 1
        case Unit.TENSOR if isinstance(form.does, WarpgroupProduct):
            return "add", 1, 1  # it only starts the work: see `product_cycles`
        case Unit.TENSOR:
            count, factor = multiply_adds(form)
            steps = count / _TENSOR_STEP / _TENSOR_RATES.get(str(factor), 1)
            return "tensor", steps, 1
        case Unit.SPECIAL if isinstance(type, Type):
            return _special(instruction, type)
        case _ if op in _CONVERSIONS and len(form.inputs) < 3:
            return _conversion(form), 1, 1
        case Unit.DOUBLE:
            return "double", *((3, 3) if op is Op.EXTREME else (1, 1))
        case Unit.HALF:
            return "half", 1, 1
        case Unit.FLOAT:
            return "integer" if op in (Op.COMPARE, Op.OTHER_TEST, Op.EXTREME) else "float", 1, 1
        case Unit.INT_MULTIPLY:
            if op in _LOW_PRODUCTS and _is_power_of_two(instruction.inputs[1]):
                return "add", words, 1  # a shift and an add in one
            if words == 2:
                return "multiply", 8 if op in _HIGH_PRODUCTS else 4, 3
            is_wide = op in (*_HIGH_PRODUCTS, Op.MUL_WIDE, Op.MAD_WIDE)
            return "multiply_wide" if is_wide else "multiply", 1, 1
        case Unit.WARP:
            if isinstance(form.does, Collective) and form.does.orders_memory:
                return "add", 1, 1
            if op in (Op.VOTE, Op.BALLOT):
                return "vote", 1, 1
            if op is Op.REDUCE:
                return "reduce", 1, 1
            return "match" if op is Op.MATCH else "shuffle", words, 1
        case Unit.INT:
            if form in _VIEWS or (op is Op.MOV and instruction.guard is None):
                return None, 1, 1
            if op in _SUMS:
                return "add", words, 1
            return "integer", words * (words if op in _WORDS_TWICE else 1), 1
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
    if moves := instruction.marks.moves:
        return repeated(costs["add"], moves)
    if form.unit is Unit.MEMORY and form.effect is not Effect.PURE:
        return costs["access"]
    name, times, chain = _classify(instruction)
    if name is None:
        return FREE
    cost = repeated(costs[name], times, chain)
    moves = 0 if instruction.marks.has_constants else _constant_moves(instruction)
    return attrs.evolve(cost, count=cost.count + moves) if moves else cost
