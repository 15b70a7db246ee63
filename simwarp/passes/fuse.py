"""Fuses multiplies with the additions that use them, where ptxas would.

As read from its output: a product is fused only if every use of it is an addition in the same
block, and then into all of them. Products with one use go first, the left operand before the right.
"""

from __future__ import annotations

from collections import defaultdict

import attrs

from simwarp.analysis.graph import Graph
from simwarp.ir import Function, Instruction, Operand, Reg
from simwarp.ir.operations import Op
from simwarp.ops import opcode, relatives
from simwarp.passes.editing import is_copy, move


@attrs.frozen
class _Term:
    """A product that is an operand of a sum."""

    multiply: Instruction
    negated: bool
    total: Instruction
    place: int


def _is_loose(instruction: Instruction, *ops: Op) -> bool:
    return instruction.opcode.op in ops and relatives.is_loose(instruction.opcode)


def _is_product(instruction: Instruction) -> bool:
    """An approximate division ends in a multiply, and so counts."""
    loose = _is_loose(instruction, Op.MUL, Op.DIV_APPROX)
    return loose and not instruction.guard and not relatives.saturates(instruction.opcode)


def _keep_factors(product: Instruction, factors: list[Reg]) -> list[Instruction]:
    """The product's own inputs may be overwritten before the sum."""
    if product.opcode.op is Op.MUL:
        return [move(*pair, product.span) for pair in zip(factors, product.inputs)]
    form = relatives.factors_of(product.opcode)
    return [Instruction(form, tuple(factors), product.inputs, product.span)]


def _alike(a: Instruction, b: Instruction) -> bool:
    first, second = a.opcode, b.opcode
    return first.outputs == second.outputs and relatives.flushes(first) == relatives.flushes(second)


def _fusable_terms(graph: Graph) -> list[_Term]:
    terms, needed = [], set[Instruction]()
    for block in graph.order:
        products: dict[Operand, tuple[Instruction, bool]] = {}
        for user in block.instructions:
            read = [(*products[o], n) for n, o in enumerate(user.inputs) if o in products]
            if user.guard:
                needed.update(products[reg][0] for reg in user.outputs if reg in products)
            for reg in user.outputs:
                products.pop(reg, None)
            negates = bool(read) and user.opcode.op is Op.NEG and _alike(user, read[0][0])
            if read and not user.guard and (negates or is_copy(user)):
                products[user.outputs[0]] = read[0][0], read[0][1] ^ negates
            elif user.opcode.op is not Op.NOTE:
                for multiply, negated, place in read:
                    if _is_loose(user, Op.ADD, Op.SUB) and _alike(user, multiply):
                        terms.append(_Term(multiply, negated, user, place))
                    else:
                        needed.add(multiply)
            if _is_product(user):
                products[user.outputs[0]] = user, False
        if products:
            needed.update(products[reg][0] for reg in graph.live_at_end(block) if reg in products)
    return [term for term in terms if term.multiply not in needed]


def _fuse(term: _Term, factors: list[Reg]) -> list[Instruction]:
    """Rewrites the sum. Returns the negations that must come before it."""
    total, type = term.total, term.total.opcode.outputs[0]
    inputs: list[Operand] = [*factors, total.inputs[1 - term.place]]
    subtracts = total.opcode.op is Op.SUB
    negations = []
    for n, negate in (
        (0, term.negated ^ (subtracts and term.place == 1)),
        (2, subtracts and term.place == 0),
    ):
        if negate:
            negative = Reg(type.width)
            negations.append(
                Instruction(opcode(f"neg.{type}"), (negative,), (inputs[n],), total.span)
            )
            inputs[n] = negative
    total.opcode, total.inputs = relatives.fused(total.opcode), tuple(inputs)
    return negations


def fuse_multiplies(function: Function) -> None:
    if not any(_is_product(instruction) for instruction in function.instructions()):
        return
    by_product = defaultdict[Instruction, list[_Term]](list)
    for term in _fusable_terms(Graph(function)):
        by_product[term.multiply].append(term)
    before: dict[Instruction, list[Instruction]] = {}
    for multiply, terms in sorted(by_product.items(), key=lambda item: len(item[1]) > 1):
        totals = {term.total for term in terms}
        if len(totals) == len(terms) and not any(total in before for total in totals):
            factors = [Reg(multiply.outputs[0].width) for _ in multiply.inputs]
            before[multiply] = _keep_factors(multiply, factors)
            before |= {term.total: _fuse(term, factors) for term in terms}
    for block in function.blocks:
        block.instructions = [
            new for old in block.instructions for new in (*before.get(old, ()), old)
        ]
