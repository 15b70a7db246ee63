"""Marks where a function's local variables are without a value: at its start, and after its end."""

from __future__ import annotations

from collections.abc import Mapping

from simwarp.diagnostics.source import Span
from simwarp.ir import AddressOf, Function, Imm, Instruction, Space, Variable
from simwarp.ops import opcode
from simwarp.ops.unset import Unset
from simwarp.toolchains.debug_scopes import Local
from simwarp.toolchains.libraries import is_library

_OUTLIVED = "its function has returned: let the caller own it, or return it by value"


def _mark(variable: Variable, local: Local | None, span: Span, **words: str) -> Instruction:
    type = local.type if local else None
    while type and type.kind == "array":
        type = type.element
    what = f"`{local.name}`" if local and local.name else "a variable"
    unset = Unset(what, **words, may_be_padding=type is None or type.dtype is None)
    inputs = AddressOf(variable), Imm(variable.size)
    return Instruction(opcode("unset.local"), (), inputs, span, detail=unset)


def declared_at(local: Local | None, otherwise: Span) -> Span:
    return local.span if local and local.span and not is_library(local.span.file) else otherwise


def mark_lifetimes(
    function: Function, known: Mapping[Variable, Local | None], is_kernel: bool
) -> None:
    inputs = (operand for i in function.instructions() for operand in i.inputs)
    named = {o.variable: None for o in inputs if type(o) is AddressOf}
    owned = {v: known.get(v) for v in named if v.space is Space.LOCAL}
    entry = function.blocks[0]
    entry.instructions[:0] = [
        _mark(variable, local, declared_at(local, entry.span)) for variable, local in owned.items()
    ]
    for block in () if is_kernel else function.blocks:
        if not block.successors:
            block.instructions += [
                _mark(*each, block.span, help=_OUTLIVED) for each in owned.items()
            ]
