"""Native code for each form that works on lanes alone, generated on first use."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, partial
from typing import Any

import llvmlite.binding
import numpy as np
from numpy.typing import NDArray

from simwarp.ir import Effect, Opcode, Type, Width
from simwarp.native import cache as objects
from simwarp.native.structs import address_of
from simwarp.native.units import callable_at
from simwarp.ops.emitter import OPERANDS_AT, Emitter
from simwarp.ops.lanes import I64, Lanes
from simwarp.ops.table import run_body

SOURCES = ("ops/*.py", "ir/effects.py", "ir/opcode.py", "ir/types.py", "native/cache.py")
"""All that goes into such a handler."""

_addresses: dict[tuple[Opcode, int], int] = {}


def lane_handlers(forms: Iterable[Opcode], lanes: int) -> dict[Opcode, int]:
    """Their addresses."""
    wanted = dict.fromkeys(forms)
    if missing := {f"{form}/{lanes}": form for form in wanted if (form, lanes) not in _addresses}:
        builders = {name: partial(_generate, name, form, lanes) for name, form in missing.items()}
        objects.load(objects.source_digest(*SOURCES), builders)
        _addresses.update(zip([(f, lanes) for f in missing.values()], objects.addresses(builders)))
    return {form: _addresses[form, lanes] for form in wanted}


def lane_inputs(opcode: Opcode) -> tuple[Type, ...]:
    return opcode.inputs[:-1] if opcode.effect is Effect.COLLECTIVE else opcode.inputs


def results_of(opcode: Opcode, inputs: Iterable[Lanes], active: Lanes | None) -> list[Lanes]:
    results = run_body(opcode, *inputs, active=active)
    return [results] if isinstance(results, Lanes) else list(results or ())


@cache
def handler_size(opcode: Opcode, lanes: int) -> int:
    """In LLVM instructions, before it is optimised."""
    function = _emit("handler", opcode, lanes).builder.function
    return sum(len(block.instructions) for block in function.blocks)


def _generate(symbol: str, opcode: Opcode, lanes: int) -> Any:
    return llvmlite.binding.parse_assembly(str(_emit(symbol, opcode, lanes).module))


def _emit(symbol: str, opcode: Opcode, lanes: int) -> Emitter:
    emitter = Emitter(symbol, lanes, len(opcode.outputs))
    inputs = [emitter.read(emitter.input_row(n), t) for n, t in enumerate(lane_inputs(opcode))]
    rows = [emitter.output_row(place) for place in range(emitter.outputs)]
    active = Lanes.from_mask(emitter.builder, emitter.mask, lanes)
    emitter.write(rows, results_of(opcode, inputs, active), opcode.outputs)
    emitter.builder.ret(I64(0))
    return emitter


def evaluate(
    opcode: Opcode, *inputs: Any, mask: int | None = None, warp_size: int = 32, background: int = 0
) -> list[NDArray[Any]]:
    """Runs one pure, cross-lane or collective instruction, with no engine around it.

    Each input is an array of bits (or of floats, or of bools for a predicate), one element a lane,
    for as many warps as it takes; a collective's member mask is left out. Outputs are unsigned
    integers as wide as their type, or bools. Lanes outside `mask` keep `background`.
    """
    count = max((np.size(values) for values in inputs), default=warp_size)
    warps, types = -(-count // warp_size), (*opcode.outputs, *lane_inputs(opcode))
    rows = np.zeros((warps, len(types), warp_size), np.uint64)
    given = [background] * len(opcode.outputs) + list(inputs)
    for place, (type, values) in enumerate(zip(types, given, strict=True)):
        values = np.asarray(values)
        bits = values if values.dtype.kind in "iub" else values.view(f"u{values.itemsize}")
        lanes = np.resize(bits, (warps, warp_size))
        if type.width is Width.PRED:
            packed = np.packbits(lanes != 0, axis=1, bitorder="little")
            rows[:, place].view(np.uint8)[:, : warp_size // 8] = packed
        else:
            rows[:, place].view(f"u{type.width // 8}")[:, :warp_size] = lanes

    handler = callable_at(lane_handlers([opcode], warp_size)[opcode], 4)
    offsets = np.arange(len(types), dtype=np.int32) * (8 * warp_size)
    instr = np.array([0] * (OPERANDS_AT // 8) + [address_of(offsets)], np.int64)
    first, active = address_of(rows), (1 << warp_size) - 1 if mask is None else int(mask)
    for warp in range(warps):
        handler(address_of(instr), first + warp * rows.strides[0], 0, active)

    outputs = []
    for place, type in enumerate(opcode.outputs):
        if type.width is Width.PRED:
            lanes = np.unpackbits(rows[:, place].view(np.uint8), 1, warp_size, "little").view(bool)
        else:
            lanes = (
                rows[:, place].view(f"u{type.width // 8}")[:, :warp_size].astype(f"u{type.size}")
            )
        outputs.append(lanes.reshape(-1)[:count])
    return outputs
