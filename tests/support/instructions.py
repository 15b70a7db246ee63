"""Runs single instructions on the seeded operands."""

import hashlib
from functools import cache
from pathlib import Path

import attrs
import numpy as np

from simwarp.engine.handlers import evaluate
from simwarp.engine.ops import opcode
from simwarp.ir import Effect
from simwarp.ir.types import PRED
from tests.support.operands import COUNT, operands

RECORDING = Path(__file__).parents[1] / "engine" / "ops" / "h100_instructions.json.xz"


@cache
def lane_wise(name):
    """The instruction; for an atomic, a pure one from the old value and operands to the new."""
    form = opcode(name)
    if form.effect != Effect.ATOMIC:
        return form
    type, mode = form.modifiers["type"], form.modifiers["mode"]

    def body(old, *values):
        in_global = old.constant(form.modifiers["space"] == "global", PRED)
        return form.definition.body(old, *values, mode=mode, type=type, in_global=in_global)

    return attrs.evolve(
        form,
        name=f"pure.{name}",
        effect=Effect.PURE,
        outputs=(type,),
        inputs=(type,) * (3 if mode == "cas" else 2),
        definition=attrs.evolve(form.definition, body=body),
    )


def simulate(name, constant=None):
    """The inputs and outputs of a recorded case. `constant` is its fourth operand."""
    form = lane_wise(name)
    inputs = operands(form.inputs)
    if constant is not None:
        inputs[3] = np.full(COUNT, constant, np.uint64)
    return inputs, np.array(evaluate(form, *inputs), np.uint64)


def digest(outputs):
    return hashlib.sha256(outputs.astype("<u8").tobytes()).hexdigest()[:12]
