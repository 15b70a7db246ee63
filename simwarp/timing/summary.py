"""From the model's tallies to a `Timing`: totals, source lines, and what bounds the kernel."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.source import NOWHERE, Span
from simwarp.engine.execution import Execution
from simwarp.ir import Effect, Unit
from simwarp.ir.effects import WarpgroupProduct
from simwarp.ir.operations import Op
from simwarp.timing.figures import figures_of
from simwarp.timing.model import state
from simwarp.timing.results import REASONS, Counters, Line, Occupancy, Timing
from simwarp.timing.steps import PIPES, Steps
from simwarp.timing.verdict import judge


@attrs.frozen(eq=False)
class Outcome:
    execution: Execution
    steps: Steps
    occupancy: Occupancy
    model: state.Model
    tallies: NDArray[Any]
    stalls: NDArray[np.int64]
    patterns: NDArray[Any]
    multiprocessors: NDArray[Any]
    l2: NDArray[Any]
    slices: NDArray[Any]
    channels: NDArray[Any]
    timeline: NDArray[Any]


def _columns(outcome: Outcome, runs: NDArray[np.int64]) -> dict[str, NDArray[np.int64]]:
    """Each of the `Counters`, for each pc."""
    execution, table, tallies = outcome.execution, outcome.steps.table, outcome.tallies[:-1]
    code, target = execution.encoded.flat.instructions, execution.target
    counted = np.array([i.opcode.unit is not Unit.NONE for i in code])
    branches = np.array(
        [
            (i.opcode.op is Op.BRANCH and i.guard is not None)
            or (i.marks.opens is not None and i.marks.opens.counts)
            for i in code
        ]
    )
    # Lanes are counted as the source has it: a branch that became a predicate is still a branch.
    markers = {i.marks.opens: pc for pc, i in enumerate(code) if i.marks.opens}
    under = np.array([markers.get(i.marks.under, -1) if i.marks.under else -1 for i in code])
    lanes = np.where(under < 0, tallies["lanes"].cumsum(), tallies["entering_lanes"][under])
    entered = np.where(under < 0, runs, tallies["entered"][under])
    effects = [Effect.LOAD if i.opcode.effect is Effect.ROUTINE else i.opcode.effect for i in code]
    sector = figures_of(target).l1.sector_bytes
    columns = {
        "warp_instructions": runs * counted,
        "machine_instructions": runs * table["slots"],
        "active_lanes": lanes * counted,
        "possible_lanes": entered * counted * target.warp_size,
        "branches": runs * branches,
        "divergent_branches": tallies["divergent"] * branches,
        "local_requests": tallies["local_requests"],
        "bulk_copy_bytes": tallies["bulk_sectors"] * sector,
        "bank_conflicts": tallies["conflicts"],
        "dram_read_bytes": tallies["dram_read_sectors"] * sector,
        "dram_write_bytes": tallies["dram_write_sectors"] * sector,
        **{name: tallies[name] for name in ("l1_sectors", "l1_hits", "l2_sectors", "l2_hits")},
    }
    for effect in Effect.LOAD, Effect.STORE, Effect.ATOMIC:
        mine, word = np.array([e is effect for e in effects]), effect.name.lower()
        columns[f"global_{word}_requests"] = tallies["global_requests"] * mine
        columns[f"global_{word}_sectors"] = tallies["global_sectors"] * mine
        columns[f"shared_{word}_requests"] = tallies["shared_requests"] * mine
        columns[f"shared_{word}_wavefronts"] = tallies["wavefronts"] * mine
    return columns


def _lines(
    spans: list[Span], columns: Mapping[str, NDArray[np.int64]], stalls: NDArray[np.int64]
) -> tuple[Line, ...]:
    places = sorted({(span.file, span.line) for span in spans})
    numbers = {place: number for number, place in enumerate(places)}
    sums = np.zeros((len(places), len(columns) + len(REASONS)), np.int64)
    rows = np.column_stack([*columns.values(), stalls])
    np.add.at(sums, [numbers[span.file, span.line] for span in spans], rows)
    return tuple(
        Line(
            file,
            line,
            "" if file == NOWHERE.file else Span(file, line).text.strip(),
            Counters(**dict(zip(columns, row))),
            dict(zip(REASONS, row[len(columns) :])),
        )
        for (file, line), row in zip(places, sums.tolist())
        if any(row)
    )


def _utilisation(outcome: Outcome, runs: NDArray[np.int64], cycles: int) -> dict[str, float]:
    """The share of the cycles in which each resource works: in the busiest multiprocessor, or
    over the whole machine for those that are shared."""
    sms, model, table = outcome.multiprocessors, outcome.model, outcome.steps.table
    figures, tick = figures_of(outcome.execution.target), 1 << state.TICK_BITS
    issued, code = sms["issued"], outcome.execution.encoded.flat.instructions
    busiest = issued.max() / max(issued.sum(), 1) / figures.core.schedulers
    by_pipe = np.bincount(table["pipe"], runs * table["interval"], state.PIPES)[state.ANY_PIPE :]
    products = [isinstance(i.opcode.does, WarpgroupProduct) for i in code]
    by_pipe[PIPES.index("tensor")] += (runs * table["size"])[products].sum()
    ports = max(sms["send_busy"].max(), sms["receive_busy"].max())
    busy = {
        "issue": issued.max() / figures.core.schedulers,
        **{f"{pipe} pipe": work * busiest for pipe, work in list(zip(PIPES, by_pipe))[2:]},
        "shared memory and L1": sms["memory_busy"].max(),
        "L2 network": max(ports, model.requests[0].busy, model.replies[0].busy, model.link[0].busy)
        / tick,
        "L2 slice": outcome.slices["busy"].max() / tick,
        "DRAM": outcome.channels["busy"].mean() / tick,
        "block dispatch": model.figures[0].block_ticks * outcome.execution.launch.blocks / tick,
    }
    return {name: min(float(work) / max(cycles, 1), 1.0) for name, work in busy.items()}


def summarise(outcome: Outcome) -> Timing:
    execution, model, sms = outcome.execution, outcome.model, outcome.multiprocessors
    target, runs = execution.target, execution.counts()
    figures = figures_of(target)
    columns = _columns(outcome, runs)
    stalls = outcome.stalls[:, : len(REASONS)].copy()
    stalls[:, state.ISSUE] = columns["machine_instructions"]
    kept = outcome.tallies["pipe_cycles"][:-1].cumsum()
    if kept[-1]:  # a full queue is the doing of those who fill it, not of those who find it so
        shares = np.rint(kept / kept[-1] * stalls[:, state.MEMORY_QUEUE].sum())
        stalls[:, state.MEMORY_QUEUE] = np.diff(shares, prepend=0)
    lines = _lines([i.span for i in execution.encoded.flat.instructions], columns, stalls)

    running = max(model.finish, int((sms["now"] * (sms["resident"] > 0)).max()))
    unfinished = (running - sms["active_since"]) * (sms["resident"] > 0)
    active = int((sms["active_cycles"] + unfinished).sum())
    achieved = int(stalls.sum()) / max(active * outcome.occupancy.max_warps, 1)
    cycles = running + figures.launch.overhead
    timing = Timing(
        cycles=cycles,
        launch_cycles=figures.launch.overhead,
        microseconds=cycles / target.clock_mhz,
        validated=target.validated,
        bound="",
        verdict="",
        occupancy=attrs.evolve(outcome.occupancy, achieved=min(achieved, 1.0)),
        counters=Counters(**{name: int(column.sum()) for name, column in columns.items()}),
        stalls=dict(zip(REASONS, stalls.sum(0).tolist())),
        utilisation=_utilisation(outcome, runs, running),
        lines=lines,
        timeline=outcome.timeline[: model.timeline_rows].copy() if model.timeline_rows else None,
    )
    bound, verdict = judge(timing, model.used, target.multiprocessors)
    return attrs.evolve(timing, bound=bound, verdict=verdict)
