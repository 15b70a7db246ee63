"""One run of an encoded program: the engine's state, as Python sets it up and reads it."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterator
from typing import Any, Protocol, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.findings import Index3, Site
from simwarp.engine import state
from simwarp.engine.address_map import AddressMap, shared_stride
from simwarp.engine.encode import Encoded, fill_row
from simwarp.engine.occupancy import resident_blocks, resident_clusters
from simwarp.engine.state import Block, Cluster, Launch, Warp, Watcher, Worker
from simwarp.ir import AddressOf, Arg, Special, Width
from simwarp.ir.addresses import RANK_SHIFT
from simwarp.native.structs import address_of, aligned_bytes, view, view_array
from simwarp.native.units import callable_at, entry_points
from simwarp.targets import Target

_BARRIER_RULES = {
    "live-threads": state.LIVE_THREADS,
    "live-warps": state.LIVE_WARPS,
    "all-threads": state.ALL_THREADS,
}
_CHUNKS_PER_WORKER = 32
_LAUNCH_SPECIALS = (
    *(Special.NTID_X, Special.NTID_Y, Special.NTID_Z),
    *(Special.NCTAID_X, Special.NCTAID_Y, Special.NCTAID_Z),
    *(Special.NSMID, Special.DYNAMIC_SMEM_SIZE, Special.TOTAL_SMEM_SIZE),
    *(Special.CLUSTER_NCTAID_X, Special.CLUSTER_NCTAID_Y, Special.CLUSTER_NCTAID_Z),
    *(Special.CLUSTER_NCTARANK, Special.CLUSTER_CTARANK, Special.IS_EXPLICIT_CLUSTER),
)


def core() -> dict[str, int]:
    """The addresses of the core's entry points."""
    return entry_points("simwarp.engine.core.scheduler", "free_allocations", "run")


def coordinates(number: int, shape: Index3) -> Index3:
    rest, x = divmod(number, shape[0])
    return x, rest % shape[1], rest // shape[1]


def lanes_of(mask: int) -> list[int]:
    mask &= (1 << state.MAX_LANES) - 1
    return [lane for lane in range(mask.bit_length()) if mask >> lane & 1]


@attrs.frozen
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

    @property
    def threads(self) -> int:
        """In a block."""
        return math.prod(self.block)

    @property
    def blocks(self) -> int:
        return math.prod(self.grid)

    @property
    def cluster_size(self) -> int:
        return math.prod(self.cluster) if self.cluster else 1

    @property
    def started_blocks(self) -> int:
        return self.blocks if self.chosen is None else len(self.chosen) * self.cluster_size

    def residency(self, target: Target, shared_bytes: int) -> int:
        """The clusters that the whole machine holds at once."""
        each = resident_blocks(target, self.threads, shared_bytes, self.registers)
        if self.cluster and target.clusters:
            return resident_clusters(target, each, self.cluster_size)
        return target.multiprocessors * each


class NeedsOneWorker(Exception):
    """A watcher that follows a single worker was hung on a run that has several."""


class Scheduler(Protocol):
    """Chooses which block and warp run. All start clusters with `admit`, within `occupancy`."""

    def take(self, execution: Execution) -> int:
        """Sets itself up, before any watcher, and gives its entry point `run(worker, limit)`."""


class Untimed:
    def take(self, execution: Execution) -> int:
        return core()["run"]


class Execution:
    """A context manager: on leaving it, the engine's memory is freed and must not be read."""

    def __init__(
        self,
        encoded: Encoded,
        target: Target,
        shape: Shape,
        address_map: AddressMap,
        scheduler: Scheduler,
        seed: int,
        workers: int,
    ) -> None:
        self.encoded, self.target, self.shape = encoded, target, shape
        self.address_map = address_map
        self.shared_bytes = encoded.static_shared_bytes + shape.shared_bytes
        size, stride = shape.cluster_size, shared_stride(self.shared_bytes)
        self._constants = [self._fill_constants(rank) for rank in range(size)]
        self._watchers: list[Watcher] = []
        threads, blocks, occupied = shape.threads, shape.blocks, shape.occupied_shared_bytes
        occupied = self.shared_bytes if occupied is None else occupied
        self.launch = Launch(
            instructions=len(encoded.code),
            grid=shape.grid,
            block=shape.block,
            cluster=shape.cluster or (1, 1, 1),
            cluster_size=size,
            clusters=shape.started_blocks // size,
            blocks=blocks,
            threads=threads,
            warps=-(-threads // target.warp_size),
            warp_size=target.warp_size,
            register_bytes=encoded.register_bytes,
            shared_bytes=self.shared_bytes,
            shared_stride=stride,
            cluster_shared_bytes=(size - 1) * stride + self.shared_bytes,
            local_bytes=encoded.local_bytes,
            cleared_local_bytes=encoded.cleared_local_bytes,
            lockstep=target.scheduling == "lockstep",
            barrier_rule=_BARRIER_RULES[target.barrier],
            residency=shape.residency(target, occupied),
            multiprocessors=target.multiprocessors,
            clock_mhz=target.clock_mhz,
            seed=seed,
        ).fill(
            code=encoded.code,
            constants=np.array([address_of(each) + each.size for each in self._constants]),
            chosen=0 if shape.chosen is None else shape.chosen,
            regions=address_map.table,
            special_rows=encoded.special_rows,
        )
        # Counts, then hints. The padding keeps workers off each other's cache lines.
        self._tallies = np.zeros((workers, 1 + size, len(encoded.code) + 16), np.int64)
        self._tallies[:, 1:] = ctypes.addressof(address_map.regions[0])
        tallies, (per_worker, per_row, _) = address_of(self._tallies), self._tallies.strides
        chunk = max(1, blocks // (size * workers * _CHUNKS_PER_WORKER))
        if workers > 1:
            self.launch.fill(chunk=chunk, unclaimed=np.array([workers * chunk], np.int64))
        self.workers = [
            Worker(
                launch=ctypes.addressof(self.launch),
                counts=tallies + n * per_worker,
                hints=tallies + n * per_worker + per_row,
                next_cluster=n * chunk,
            )
            for n in range(workers)
        ]
        self.is_untimed = isinstance(scheduler, Untimed)
        self.run = callable_at(scheduler.take(self), 2)
        """`run(worker, limit)`: until the status changes, or the steps reach the limit."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers:
            callable_at(core()["free_allocations"], 1)(ctypes.addressof(worker))

    def _special(self, which: Special, rank: int) -> int:
        shape = self.shape
        return (
            *(*shape.block, *shape.grid),
            *(self.target.multiprocessors, shape.shared_bytes, self.shared_bytes),
            *(shape.cluster or (1, 1, 1)),
            *(shape.cluster_size, rank, int(shape.cluster is not None)),
        )[_LAUNCH_SPECIALS.index(which)]

    def _fill_constants(self, rank: int) -> NDArray[np.uint8]:
        encoded, parameters = self.encoded, self.address_map.parameters
        constants = bytearray(encoded.constants)
        for (key, width), offset in encoded.launch_constants.items():
            if isinstance(key, Arg):
                value = int.from_bytes(parameters[key.offset : key.offset + key.size], "little")
            elif isinstance(key, AddressOf):
                value = self.address_map.origins[key.variable].start + key.offset
            else:
                value = self._special(key, rank)
            fill_row(constants, offset, width, encoded.warp_size, value)
        for (first, width), offset in encoded.shared_addresses.items() if rank else ():
            fill_row(constants, offset, width, encoded.warp_size, first + (rank << RANK_SHIFT))
        aligned = aligned_bytes(len(constants))
        aligned.data[:] = constants
        return aligned

    def watch(self, watcher: Watcher, number: int | None = None) -> None:
        """Hangs a watcher on the worker of this number, or the only one, and gives it its bit."""
        if number is None and len(self.workers) > 1:
            raise NeedsOneWorker
        worker = self.workers[number or 0]
        watcher.next = worker.watchers
        watcher.bit = 2 * view(Watcher, watcher.next).bit if watcher.next else 1
        worker.watchers = ctypes.addressof(watcher)  # type: ignore[assignment]
        self._watchers.append(watcher)

    def counts(self) -> NDArray[np.int64]:
        """How often each instruction has run."""
        steps = self._tallies[:, 0, : len(self.encoded.code)]
        counts: NDArray[np.int64] = (steps.sum(0) if len(steps) > 1 else steps[0]).cumsum()
        return counts

    def site(self, pc: int, block: int, thread: int, action: str = "") -> Site:
        """`block` and `thread` count in order, x fastest."""
        span = self.encoded.flat.instructions[pc].span
        return Site(
            span, coordinates(block, self.shape.grid), coordinates(thread, self.shape.block), action
        )

    def lane_site(self, pc: int, warp: Warp, lane: int, action: str = "") -> Site:
        thread = warp.index * self.target.warp_size + lane
        return self.site(pc, view(Block, warp.block).number, thread, action)

    def resident(self, worker: Worker) -> Iterator[Block]:
        """The blocks in the worker's ring."""
        pointer = worker.current
        for _ in range(worker.resident):
            cluster = view(Cluster, pointer)
            yield from (view(Block, cluster.blocks, n) for n in range(self.launch.cluster_size))
            pointer = cluster.next

    def row(self, warp: Warp, pc: int, place: int) -> NDArray[Any]:
        """An operand's lanes, outputs first. A predicate is one 64-bit mask."""
        instr = view(state.Instr, self.launch.code, pc)
        offset = int(view_array(np.int32, instr.operands, place + 1)[place])
        width = int(view_array(np.uint8, instr.widths, place + 1)[place])
        start = offset + (warp.constants if offset < 0 else warp.registers)
        if width == Width.PRED:
            return view_array(np.uint64, start, 1)
        return view_array(f"u{width // 8}", start, self.target.warp_size)
