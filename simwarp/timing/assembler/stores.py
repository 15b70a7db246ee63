"""Finds global stores that follow each other at once from one address register, as those to the
fields of a structure do. L1 may merge them."""

from __future__ import annotations

from simwarp.ir import Effect, Function, Instruction, Space
from simwarp.timing.assembler.marks import mark
from simwarp.timing.assembler.widen import is_ordinary

_HARMLESS = (Effect.PURE, Effect.NOTE)


def _is_global_store(instruction: Instruction) -> bool:
    form = instruction.opcode
    is_plain = form.effect is Effect.STORE and is_ordinary(form)
    return is_plain and form.space is Space.GLOBAL and not instruction.marks.indexed


def chain_stores(function: Function) -> None:
    for block in function.blocks:
        last: Instruction | None = None
        has_loaded = False
        for instruction in block.instructions:
            form = instruction.opcode
            has_loaded |= form.effect is Effect.LOAD and form.space is Space.GLOBAL
            has_loaded &= form.effect is not Effect.BARRIER
            if _is_global_store(instruction):
                base, offset = instruction.inputs[0], instruction.offset
                if last and last.inputs[0] == base and last.offset != offset:
                    mark(last, leads=True, after_loads=has_loaded)
                    mark(instruction, follows=True, after_loads=has_loaded)
                last = instruction
            elif last and (form.effect not in _HARMLESS or last.inputs[0] in instruction.outputs):
                last = None
