"""From the model's tallies to a `Timing`: totals, source lines, and what bounds the kernel."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.source import NOWHERE, Span
from simwarp.engine.execution import Execution
from simwarp.engine.state import FINISHED
from simwarp.ir import Effect, Unit
from simwarp.ir.effects import WarpgroupProduct
from simwarp.ir.operations import Op
from simwarp.timing import sampling
from simwarp.timing.advice import advise, profile
from simwarp.timing.figures import figures_of
from simwarp.timing.model import state
from simwarp.timing.results import REASONS, Counters, Estimate, Issued, Line, Occupancy, Timing
from simwarp.timing.steps import PIPES, Steps


@attrs.frozen(eq=False)
class Outcome:
    execution: Execution
    steps: Steps
    occupancy: Occupancy
    sample: sampling.Sample | None
    model: state.Model
    tallies: NDArray[Any]
    stalls: NDArray[np.int64]
    patterns: NDArray[Any]
    multiprocessors: NDArray[Any]
    l2: NDArray[Any]
    slices: NDArray[Any]
    channels: NDArray[Any]
    timeline: NDArray[Any]
    ends: NDArray[np.int64]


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
        profile.ISSUE: issued.max() / figures.core.schedulers,
        **{f"{pipe} pipe": work * busiest for pipe, work in list(zip(PIPES, by_pipe))[2:]},
        profile.L1: sms["memory_busy"].max(),
        profile.NETWORK: max(
            ports, model.requests[0].busy, model.replies[0].busy, model.link[0].busy
        )
        / tick,
        profile.SLICE: outcome.slices["busy"].max() / tick,
        profile.DRAM: outcome.channels["busy"].mean() / tick,
        profile.DISPATCH: model.figures[0].block_ticks
        * outcome.execution.shape.started_blocks
        / tick,
    }
    return {name: min(float(work) / max(cycles, 1), 1.0) for name, work in busy.items()}


def _profile(
    outcome: Outcome,
    timing: Timing,
    columns: Mapping[str, NDArray[np.int64]],
    stalls: NDArray[np.int64],
) -> profile.Profile:
    table, tallies, target = outcome.steps.table, outcome.tallies[:-1], outcome.execution.target
    figures, counters = figures_of(target), {n: each.astype(float) for n, each in columns.items()}
    sector, scale = figures.l1.sector_bytes, timing.estimate.scale if timing.estimate else 1.0
    requests, sectors = (
        np.sum([counters[f"global_{kind}_{unit}"] for kind in ("load", "store", "atomic")], axis=0)
        for unit in ("requests", "sectors")
    )
    lanes = counters["active_lanes"] * target.warp_size / np.maximum(counters["possible_lanes"], 1)
    least = np.ceil(lanes * table["size"] / sector) * requests
    counters |= {"global_sectors": sectors, "least_sectors": np.where(least, least, sectors)}
    on_pipes = counters["runs"] * table["interval"]
    work = {
        profile.ISSUE: counters["machine_instructions"],
        **{
            f"{pipe} pipe": on_pipes * (table["pipe"] == number)
            for number, pipe in list(enumerate(PIPES, state.ANY_PIPE))[2:]
        },
        profile.L1: tallies["pipe_cycles"] * scale,
        **dict.fromkeys((profile.NETWORK, profile.SLICE), counters["l2_sectors"]),
        profile.DRAM: (counters["dram_read_bytes"] + counters["dram_write_bytes"]) / sector,
    }
    return profile.Profile(
        timing,
        outcome.execution.encoded.flat.instructions,
        counters,
        dict(zip(REASONS, stalls.T.astype(float))),
        work,
        (outcome.model.used, target.multiprocessors),
        figures.launch.first_fetch + figures.dram.latency + figures.l2.latency,
    )


def _scaled(counts: NDArray[np.int64], scale: float) -> NDArray[np.int64]:
    return np.asarray(np.rint(counts * scale), np.int64)


def _extrapolate(
    outcome: Outcome, sample: sampling.Sample, running: int, utilisation: Mapping[str, float]
) -> sampling.Extrapolation:
    model, size = outcome.model, outcome.execution.shape.cluster_size
    work = int(outcome.multiprocessors["issued"].sum())
    if not model.cut_at:
        return sampling.from_waves(sample, running, work, np.sort(outcome.ends)[size - 1 :: size])
    pace, busy = model.cut_at / model.most_issued, max(utilisation.values())
    return sampling.from_a_start(sample, pace, work, busy, model.used / size)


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

    running = max(model.finish, int((sms["now"] * (sms["resident"] > 0)).max()))
    unfinished = (running - sms["active_since"]) * (sms["resident"] > 0)
    active = int((sms["active_cycles"] + unfinished).sum())
    achieved = int(stalls.sum()) / max(active * outcome.occupancy.max_warps, 1)
    utilisation, estimate = _utilisation(outcome, runs, running), None
    if outcome.sample and execution.workers[0].status == FINISHED:
        whole = _extrapolate(outcome, outcome.sample, running, utilisation)
        busier = whole.scale * running / whole.cycles
        utilisation = {name: min(busy * busier, 1.0) for name, busy in utilisation.items()}
        columns = {name: _scaled(column, whole.scale) for name, column in columns.items()}
        runs, stalls, running = (
            _scaled(runs, whole.scale),
            _scaled(stalls, whole.scale),
            whole.cycles,
        )
        estimate = Estimate(model.ended + model.resident, whole.scale, whole.error)
    code, cycles = execution.encoded.flat.instructions, running + figures.launch.overhead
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
        utilisation=utilisation,
        lines=_lines([instruction.span for instruction in code], columns, stalls),
        estimate=estimate,
        timeline=outcome.timeline[: model.timeline_rows].copy() if model.timeline_rows else None,
        instructions=[Issued(i.opcode.name, i.span) for i in code] if model.timeline_rows else (),
    )
    advice = advise(_profile(outcome, timing, columns | {"runs": runs}, stalls))
    return attrs.evolve(timing, **advice._asdict())
