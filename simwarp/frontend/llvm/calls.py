"""Calls: of functions, of intrinsics, and of what the runtime gives every module."""

from __future__ import annotations

import inspect
import re
from collections.abc import Sequence
from functools import cache, partial

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.llvm.assembly import call_assembly
from simwarp.frontend.llvm.casts import generic
from simwarp.frontend.llvm.lowering import (
    INTRINSICS,
    Call,
    Cells,
    Lowering,
    Value,
    intrinsic,
    lowers,
    malformed,
    registers_for,
)
from simwarp.frontend.llvm.memory import Address, store
from simwarp.frontend.llvm.syntax import Assembly, Global, Routine, Statement
from simwarp.frontend.llvm.types import PRIVATE, Pointer, Struct, Type
from simwarp.frontend.ptx.externals import fail_assertion, free, malloc
from simwarp.frontend.ptx.names import FunctionName
from simwarp.frontend.ptx.printf import print_counting_bytes
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import AddressOf, Arg, Failure, Imm, Operand, Space, Variable

GRID_BARRIER = 4096
"""The place of a hidden argument, after the most bytes that HIP allows for the others."""
_OVERLOADS = re.compile(r"(\.(v\d+)?(i\d+|b?f16|f32|f64|p\d+))+$")
_signature = cache(inspect.signature)


def _fits(routine: Routine, type: Type, arguments: Sequence[Value]) -> bool:
    types = [each.type for each in routine.arguments], routine.result
    return not routine.is_kernel and types == ([each.type for each in arguments], type)


def _external(lowering: Lowering, symbol: str, type: Type, arguments: Sequence[Value]) -> Cells:
    name = symbol if symbol in INTRINSICS else _OVERLOADS.sub("", symbol)
    if name not in INTRINSICS:
        if name.startswith(("llvm.", "__ocml_", "__ockl_")):
            raise Refusal(f"{name} is not supported")
        raise Refusal(f"{FunctionName.of(symbol).name} is not defined in this module")
    try:
        given = _signature(INTRINSICS[name]).bind(lowering, Call(name, type), *arguments)
    except TypeError:
        raise malformed(f"{name} does not take {len(arguments)} arguments") from None
    try:
        return tuple(INTRINSICS[name](*given.args) or ())
    except Refusal as refusal:
        raise Refusal(f"{name}: {refusal}") from None


@lowers("call")
def call(lowering: Lowering, statement: Statement) -> Value:
    (callee, *given), type, linker = statement.operands, statement.type, lowering.linker
    target = callee.value
    if isinstance(target, Global) and target.name.startswith(("llvm.lifetime.", "llvm.dbg.")):
        return Value(type, ())
    arguments = [lowering.read(each) for each in given]
    if isinstance(target, Assembly):
        return Value(type, call_assembly(lowering, target, type, arguments))
    routine = linker.routine(target.name) if isinstance(target, Global) else None
    if isinstance(target, Global) and routine is None:
        return Value(type, _external(lowering, target.name, type, arguments))
    inputs: list[Operand] = [cell for each in arguments for cell in lowering.copied(each)]
    outputs = registers_for(type)
    if routine is None:
        units = [linker.unit(f) for f in linker.outline.pointed_to if _fits(f, type, arguments)]
        functions, pointer = tuple(unit.function for unit in units), lowering.read(callee).one
        lowering.emit("call.indirect", pointer, *inputs, outputs=outputs, detail=functions)
    elif routine.is_variadic:
        raise Refusal(f"{FunctionName.of(routine.name).name}: variadic functions are not supported")
    elif _fits(routine, type, arguments):
        units = [linker.unit(routine, lowering.builder.span)]
        lowering.emit("call", *inputs, outputs=outputs, detail=units[0].function)
    else:
        raise malformed(f"the call does not match {FunctionName.of(routine.name).name}")
    lowering.unit.callees += units
    return Value(type, outputs)


@intrinsic("llvm.", "assume experimental.noalias.scope.decl prefetch sideeffect donothing")
def hint(lowering: Lowering, call: Call, *_: Value) -> None:
    pass


@intrinsic("llvm.", "expect expect.with.probability launder.invariant.group")
def unchanged(lowering: Lowering, call: Call, value: Value, *_: Value) -> Cells:
    return value.cells


@intrinsic("llvm.", "is.constant")
def is_constant(lowering: Lowering, call: Call, _: Value) -> Cells:
    return (Imm(0),)


@intrinsic("llvm.", "ptrmask")
def masked_pointer(lowering: Lowering, call: Call, pointer: Value, mask: Value) -> Cells:
    return lowering.emit(f"and.b{pointer.type.bits}", pointer.one, mask.one)


@intrinsic("llvm.", "trap debugtrap")
def trap(lowering: Lowering, call: Call) -> None:
    lowering.emit("trap", detail=Failure(Kind.TRAP, "the kernel executed a trap"))


@intrinsic("", "__assert_fail")
def assertion(lowering: Lowering, call: Call, condition: Value, *_: Value) -> None:
    lowering.emit("trap", *lowering.copied(condition), detail=fail_assertion)


@intrinsic("", "__simwarp_grid_barrier")
def grid_barrier(lowering: Lowering, call: Call) -> Cells:
    """Its address, which is null unless the launch is cooperative."""
    lowering.unit.has_grid_barrier = True
    return (Arg(GRID_BARRIER, 8),)


@intrinsic("", "malloc free")
def heap(lowering: Lowering, call: Call, argument: Value) -> Cells:
    detail = partial(malloc, lowering.linker.heap) if call.name == "malloc" else free
    outputs = registers_for(call.type)
    return lowering.emit(call.name, *lowering.copied(argument), outputs=outputs, detail=detail)


@intrinsic("", "printf")
def printf(lowering: Lowering, call: Call, format: Value, *arguments: Value) -> Cells:
    type = Struct(tuple(each.type for each in arguments))
    packed: Operand = Imm(0)
    if type.size:
        place = AddressOf(Variable("the arguments of printf", Space.LOCAL, type.offsets[-1], 8))
        values = Value(type, tuple(cell for each in arguments for cell in each.cells))
        store(lowering, Address(place, ".local"), values, 8)
        packed = generic(lowering, Value(Pointer(PRIVATE), (place,)))
    inputs, outputs = (*lowering.copied(format), packed), registers_for(call.type)
    return lowering.emit("printf", *inputs, outputs=outputs, detail=print_counting_bytes)
