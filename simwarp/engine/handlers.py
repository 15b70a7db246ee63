"""The native code of each instruction. That of a load, store or atomic knows the engine's state."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import attrs
import llvmlite.binding

from simwarp.engine.movers import Mover
from simwarp.engine.state import Instr
from simwarp.ir import Opcode, Width
from simwarp.ir.effects import MEMORY_EFFECTS
from simwarp.native import cache as objects
from simwarp.ops.emitter import OPERANDS_AT
from simwarp.ops.handlers import SOURCES as LANE_SOURCES
from simwarp.ops.handlers import lane_handlers

SOURCES = (
    *LANE_SOURCES,
    *(f"engine/{name}.py" for name in ("handlers", "movers", "state")),
    "ir/addresses.py",
    "native/structs.py",
)
assert vars(Instr)["operands"].offset == OPERANDS_AT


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
    missing = [variant for variant in wanted if variant not in _addresses]
    on_lanes = [variant for variant in missing if variant.opcode.effect not in MEMORY_EFFECTS]
    for lanes in {variant.lanes for variant in on_lanes}:
        alike = [variant for variant in on_lanes if variant.lanes == lanes]
        found = lane_handlers([variant.opcode for variant in alike], lanes)
        _addresses.update({variant: found[variant.opcode] for variant in alike})
    if movers := [variant for variant in missing if variant.opcode.effect in MEMORY_EFFECTS]:
        builders = {variant.symbol: partial(_generate, variant) for variant in movers}
        objects.load(objects.source_digest(*SOURCES), builders)
        _addresses.update(zip(movers, objects.addresses(builders)))
    return {variant: _addresses[variant] for variant in wanted}


def _generate(variant: Variant) -> Any:
    mover = Mover(variant.symbol, variant.opcode, variant.lanes, variant.concurrent)
    mover.emit(variant.address_width)
    return llvmlite.binding.parse_assembly(str(mover.module))
