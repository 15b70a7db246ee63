"""Marks the writes to variables that a warpgroup's product takes as its registers.

Later passes give each value a register of its own, after which nothing would show that a variable
changed while a product still had it. A variable is known by the register that it has now: the
`detail` of a product is a tuple of those that it takes, and that of a marker is a tuple of one.
"""

from __future__ import annotations

from collections.abc import Container

from simwarp.ir import Function, Instruction, Operand, Reg
from simwarp.ir.effects import WarpgroupProduct
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.passes.editing import is_copy


def _taken(product: Instruction) -> tuple[Operand, ...]:
    """The totals, and any fragment of A."""
    does = product.opcode.does
    assert isinstance(does, WarpgroupProduct)
    return product.inputs[: len(product.outputs)] + product.inputs[-4:] * does.a_in_registers


def mark_overwrites(function: Function, cells: Container[Reg] | None = None) -> None:
    """The variables are those `cells` of which a product takes a copy, or else its very registers.
    To put a product's result there, or the variable's own value, changes nothing."""
    products = [i for i in function.instructions() if isinstance(i.opcode.does, WarpgroupProduct)]
    if not products:
        return
    copied_from: dict[Operand, Operand] = {
        i.outputs[0]: i.inputs[0]
        for i in function.instructions()
        if cells is not None and is_copy(i) and i.inputs[0] in cells
    }
    watched, results = set[Operand](), {reg for i in products for reg in i.outputs}
    for product in products:
        taken = (copied_from.get(x, x if cells is None else None) for x in _taken(product))
        variables = tuple(reg for reg in taken if isinstance(reg, Reg))
        product.detail = (*(product.detail or ()), *variables)
        watched.update(variables)

    def markers(i: Instruction) -> list[Instruction]:
        source = i.inputs[0] if is_copy(i) else None
        if isinstance(i.opcode.does, WarpgroupProduct) or source in results:
            return []
        marker = opcode("wgmma.forget" if i.opcode.op is Op.UNSET else "wgmma.overwrite")
        return [
            Instruction(marker, (), (), i.span, i.guard, i.negated, detail=(reg,))
            for reg in i.outputs
            if reg in watched and (source is None or copied_from.get(source) is not reg)
        ]

    for block in function.blocks:
        block.instructions = [each for i in block.instructions for each in (*markers(i), i)]
