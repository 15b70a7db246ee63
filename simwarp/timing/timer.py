"""Sets the model up for one launch, and drives the engine with it."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.engine import state as engine
from simwarp.engine.address_map import NamedRegion
from simwarp.engine.execution import Execution
from simwarp.engine.layout import Shape
from simwarp.engine.occupancy import block_limits, most_registers, rounded_up, shared_taken
from simwarp.ir import Arg
from simwarp.native.structs import Struct, address_of, aligned_bytes
from simwarp.native.units import callable_at, entry_points
from simwarp.targets import Target
from simwarp.timing.figures import figures_of
from simwarp.timing.model import state
from simwarp.timing.results import Occupancy, Timing
from simwarp.timing.sampling import Sample
from simwarp.timing.steps import PIPES, Steps, steps_of
from simwarp.timing.summary import Outcome, summarise

TIMELINE_ROWS = 200_000
_PAGE_BYTES = 1 << 16
_FETCHED_AHEAD = 64
"""Instructions beyond the furthest that a warp has reached."""


def _ticks(cycles: float) -> int:
    return round(cycles * (1 << state.TICK_BITS))


@lru_cache(16)
def _figures(target: Target) -> state.Figures:
    figures = figures_of(target)
    core, l1, network, l2, dram = (
        figures.core,
        figures.l1,
        figures.network,
        figures.l2,
        figures.dram,
    )
    sector = l1.sector_bytes
    as_they_are = {n: getattr(core, n) for n, *_ in state.Figures._fields_ if hasattr(core, n)}
    return state.Figures(
        **as_they_are,
        float_pipe=state.ANY_PIPE + PIPES.index("float"),
        fetch_ahead=round(_FETCHED_AHEAD * core.fetch_interval),
        block_latency=figures.launch.block_latency,
        block_ticks=_ticks(figures.launch.block_interval),
        warp_ticks=_ticks(figures.launch.warp_interval),
        bank_shift=target.banks.word_bytes.bit_length() - 1,
        bank_count=target.banks.count,
        paired_loads=target.banks.paired_loads,
        line_shift=l1.line_bytes.bit_length() - 1,
        sector_shift=sector.bit_length() - 1,
        l1_latency=l1.latency,
        l1_line_ticks=_ticks(1 / l1.lines),
        l1_copy_ticks=_ticks(l1.copy_interval),
        merged_lines=l1.merged_lines,
        send_ticks=_ticks(1 / network.port_packets),
        receive_ticks=_ticks(sector / network.port_bytes),
        packet_ticks=_ticks(1 / network.packets),
        least_write=_ticks(network.least_write),
        reply_ticks=_ticks(sector / network.bytes),
        l2_latency=l2.latency,
        far_latency=l2.far_latency,
        partitions=l2.partitions,
        slices=l2.slices,
        interleave_shift=max(l2.interleave_bytes // l1.line_bytes, 1).bit_length() - 1,
        twin_lines=l2.twin_bytes // l1.line_bytes,
        link_ticks=_ticks(sector / l2.link_bytes),
        partial_ticks=_ticks(l2.partial_interval),
        slice_ticks=_ticks(sector / l2.slice_bytes),
        merged_share=_ticks(1 / l2.merged_reads),
        atomic_latency=l2.atomic_latency,
        atomic_ticks=_ticks(l2.atomic_interval),
        repeat_ticks=_ticks(l2.repeat_interval),
        float_repeat_ticks=_ticks(l2.float_repeat_interval),
        dram_latency=dram.latency,
        channels=dram.channels,
        dram_ticks=_ticks(sector * dram.channels / dram.bytes),
        least_sectors=dram.least_bytes // sector,
        refresh_interval=dram.refresh_interval,
        refresh_cycles=dram.refresh_cycles,
        burst_sectors=max(min(dram.burst_bytes, l1.line_bytes) // sector, 1),
    )


@lru_cache(16)
def _phases(target: Target) -> NDArray[np.uint64]:
    masks = np.zeros((2, 3, engine.MAX_LANES + 1), np.uint64)
    for table, rows in zip((target.banks.store, target.banks.load), masks):
        for size, row in zip((4, 8, 16), rows):
            for lane, phase in enumerate(table.of_lanes(size, target.warp_size)):
                row[phase] |= np.uint64(1 << lane)
    return masks


def _array(kind: type[Struct], count: int) -> NDArray[Any]:
    """Zeroed structures, on a cache line. Pages that are never touched cost nothing."""
    return aligned_bytes(count * ctypes.sizeof(kind)).view(_dtype(kind))


_dtype = lru_cache(np.dtype)


@attrs.define
class _PhysicalMemory:
    """Regions lie in it one after another, a page apart."""

    end: int = _PAGE_BYTES

    def take(self, size: int) -> int:
        start, self.end = self.end, self.end + rounded_up(size, _PAGE_BYTES) + _PAGE_BYTES
        return start

    def place(self, region: NamedRegion) -> None:
        region.physical = self.take(region.size) + region.start % _PAGE_BYTES


def fit(
    target: Target, shape: Shape, shared_bytes: int, steps: Steps, registers: int | None
) -> Occupancy:
    warps, blocks = -(-shape.threads // target.warp_size), shape.blocks
    most = most_registers(target, warps)
    if steps.waits and blocks <= shape.residency(target, shared_bytes) * shape.cluster_size:
        # The blocks may wait for each other, and a mere estimate must not make them hang.
        most = most_registers(target, warps * -(-blocks // target.multiprocessors))
    elif steps.waits:
        registers = shape.registers  # nor let in more than the untimed scheduler does
    count = registers or max(min(steps.registers, most), 1)
    limits = block_limits(target, warps, shared_bytes, count)
    limit = min(limits, key=limits.__getitem__)
    resident = limits[limit]
    return Occupancy(
        blocks=resident,
        warps=resident * warps,
        max_warps=max(target.max_threads_per_multiprocessor // target.warp_size, warps),
        limit=limit,
        registers=count,
        registers_estimated=registers is None,
        shared_bytes=shared_bytes,
        waves=blocks / (resident * target.multiprocessors),
        achieved=0.0,
    )


class Watched(NamedTuple):
    """The warps whose instructions go in the timeline."""

    blocks: Sequence[int] | None = None
    """In order. None stands for all."""
    warps: int = 0
    """A mask."""


@attrs.define(slots=False)
class Timer:
    """The scheduler that runs a launch in simulated time."""

    _registers: int | None
    _watched: Watched
    _sample: Sample | None

    def take(self, execution: Execution) -> int:
        self._execution = execution
        target, launch = execution.target, execution.launch
        figures = figures_of(target)
        self._steps = steps = steps_of(execution.encoded, figures)
        shape, blocks = execution.shape, execution.shape.started_blocks
        occupancy = fit(target, shape, execution.shared_bytes, steps, self._registers)
        self._occupancy, used = occupancy, min(target.multiprocessors, blocks)
        each = min(occupancy.blocks, -(-blocks // used))

        set_bytes = state.WAYS * figures.l1.line_bytes
        shared = shared_taken(target, execution.shared_bytes) * occupancy.blocks
        shared = min((size for size in figures.l1.carveouts if size >= shared), default=shared)
        l1_sets = max(min(figures.l1.bytes, figures.l1.with_shared - shared) // set_bytes, 1)
        l2_sets = max(figures.l2.bytes // figures.l2.partitions // set_bytes, 1)
        physical = _PhysicalMemory()
        execution.address_map.visit(physical.place)
        for variable in execution.encoded.flat.variables:  # they take room, even if unused
            if variable not in execution.address_map.origins:
                physical.take(variable.size)
        threads = target.multiprocessors * state.MAX_WARPS * target.warp_size
        local_memory = physical.take(threads * launch.local_bytes)

        self._arrays = arrays = {
            "tallies": _array(state.Tally, len(steps.table) + 1),
            "stalls": np.zeros((len(steps.table), state.REASON_SLOTS), np.int64),
            "patterns": _array(state.Pattern, state.PATTERNS),
            "multiprocessors": _array(state.Multiprocessor, used),
            "l2": _array(state.CacheSet, l2_sets),
            "slices": _array(state.Server, figures.l2.slices),
            "channels": _array(state.Server, figures.dram.channels),
            "timeline": _array(state.TimelineRow, TIMELINE_ROWS),
            "ends": np.zeros(blocks if self._sample else 0, np.int64),
        }
        has_parameters = any(isinstance(key, Arg) for key, _ in execution.encoded.launch_constants)
        warps, schedulers = range(state.MAX_WARPS), figures.core.schedulers
        peers = [sum(1 << peer for peer in warps[w % schedulers :: schedulers]) for w in warps]
        in_block = [(1 << launch.warps) - 1 << w - w % launch.warps for w in warps]
        self._model = model = state.Model(
            figures=(_figures(target),),
            worker=ctypes.addressof(execution.workers[0]),
            local_memory=local_memory,
            used=used,
            slots_each=each,
            scoreboard_size=steps.scoreboard_size,
            l1_sets=l1_sets,
            line_share=(1 << state.LINE_SHARE_BITS) // (l1_sets * state.WAYS),
            l2_sets=l2_sets,
            window=-state.WINDOW,
            dispatch_free=_ticks(figures.launch.first_fetch) if has_parameters else 0,
            cursor=used,
            soonest=state.NEVER,
            pauses=steps.pauses,
            timeline_size=TIMELINE_ROWS,
            watched_count=len(self._watched.blocks or ()),
            watched_warps=self._watched.warps,
            most_issued=self._sample.most_work if self._sample else 0,
            scheduler_of=tuple([warp % schedulers * state.PIPES for warp in warps]),
            peers=tuple(peers),
            siblings=tuple(map(operator.and_, peers, in_block)),
        ).fill(steps=steps.table, lists=steps.lists, phases=_phases(target), **arrays)
        model.fill(watched=np.array(self._watched.blocks or (), np.int64))
        model.fill(ends=arrays["ends"] if self._sample else 0)
        self._sm_arrays = (
            _array(state.BlockSlot, used * each),
            _array(state.WarpSlot, used * each * launch.warps),
            np.zeros(used * each * launch.warps * steps.scoreboard_size, np.int64),
            _array(state.CacheSet, used * l1_sets),
        )
        hooks = ("on_access", "on_event", "on_run")
        entries = entry_points("simwarp.timing.model.driver", *hooks, "run", "set_up")
        callable_at(entries["set_up"], 5)(address_of(model), *map(address_of, self._sm_arrays))
        execution.watch(engine.Watcher(state=address_of(model), **{h: entries[h] for h in hooks}))
        execution.workers[0].fill(scheduler=model)
        launch.fill(code=steps.code)
        return entries["run"]

    def _drain(self) -> None:
        """After a fault, lets time catch up with what the engine ran."""
        (worker,), model = self._execution.workers, self._model
        status, worker.status = worker.status, engine.RUNNING
        if status not in (engine.FINISHED, engine.OUT_OF_MEMORY):
            model.draining = 1
            self._execution.run(address_of(worker), state.NEVER)
        worker.status = status

    def finish(self) -> Timing:
        self._drain()
        execution, steps, occupancy = self._execution, self._steps, self._occupancy
        return summarise(
            Outcome(execution, steps, occupancy, self._sample, self._model, **self._arrays)
        )
