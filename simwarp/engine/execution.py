"""One run of an encoded program: the engine's state, as Python sets it up and reads it."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.findings import Index3, Site
from simwarp.engine import state
from simwarp.engine.address_map import AddressMap
from simwarp.engine.encode import Encoded
from simwarp.engine.layout import Shape, layout_of
from simwarp.engine.state import Block, Cluster, Launch, Warp, Watcher, Worker
from simwarp.ir import Width
from simwarp.native.structs import address_of, view, view_array
from simwarp.native.units import callable_at, entry_points
from simwarp.targets import Target

_CHUNKS_PER_WORKER = 32


def core() -> dict[str, int]:
    """The addresses of the core's entry points."""
    return entry_points("simwarp.engine.core.scheduler", "free_allocations", "run")


def coordinates(number: int, shape: Index3) -> Index3:
    rest, x = divmod(number, shape[0])
    return x, rest % shape[1], rest // shape[1]


def lanes_of(mask: int) -> list[int]:
    mask &= (1 << state.MAX_LANES) - 1
    return [lane for lane in range(mask.bit_length()) if mask >> lane & 1]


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
        layout, size = layout_of(encoded, target, shape), shape.cluster_size
        self.shared_bytes = layout.shared_bytes
        self._watchers: list[Watcher] = []
        self._constants = layout.constants_for(address_map)
        self.launch = launch = Launch.from_buffer_copy(layout.launch)
        launch.seed, launch.regions = seed, ctypes.addressof(address_map.table)  # type: ignore[assignment]
        launch.constants = ctypes.addressof(self._constants)  # type: ignore[assignment]
        if shape.chosen is not None:
            launch.fill(chosen=shape.chosen, clusters=len(shape.chosen))
        # Counts, then hints. The padding keeps workers off each other's cache lines.
        self._tallies = np.zeros((workers, 1 + size, len(encoded.code) + 16), np.int64)
        self._tallies[:, 1:] = ctypes.addressof(address_map.regions[0])
        tallies, (per_worker, per_row, _) = address_of(self._tallies), self._tallies.strides
        chunk = max(1, shape.blocks // (size * workers * _CHUNKS_PER_WORKER))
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
        return np.add.accumulate(steps.sum(0) if len(steps) > 1 else steps[0])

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
