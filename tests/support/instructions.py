"""Runs single instructions on the seeded operands."""

import hashlib
import json
import lzma
import random
from functools import cache
from pathlib import Path

import attrs
import numpy as np

from simwarp.ir import Effect
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.types import PRED
from simwarp.ops import opcode
from simwarp.ops.handlers import evaluate
from tests.support.operands import COUNT, operands

RECORDING = Path(__file__).parents[1] / "ops" / "h100_instructions.json.xz"


@cache
def lane_wise(name):
    """The instruction; for an atomic, a pure one from the old value and operands to the new."""
    form = opcode(name)
    if form.effect != Effect.ATOMIC:
        return form
    type, mode = form.modifiers["type"], form.modifiers["mode"]

    def body(old, *values):
        in_global = old.constant(form.modifiers["space"] == "global", PRED)
        facts = {"in_global": in_global, "found": old.constant(True, PRED)}
        return form.definition.body(old, *values, mode=mode, type=type, **facts)

    return attrs.evolve(
        form,
        name=f"pure.{name}",
        does=Pure(Spread.LANE),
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


def recording():
    """For each form, its constant operand and the digest of what an H100 gave."""
    return json.loads(lzma.decompress(RECORDING.read_bytes()))["forms"]


def run_masked(name, inputs, warp_size):
    """The outputs under a seeded mask, as lists of integers, and the indices of the active lanes.

    Fails if a lane outside the mask is written.
    """
    mask = random.Random(f"{name}/{warp_size}").getrandbits(warp_size)
    form = lane_wise(name)
    outputs = evaluate(form, *inputs, mask=mask, warp_size=warp_size, background=1)
    active = np.array([mask >> lane % warp_size & 1 for lane in range(len(inputs[0]))], bool)
    assert all((output[~active] == 1).all() for output in outputs)
    return [output.astype(np.uint64).tolist() for output in outputs], np.flatnonzero(active)


def assert_agrees(name, reference, warp_size, every=1):
    """Checks a form against a function from one lane's bits to its outputs' bits.

    The reference may give a function instead of an output, to judge it.
    """
    form = lane_wise(name)
    inputs = [column[::every] for column in operands(form.inputs, seed=warp_size)]
    outputs, active = run_masked(name, inputs, warp_size)
    rows = list(zip(*(column.tolist() for column in inputs)))
    for lane in active:
        expected = reference(*rows[lane])
        expected = expected if isinstance(expected, tuple) else (expected,)
        for output, want, type in zip(outputs, expected, form.outputs, strict=True):
            agrees = want(output[lane]) if callable(want) else output[lane] == want % 2**type.bits
            assert agrees, f"{name} of {list(map(hex, rows[lane]))} gave {output[lane]:#x}"


def digest(outputs):
    return hashlib.sha256(outputs.astype("<u8").tobytes()).hexdigest()[:12]
