"""Ways in which a kernel wastes instructions, or leaves the machine idle."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from simwarp.ir import Effect, Space, Unit
from simwarp.ir.effects import AsyncCopy, Barrier
from simwarp.ir.operations import Op
from simwarp.timing.advice.profile import BEYOND_L1, DISPATCH, ISSUE, Profile, Remedy, share

_BUSY_LANES = 0.7
_WAITS = {
    "global memory": "global memory latency",
    "shared memory": "shared memory latency",
    "dependency": "dependent instructions",
    "barrier": "barriers",
    "branch": "branches",
    "waiting": "waiting",
}
_CURES = {
    "global memory": "Keep more loads in flight: give each thread several elements, and load them "
    "all before it uses any",
    "shared memory": "Load several values before using any, by unrolling the loop",
    "dependency": "Give each thread several independent chains of work",
    "barrier": "Do more work between barriers, spread it evenly, or use smaller blocks",
    "branch": "Unroll the loop",
    "waiting": "Wait less often, or for fewer threads",
}
_DOUBLE_BUFFER = (
    "Use a double buffer: start loading the next tile before the block computes with this one"
)


def few_blocks(profile: Profile) -> Iterator[Remedy]:
    used, multiprocessors = profile.multiprocessors
    busy = profile.timing.utilisation
    if busy[DISPATCH] == busy[profile.busiest] > 0.5:
        yield Remedy(
            DISPATCH,
            "blocks end about as fast as they can be started",
            "Give each block more work",
            profile.cycles_if({DISPATCH: 0.25}, 1),
        )
    elif used < multiprocessors:
        part = used / multiprocessors
        yield Remedy(
            "too few blocks",
            f"only {used} of {multiprocessors} multiprocessors have one",
            "Split the work among more blocks",
            profile.cycles_if({name: part for name in busy if name not in BEYOND_L1}, part),
        )


def divergence(profile: Profile) -> Iterator[Remedy]:
    active, possible = profile.counters["active_lanes"], profile.counters["possible_lanes"]
    lanes = profile.timing.counters.lane_utilisation
    if lanes < _BUSY_LANES:
        idle = 1 - active / np.maximum(possible, 1)
        units = {name: idle for name in profile.work if name not in BEYOND_L1}
        yield Remedy(
            "divergence",
            f"only {lanes:.0%} of the lanes are active"
            + profile.blame(possible - active, "the idle ones"),
            "Give neighbouring threads the same path and the same amount of work",
            profile.cycles_without(units, idle / 2),
        )


def slow_arithmetic(profile: Profile) -> Iterator[Remedy]:
    slots = profile.counters["machine_instructions"]
    widened = profile.where(
        lambda i: (
            i.opcode.op is Op.CONVERT
            and (i.opcode.inputs[0].name, i.opcode.outputs[0].name) == ("f32", "f64")
        )
    )
    doubles = profile.where(
        lambda i: (
            i.opcode.effect is Effect.PURE
            and any(type.name == "f64" for type in (*i.opcode.inputs, *i.opcode.outputs))
        )
    )
    if 20 * profile.total("runs", widened) > profile.total("runs", doubles):
        yield Remedy(
            "double precision",
            "single-precision values are widened to compute with them"
            + profile.blame(slots * doubles, "those instructions"),
            "If that is not meant, write constants and call functions in single precision",
            profile.cycles_cut(doubles * 0.7),
        )
    slow = profile.where(lambda i: i.opcode.unit is Unit.SPECIAL)
    slow &= slots > 4 * profile.counters["runs"]
    if slow.any():
        yield Remedy(
            "slow arithmetic",
            f"divisions, roots and library functions are {share(slots @ slow, slots.sum()):.0%} of "
            "the instructions" + profile.blame(slots * slow),
            "Take them out of loops, divide by constants or multiply by reciprocals, or use the "
            "fast forms if their accuracy will do",
            profile.cycles_cut(slow * 0.8),
        )


def narrow_accesses(profile: Profile) -> Iterator[Remedy]:
    slots = profile.counters["machine_instructions"]
    narrow = profile.where(
        lambda i: (
            i.opcode.effect in (Effect.LOAD, Effect.STORE)
            and i.opcode.space in (Space.GLOBAL, Space.SHARED)
            and (i.marks.merged_size or i.opcode.access_size) <= 4
        )
    )
    if profile.busiest == ISSUE and narrow.any():
        yield Remedy(
            "narrow accesses",
            f"loads and stores of a word or less are {share(slots @ narrow, slots.sum()):.0%} of "
            "the instructions" + profile.blame(slots * narrow),
            "Move 16 bytes at a time, with vector types such as float4",
            profile.cycles_without({ISSUE: narrow * 0.75}, narrow * 0.75),
        )


def latency(profile: Profile) -> Iterator[Remedy]:
    timing, stalls = profile.timing, profile.stalls
    counters, occupancy = timing.counters, timing.occupancy
    reason = max(_WAITS, key=timing.stalls.__getitem__)
    cause, cure, waits = _WAITS[reason], _CURES[reason], stalls[reason]
    loads = profile.counters["global_load_requests"] > 0
    rounds = profile.counters["runs"][loads].max(initial=0)
    in_rounds = rounds > 3 * profile.counters["runs"][0]
    is_staged = counters.shared_load_requests > counters.global_load_requests and in_rounds
    is_exposed = 4 * timing.stalls["global memory"] > timing.stalls[reason]
    copies = profile.where(lambda i: isinstance(i.opcode.does, AsyncCopy)).any()
    if is_staged and is_exposed and timing.stalls["barrier"]:
        barriers = profile.total(
            "runs", profile.where(lambda i: isinstance(i.opcode.does, Barrier))
        )
        if barriers < 1.5 * rounds and not copies:  # one buffer would need two for each tile
            return
        cause, waits = _WAITS["global memory"], stalls["global memory"]
        cure = "Keep more stages of copies in flight" if copies else _DOUBLE_BUFFER
    elif occupancy.waves < 0.5:
        cure += f", or use more threads, since the grid fills {occupancy.waves:.0%} of the machine"
    elif occupancy.theoretical < 0.5:
        cure += f", or raise the occupancy, which {occupancy.limit} hold down"
    part = share(waits.sum(), sum(timing.stalls.values()))
    yield Remedy(
        cause,
        f"no unit is busy over {timing.utilisation[profile.busiest]:.0%} of the time, and warps "
        f"spend {part:.0%} of their cycles on this" + profile.blame(waits),
        cure,
        profile.cycles_if({}, 1 - min(2 * part, 0.5)),
    )
