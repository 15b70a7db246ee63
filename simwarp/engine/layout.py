"""The shape of a launch, and all that launches of one form in one shape have in common.

That is worked out once, since a test suite launches the same small kernel thousands of times.
"""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.findings import Index3
from simwarp.engine import state
from simwarp.engine.address_map import AddressMap, shared_stride
from simwarp.engine.encode import Encoded, fill_row
from simwarp.engine.occupancy import resident_blocks, resident_clusters
from simwarp.ir import AddressOf, Arg, Special, Width
from simwarp.ir.addresses import RANK_SHIFT
from simwarp.native.structs import address_of
from simwarp.targets import Target

_BARRIER_RULES = {
    "live-threads": state.LIVE_THREADS,
    "live-warps": state.LIVE_WARPS,
    "all-threads": state.ALL_THREADS,
}
_LAUNCH_SPECIALS = (
    *(Special.NTID_X, Special.NTID_Y, Special.NTID_Z),
    *(Special.NCTAID_X, Special.NCTAID_Y, Special.NCTAID_Z),
    *(Special.NSMID, Special.DYNAMIC_SMEM_SIZE, Special.TOTAL_SMEM_SIZE),
    *(Special.CLUSTER_NCTAID_X, Special.CLUSTER_NCTAID_Y, Special.CLUSTER_NCTAID_Z),
    *(Special.CLUSTER_NCTARANK, Special.CLUSTER_CTARANK, Special.IS_EXPLICIT_CLUSTER),
)
_KEPT_SHAPES = 16
_LINE = 64


def _derived(compute: Callable[[Any], int]) -> Any:
    return attrs.field(default=attrs.Factory(compute, takes_self=True), init=False, eq=False)


@attrs.frozen(cache_hash=True)
class Shape:
    grid: Index3
    block: Index3
    shared_bytes: int
    """Dynamic."""
    registers: int | None = None
    """Of a thread, if they are known."""
    occupied_shared_bytes: int | None = None
    """What a block takes of a multiprocessor's, if that is not what this form of the code needs."""
    cluster: Index3 | None = None
    """In blocks, if the launch or the kernel asks for clusters."""
    chosen: NDArray[np.int64] | None = attrs.field(default=None, eq=False)
    """The numbers of the clusters to run, if not all."""
    threads: int = _derived(lambda self: math.prod(self.block))
    """In a block."""
    blocks: int = _derived(lambda self: math.prod(self.grid))
    cluster_size: int = _derived(lambda self: math.prod(self.cluster or ()))

    @property
    def started_blocks(self) -> int:
        return self.blocks if self.chosen is None else len(self.chosen) * self.cluster_size

    def residency(self, target: Target, shared_bytes: int) -> int:
        """The clusters that the whole machine holds at once."""
        each = resident_blocks(target, self.threads, shared_bytes, self.registers)
        if self.cluster and target.clusters:
            return resident_clusters(target, each, self.cluster_size)
        return target.multiprocessors * each


class Layout:
    def __init__(self, encoded: Encoded, target: Target, shape: Shape) -> None:
        self.shared_bytes = shared_bytes = encoded.static_shared_bytes + shape.shared_bytes
        size, stride = shape.cluster_size, shared_stride(shared_bytes)
        occupied = shape.occupied_shared_bytes
        self.launch = state.Launch(
            instructions=len(encoded.code),
            code=address_of(encoded.code),
            special_rows=address_of(encoded.special_rows),
            grid=shape.grid,
            block=shape.block,
            cluster=shape.cluster or (1, 1, 1),
            cluster_size=size,
            clusters=shape.blocks // size,
            blocks=shape.blocks,
            threads=shape.threads,
            warps=-(-shape.threads // target.warp_size),
            warp_size=target.warp_size,
            register_bytes=encoded.register_bytes,
            shared_bytes=shared_bytes,
            shared_stride=stride,
            cluster_shared_bytes=(size - 1) * stride + shared_bytes,
            local_bytes=encoded.local_bytes,
            lockstep=target.scheduling == "lockstep",
            barrier_rule=_BARRIER_RULES[target.barrier],
            residency=shape.residency(target, shared_bytes if occupied is None else occupied),
            multiprocessors=target.multiprocessors,
            clock_mhz=target.clock_mhz,
        )
        """Each launch fills in a copy."""
        self._lanes = encoded.warp_size
        self._copied: list[tuple[slice, slice]] = []
        """The rows that only repeat a parameter, and its bytes."""
        self._varying: list[tuple[Arg | AddressOf, Width, int]] = []
        for (key, width), offset in encoded.launch_constants.items():
            if isinstance(key, Arg) and 8 * key.size == width:
                row = slice(offset, offset + key.size * self._lanes or None)
                self._copied.append((row, slice(key.offset, key.offset + key.size)))
            elif not isinstance(key, Special):
                self._varying.append((key, width, offset))
        self._read = max((source.stop for _, source in self._copied), default=0)
        self._constants = [self._fixed(encoded, target, shape, rank) for rank in range(size)]

    def _fixed(self, encoded: Encoded, target: Target, shape: Shape, rank: int) -> bytearray:
        specials = (
            *(*shape.block, *shape.grid),
            *(target.multiprocessors, shape.shared_bytes, self.shared_bytes),
            *(shape.cluster or (1, 1, 1)),
            *(shape.cluster_size, rank, int(shape.cluster is not None)),
        )
        rows = bytearray(encoded.constants)
        for (key, width), offset in encoded.launch_constants.items():
            if isinstance(key, Special):
                fill_row(rows, offset, width, self._lanes, specials[_LAUNCH_SPECIALS.index(key)])
        for (first, width), offset in encoded.shared_addresses.items() if rank else ():
            fill_row(rows, offset, width, self._lanes, first + (rank << RANK_SHIFT))
        return rows

    def constants_for(self, address_map: AddressMap) -> Any:
        """For each rank the end of its constant rows, which follow in the same C array."""
        ranks, size = len(self._constants), len(self._constants[0])
        stride, parameters = size + -size % _LINE, address_map.parameters.ljust(self._read, b"\0")
        memory = (ctypes.c_int64 * (ranks + (ranks * stride + _LINE >> 3)))()
        start = ctypes.addressof(memory)
        place, view = 8 * ranks + -(start + 8 * ranks) % _LINE, memoryview(memory).cast("B")
        for rank, fixed in enumerate(self._constants):
            rows = fixed.copy()
            for row, source in self._copied:
                rows[row] = parameters[source] * self._lanes
            for key, width, offset in self._varying:
                if isinstance(key, Arg):
                    value = int.from_bytes(parameters[key.offset : key.offset + key.size], "little")
                else:
                    value = address_map.origins[key.variable].start + key.offset
                fill_row(rows, offset, width, self._lanes, value)
            view[place : place + size] = rows
            memory[rank] = start + place + size
            place += stride
        return memory


_layouts = weakref.WeakKeyDictionary[Encoded, dict[tuple[Target, Shape], Layout]]()


def layout_of(encoded: Encoded, target: Target, shape: Shape) -> Layout:
    known = _layouts.get(encoded) or _layouts.setdefault(encoded, {})
    if (layout := known.get((target, shape))) is None:
        if len(known) >= _KEPT_SHAPES:
            known.clear()
        layout = known[target, shape] = Layout(encoded, target, shape)
    return layout
