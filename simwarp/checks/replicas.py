"""Races that Triton's compiler makes on purpose.

A tensor with fewer elements than the block has threads is replicated: several threads load and
compute each element. All may write it to shared memory, but only one stores it to global memory.
"""

from __future__ import annotations

from simwarp.checks.dataflow import Dataflow
from simwarp.ir import Effect, Imm, Instruction, Operand, Reg, Special
from simwarp.ir.operations import Op
from simwarp.ops import opcode

_BOTH = opcode("and.pred")
_PASSING = (Effect.PURE, Effect.CROSS_LANE, Effect.COLLECTIVE, Effect.LOAD)


def is_spare_read(flow: Dataflow, load: Instruction, store: Instruction) -> bool:
    """Whether a thread whose load races with another's store throws its value away.

    If both use one address, the reader would store there too, which is a race of its own, unless
    the store's guard marks it as a replica. Then nothing under the same mark sees its value.
    """
    if load.opcode.effect is not Effect.LOAD or store.guard is None or store.negated:
        return False
    if (_origin(flow, load.inputs[0]), load.offset) != (
        _origin(flow, store.inputs[0]),
        store.offset,
    ):
        return False
    needed = _conditions(flow, store)
    needed = {reg for reg in needed if _is_of_thread_alone(flow, reg)} or needed
    return all(needed <= _conditions(flow, use) for use in _final_uses(flow, load))


def _sole_writer(flow: Dataflow, operand: Operand) -> Instruction | None:
    pc = flow.uses.sole_writer(operand)
    return None if pc is None else flow.flat.instructions[pc]


def _origin(flow: Dataflow, operand: Operand) -> Operand:
    seen = {operand}
    while (writer := _sole_writer(flow, operand)) and writer.opcode.op is Op.MOV:
        if (operand := writer.inputs[0]) in seen:
            break
        seen.add(operand)
    return operand


def _conditions(flow: Dataflow, instruction: Instruction) -> set[Operand]:
    """Predicates that are all true where it runs."""
    found: list[Operand] = []
    if instruction.guard is not None and not instruction.negated:
        found.append(_origin(flow, instruction.guard))
    for predicate in found:
        writer = _sole_writer(flow, predicate)
        if writer and writer.opcode is _BOTH:
            found += {_origin(flow, part) for part in writer.inputs}.difference(found)
    return set(found)


def _is_of_thread_alone(flow: Dataflow, predicate: Operand) -> bool:
    steps = [flow.flat.instructions[pc] for pc in flow.sources([predicate])]
    leaves = {o for step in steps for o in step.inputs if not isinstance(o, Reg | Imm)}
    return leaves == {Special.TID_X} and all(step.opcode.effect is Effect.PURE for step in steps)


def _final_uses(flow: Dataflow, load: Instruction) -> list[Instruction]:
    """The stores, branches and calls that depend on it."""
    reached = flow.uses.dependents(load.outputs, lambda use: use.outputs)
    uses = (flow.flat.instructions[pc] for pc in reached)
    return [use for use in uses if use.opcode.effect not in _PASSING]
