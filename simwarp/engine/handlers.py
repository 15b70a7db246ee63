"""Native code for each form of an instruction, generated from its definition on first use."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import attrs
import llvmlite.binding
import numpy as np
from numpy.typing import NDArray

from simwarp.engine.emitter import Emitter
from simwarp.engine.movers import Mover
from simwarp.engine.state import Instr
from simwarp.ir import Effect, Opcode, Type, Width
from simwarp.native import cache as objects
from simwarp.native.structs import address_of
from simwarp.native.units import callable_at
from simwarp.ops.lanes import I64, Lanes
from simwarp.ops.table import call_with

MEMORY_EFFECTS = (Effect.LOAD, Effect.STORE, Effect.ATOMIC)
LANE_EFFECTS = (Effect.PURE, Effect.CROSS_LANE, Effect.COLLECTIVE)
_SOURCES = (
    "ops/*.py",
    *(f"engine/{name}.py" for name in ("emitter", "handlers", "movers", "state")),
    "ir/addresses.py",
    "ir/opcode.py",
    "ir/types.py",
    "native/cache.py",
    "native/structs.py",
)


@attrs.frozen(cache_hash=True)
class Variant:
    opcode: Opcode
    lanes: int
    address_width: Width = Width.DOUBLE
    concurrent: bool = False
    """An atomic that other host threads may run at the same time."""

    @property
    def symbol(self) -> str:
        return f"{self.opcode}/{self.lanes}/{self.address_width}/{self.concurrent}"


_addresses: dict[Variant, int] = {}


def handler_addresses(variants: Iterable[Variant]) -> dict[Variant, int]:
    wanted = dict.fromkeys(variants)
    if missing := [variant for variant in wanted if variant not in _addresses]:
        builders = {variant.symbol: partial(_generate, variant) for variant in missing}
        objects.load(objects.source_digest(*_SOURCES), builders)
        _addresses.update(zip(missing, objects.addresses(builders)))
    return {variant: _addresses[variant] for variant in wanted}


def _lane_inputs(opcode: Opcode) -> tuple[Type, ...]:
    return opcode.inputs[:-1] if opcode.effect is Effect.COLLECTIVE else opcode.inputs


def _generate(variant: Variant) -> Any:
    opcode = variant.opcode
    emitter: Emitter
    if opcode.effect in MEMORY_EFFECTS:
        emitter = Mover(variant.symbol, opcode, variant.lanes, variant.concurrent)
        emitter.emit(variant.address_width)
    else:
        emitter = Emitter(variant.symbol, variant.lanes, len(opcode.outputs))
        inputs = [emitter.read(emitter.input_row(n), t) for n, t in enumerate(_lane_inputs(opcode))]
        rows = [emitter.output_row(place) for place in range(emitter.outputs)]
        active = Lanes.from_mask(emitter.builder, emitter.mask, variant.lanes)
        results = call_with(opcode.definition.body, {**opcode.modifiers, "active": active}, *inputs)
        results = [results] if isinstance(results, Lanes) else list(results or ())
        emitter.write(rows, results, opcode.outputs)
        emitter.builder.ret(I64(0))
    return llvmlite.binding.parse_assembly(str(emitter.module))


def evaluate(
    opcode: Opcode, *inputs: Any, mask: int | None = None, warp_size: int = 32, background: int = 0
) -> list[NDArray[Any]]:
    """Runs one pure, cross-lane or collective instruction, with no engine around it.

    Each input is an array of bits (or of floats, or of bools for a predicate), one element a lane,
    for as many warps as it takes; a collective's member mask is left out. Outputs are unsigned
    integers as wide as their type, or bools. Lanes outside `mask` keep `background`.
    """
    count = max((np.size(values) for values in inputs), default=warp_size)
    warps, types = -(-count // warp_size), (*opcode.outputs, *_lane_inputs(opcode))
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

    variant = Variant(opcode, warp_size)
    handler = callable_at(handler_addresses([variant])[variant], 4)
    instr = Instr().fill(operands=np.arange(len(types), dtype=np.int32) * (8 * warp_size))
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
