"""A program's code with its hot stretches compiled."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import attrs
import llvmlite.binding
from numpy.typing import NDArray

from simwarp.engine import handlers, state
from simwarp.engine.encode import WARP_SPECIALS
from simwarp.engine.stretches.emit import Writer
from simwarp.engine.stretches.plan import Planner, Stretch
from simwarp.engine.stretches.whole import WholeWriter
from simwarp.ir import Space, Special
from simwarp.native import cache as objects
from simwarp.native import store
from simwarp.native.structs import aligned_bytes

SOURCES = (*handlers.SOURCES, "engine/stretches/*.py")
_FREE_INSTRUCTIONS = 128
"""So many are compiled as soon as they are hot, which takes a few tenths of a second, once."""
_REPAYING_COUNT = 1 << 19
"""Interpreting an instruction so often takes about as long as compiling it."""


@attrs.frozen(eq=False)
class Fused:
    code: NDArray[Any]
    """As `Launch.fused`."""
    stretches: list[Stretch]
    sweeps: bool
    """Whether the stretch at pc 0 is all that a block needs: see `Launch.sweep`."""
    is_partial: bool
    """Whether some hot stretches have yet to run long enough to repay their compiling."""


def _generate(symbol: str, stretch: Stretch) -> Any:
    writer = (WholeWriter if stretch.is_whole else Writer)(symbol, stretch)
    writer.emit()
    return llvmlite.binding.parse_assembly(str(writer.module))


@contextmanager
def _without_copy_propagation() -> Iterator[None]:
    """That pass of LLVM aborts the process if 64 bits go into one of AVX-512's mask registers, and
    32 come out (llvm-project 63735). The option holds for the whole process, so it is put back."""
    with objects.lock:
        llvmlite.binding.set_option("simwarp", "--disable-copyprop=true")
        try:
            yield
        finally:
            llvmlite.binding.set_option("simwarp", "--disable-copyprop=false")


def _choose(planner: Planner, least_count: float, tries_whole: bool) -> tuple[list[Stretch], bool]:
    """With `Fused.is_partial`."""
    room = _FREE_INSTRUCTIONS + sum(planner.counts) / _REPAYING_COUNT
    whole, stretches = tries_whole and planner.whole(least_count), []
    if whole and planner.cost(whole) <= room:
        return [planner.stretch(whole, is_whole=True)], False
    wanted = sorted(planner.ranges(least_count), key=lambda pcs: -planner.counts[pcs.start])
    for pcs in wanted:
        if (cost := planner.cost(pcs)) <= room:
            stretches.append(planner.stretch(pcs))
            room -= cost
    return stretches, bool(whole) or len(stretches) < len(wanted)


def fuse(planner: Planner, least_count: float, tries_whole: bool) -> Fused:
    encoded, (stretches, is_partial) = planner.encoded, _choose(planner, least_count, tries_whole)
    symbols = [f"stretch/{store.digest(stretch)}" for stretch in stretches]
    builders = {s: partial(_generate, s, stretch) for s, stretch in zip(symbols, stretches)}
    with _without_copy_propagation():
        objects.load(objects.source_digest(*SOURCES), builders)
    code = aligned_bytes(encoded.code.nbytes).view(encoded.code.dtype)
    code[:] = encoded.code
    for stretch, handler in zip(stretches, objects.addresses(symbols)):
        first = code[stretch.first]
        first["kind"], first["handler"], first["target"] = state.STRETCH, handler, stretch.end
    has_shared = any(variable.space is Space.SHARED for variable in encoded.placed)
    needs_a_start = has_shared or encoded.special_rows[WARP_SPECIALS.index(Special.SMID)] >= 0
    sweeps = any(stretch.is_whole for stretch in stretches) and not needs_a_start
    return Fused(code, stretches, sweeps, is_partial)
