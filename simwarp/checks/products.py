"""The checks of a warpgroup's products: a second watcher, which adds to the checker's records."""

from __future__ import annotations

import ctypes

import numpy as np

from simwarp.checks.native.products import state
from simwarp.checks.native.state import Monitor
from simwarp.engine.execution import Execution
from simwarp.engine.state import Watcher
from simwarp.ir import Effect, Instruction, Program, Reg
from simwarp.ir.effects import WarpgroupStep
from simwarp.ir.operations import Op
from simwarp.native.units import entry_points

_BY_OP: dict[Op | None, int] = {
    **dict.fromkeys((Op.MOV, Op.SELECT, Op.PACK, Op.UNPACK), state.COPIES),
    Op.OVERWRITE: state.OVERWRITES,
    Op.FORGET: state.FORGETS,
    Op.UNSET: state.COPIES,
    Op.UNSET_LOCAL: state.UNSETS_LOCAL,
}


def hooks() -> dict[str, int]:
    return entry_points("simwarp.checks.native.products.hooks", "on_access", "on_event", "on_step")


def _role(instruction: Instruction) -> int:
    form = instruction.opcode
    if form.op in _BY_OP:
        return _BY_OP[form.op]
    if isinstance(form.does, WarpgroupStep) or form.effect in (Effect.NOTE, Effect.CONTROL):
        return state.PASSES
    return state.STORES if form.effect is Effect.STORE else state.COMPUTES


def _variables(instruction: Instruction) -> tuple[Reg, ...]:
    """See `passes.overwrites`."""
    form = instruction.opcode
    names_some = isinstance(form.does, WarpgroupStep) or form.op in (Op.OVERWRITE, Op.FORGET)
    return instruction.detail or () if names_some else ()


def watch_products(
    execution: Execution, monitor: Monitor, program: Program, worker: int | None
) -> state.Products:
    """The result must outlive the run."""
    code = execution.encoded.flat.instructions
    named, numbers = [*map(_variables, code)], dict[Reg, int]()
    variables = [numbers.setdefault(reg, len(numbers)) for regs in named for reg in regs]
    products = state.Products(variable_count=len(numbers)).fill(
        in_source_order=program.in_source_order,
        is_tritons=program.replicates,
        monitor=monitor,
        roles=np.array([*map(_role, code)], np.uint8),
        variables=np.array(variables, np.int64),
        first_variable=np.cumsum([0, *map(len, named)], dtype=np.int64),
    )
    execution.watch(Watcher(**hooks(), state=ctypes.addressof(products)), worker)
    return products
