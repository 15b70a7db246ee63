"""Keeps small local arrays in registers, as ptxas does even when an index is not a constant."""

from __future__ import annotations

from simwarp.analysis.graph import Graph
from simwarp.ir import AddressOf, Function, Space
from simwarp.ir.effects import MEMORY_EFFECTS
from simwarp.timing.assembler.marks import mark

_ALWAYS = 4
_OUTSIDE_LOOPS = 32
"""Words, up to which it does so always, and if no index in a loop varies."""


def keep_arrays_in_registers(function: Function) -> int:
    """Returns the registers that this takes. The accesses still run, but are priced as moves."""
    variables = {
        operand.variable
        for instruction in function.instructions()
        for operand in instruction.inputs
        if isinstance(operand, AddressOf) and operand.variable.space is Space.LOCAL
    }
    words = sum(-(-variable.size // 4) for variable in variables)
    if not 0 < words <= _OUTSIDE_LOOPS:
        return 0
    graph = Graph(function)
    accesses = [
        (access, not isinstance(access.inputs[0], AddressOf), block in graph.loop_of)
        for block in graph.order
        for access in block.instructions
        if access.opcode.effect in MEMORY_EFFECTS and access.opcode.space is Space.LOCAL
    ]
    if not accesses or (
        words > _ALWAYS and any(varies and looped for _, varies, looped in accesses)
    ):
        return 0
    for access, varies, _ in accesses:  # a comparison and a guarded move for each element
        mark(access, moves=2 * words if varies else 1)
    return words
