"""Inline assembly: what changes no value, and the instructions that our own headers ask for."""

from __future__ import annotations

import re
from collections.abc import Sequence

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.llvm.lowering import Cells, Lowering, Value
from simwarp.frontend.llvm.syntax import Assembly
from simwarp.frontend.llvm.types import Type
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import Effect, Failure, Operand, Special, Width
from simwarp.ir.effects import LANE_EFFECTS

_OURS = "; simwarp "
_HINTS = ("s_nop", "s_waitcnt", "s_setprio", "s_sleep")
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


def call_assembly(
    lowering: Lowering, assembly: Assembly, type: Type, arguments: Sequence[Value]
) -> Cells:
    if assembly.text.startswith(_OURS):
        return _own(lowering, assembly.text.removeprefix(_OURS), type, arguments)
    for line in assembly.text.splitlines():
        words = re.split(r";|//", line)[0].split()
        if words == ["s_barrier"]:
            lowering.emit("bar.sync.aligned", 0, 0)
        elif words[:1] == ["s_trap"]:
            lowering.emit("trap", detail=Failure(Kind.TRAP, "the kernel executed a trap"))
        elif words and words[0] not in _HINTS:
            raise Refusal(f"the inline assembly {words[0]} is not supported")
    # As in `asm("" : "+v"(x))`, each output is the input that is tied to it.
    constraints = assembly.constraints.split(",")
    inputs = dict(zip((each for each in constraints if each[:1] not in "=~"), arguments))
    tied = [inputs.get(str(n)) for n in range(sum(each[:1] == "=" for each in constraints))]
    if None in tied:
        raise Refusal("inline assembly has an output that it does not write")
    return tuple(cell for value in tied if value for cell in value.cells)
