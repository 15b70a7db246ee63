"""Inline assembly: hints, plain arithmetic, and the instructions that our own headers ask for."""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.llvm.lowering import Cells, Lowering, Value
from simwarp.frontend.llvm.syntax import Assembly
from simwarp.frontend.llvm.types import Struct, Type
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import Effect, Failure, Imm, Operand, Special, Width
from simwarp.ir.effects import LANE_EFFECTS

_OURS = "; simwarp "
_HINTS = ("s_nop", "s_waitcnt", "s_setprio", "s_sleep")
_ARITHMETIC = {
    **{f"v_{name}_f32": f"{name}.rn.f32" for name in ("add", "sub", "mul", "fma")},
    **{f"v_{name}_b32": f"{name}.b32" for name in ("mov", "and", "or", "xor", "not")},
    **{f"v_{name}_u32": f"{name}.u32" for name in ("add", "sub", "min", "max")},
    **{f"v_{name}_{a}32": f"{name}.{b}32" for name in ("min", "max") for a, b in ("ff", "is")},
    "v_fmac_f32": "fma.rn.f32",
    "v_mul_lo_u32": "mul.lo.u32",
    "v_mul_hi_u32": "mul.hi.u32",
    "v_readfirstlane_b32": "v_readfirstlane_b32",
}
_SPECIALS = {special.value: special for special in Special}


def _own(lowering: Lowering, name: str, type: Type, arguments: Sequence[Value]) -> Cells:
    """An entry of the op table, whose predicates C++ holds as integers."""
    if name in _SPECIALS:
        return (_SPECIALS[name],)
    form = lowering.opcode(name)
    fits = len(form.outputs) == 1 and len(form.inputs) == len(arguments)
    if form.effect not in (*LANE_EFFECTS, Effect.BARRIER) or not fits:
        raise Refusal(f"{name} is not supported in inline assembly")
    inputs: list[Operand] = [
        lowering.value("setp.ne.b32", given.one, 0) if wanted.width is Width.PRED else given.one
        for given, wanted in zip(arguments, form.inputs)
    ]
    result = Value(type, lowering.emit(name, *inputs))
    return (lowering.resize(result.one, 1, 32),) if form.outputs[0].bits == 1 else result.cells


def _source(lowering: Lowering, text: str, operands: dict[str, Value | None]) -> Operand:
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,9}|0x[0-9a-fA-F]{1,8})", text):
        return Imm(int(text, 0) % (1 << 32))
    if re.fullmatch(r"-?[0-9]{1,9}\.[0-9]+", text):
        return Imm(int.from_bytes(struct.pack(">f", float(text))))
    if (value := operands.get(text)) is None or value.type.bits != 32:
        raise Refusal(f"the operand {text} is not supported in inline assembly")
    return lowering.words(value)[0]


def call_assembly(
    lowering: Lowering, assembly: Assembly, type: Type, arguments: Sequence[Value]
) -> Cells:
    if assembly.text.startswith(_OURS):
        return _own(lowering, assembly.text.removeprefix(_OURS), type, arguments)
    constraints = [each for each in assembly.constraints.split(",") if each[:1] not in "~"]
    count = sum(each[0] == "=" for each in constraints)
    types = {f"${n}": t for n, t in enumerate(type.members if isinstance(type, Struct) else [type])}
    # As in `asm("" : "+v"(x))`, an output starts as the input that is tied to it.
    tied = dict(zip(constraints[count:], arguments))
    operands = {f"${n}": tied.get(str(n)) for n in range(count)}
    operands |= {f"${n}": value for n, value in enumerate(arguments, count)}
    for line in assembly.text.splitlines():
        name, *rest = re.split(r";|//", line)[0].split(maxsplit=1) or [""]
        output, *sources = (each.strip() for each in "".join(rest).split(","))
        plain = re.sub(r"_e(32|64)$", "", name)
        if name == "s_barrier":
            lowering.emit("bar.sync.aligned", 0, 0)
        elif name == "s_trap":
            lowering.emit("trap", detail=Failure(Kind.TRAP, "the kernel executed a trap"))
        elif plain in _ARITHMETIC and count and output in types and types[output].bits == 32:
            sources += [output] * (plain == "v_fmac_f32")
            words = lowering.emit(
                _ARITHMETIC[plain], *(_source(lowering, each, operands) for each in sources)
            )
            operands[output] = Value(types[output], lowering.from_words(words, types[output]))
        elif name and name not in _HINTS:
            raise Refusal(f"the inline assembly {name} is not supported")
    results = [operands[f"${n}"] for n in range(count)]
    if None in results:
        raise Refusal("inline assembly has an output that it does not write")
    return tuple(cell for value in results if value for cell in value.cells)
