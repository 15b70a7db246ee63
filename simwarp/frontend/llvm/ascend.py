"""The checks that Ascend C's headers ask for, and the rule for a kernel that starts threads."""

from __future__ import annotations

from collections.abc import Iterator

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.lazy_functions import Problem
from simwarp.frontend.llvm.lowering import Call, Lowering, Value, intrinsic
from simwarp.frontend.shuffles import INACTIVE_SOURCE, wrong_width
from simwarp.ir import Effect, Failure, Function, Operand, Program, Space, Special
from simwarp.ir.operations import Op

_LANES = 32
_WRONG_OPERAND = Failure(
    Kind.INVALID_OPERAND, f"a shuffle's operand must be from 0 to {_LANES - 1}, not {{0}}"
)
_WRONG_BLOCK = Failure(
    Kind.INVALID_OPERAND,
    "the vector function asks for {0} x {1} x {2} threads, which is not the launch's block",
    "launch the kernel with that block, and give all its vector functions the same",
)
_VECTOR_FUNCTION = "__simwarp_vector_function"


@intrinsic("__simwarp_", "expect_shuffle")
def expect_shuffle(
    lowering: Lowering, call: Call, operand: Value, width: Value, source: Value
) -> None:
    def check(broken: Operand, failure: Failure, shown: Value) -> None:
        lowering.emit("check", *lowering.copied(shown), guard=broken, detail=failure)

    check(lowering.value("setp.ge.u64", operand.one, _LANES), _WRONG_OPERAND, operand)
    less = lowering.value("sub.u64", width.one, 1)
    stray = lowering.value("and.b64", less, lowering.value("or.b64", width.one, -_LANES))
    failure = Failure(Kind.INVALID_OPERAND, wrong_width(_LANES))
    check(lowering.value("setp.ne.b64", stray, 0), failure, width)
    lanes = lowering.value("shr.u32", lowering.value("activemask.b32"), source.one)
    is_absent = lowering.value("setp.eq.b32", lowering.value("and.b32", lanes, 1), 0)
    check(is_absent, INACTIVE_SOURCE, source)


@intrinsic("__simwarp_", "expect_block")
def expect_block(lowering: Lowering, call: Call, x: Value, y: Value, z: Value) -> None:
    shown = [cell for each in (x, y, z) for cell in lowering.copied(each)]
    for axis, extent in zip("xyz", shown):
        differs = lowering.value("setp.ne.b32", extent, Special(f"ntid.{axis}"))
        lowering.emit("trap", *shown, guard=differs, detail=_WRONG_BLOCK)


def _starts_threads(function: Function) -> bool:
    return _VECTOR_FUNCTION in function.name


def effects_outside_threads(program: Program) -> Iterator[Problem]:
    """On an NPU, the code around `asc_vf_call` runs once for a block. Here each thread runs it,
    which comes to the same only if it changes nothing."""
    if not any(map(_starts_threads, program.functions())):
        return
    around = [program.kernel]
    for function in around:
        around += [f for f in function.callees() if f not in around and not _starts_threads(f)]
        for instruction in function.instructions():
            form = instruction.opcode
            writes = form.effect in (Effect.STORE, Effect.ATOMIC) and form.space is not Space.LOCAL
            if writes or form.op is Op.PRINT:
                what = "a write to memory" if writes else "printf"
                yield (
                    instruction.span,
                    f"{what} outside the kernel's vector functions is not supported",
                )
