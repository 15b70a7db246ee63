"""Ways in which a kernel wastes the memory system."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from simwarp.ir import Effect, Space, Unit
from simwarp.ir.effects import Atomic
from simwarp.timing.advice.profile import (
    BEYOND_L1,
    DRAM,
    ISSUE,
    L1,
    NETWORK,
    SLICE,
    ByPc,
    Chosen,
    Profile,
    Remedy,
    share,
)
from simwarp.timing.assembler.values import tainted

_SCATTERED = 1.9
"""Sectors for each that the bytes need. A mere misalignment stays under it."""
_REREAD = 6
_TILE_SAVES, _REGISTER_TILE_SAVES, _COMBINING_SAVES = 0.3, 0.6, 0.95
_ARITHMETIC = (Unit.FLOAT, Unit.DOUBLE, Unit.HALF, Unit.TENSOR, Unit.INT_MULTIPLY)


def _part(wasted: ByPc, whole: ByPc) -> ByPc:
    return np.clip(wasted / np.maximum(whole, 1), 0, 1)


def local_memory(profile: Profile) -> Iterator[Remedy]:
    requests = profile.counters["local_requests"]
    spills = profile.where(lambda i: i.marks.spills)
    registers = profile.timing.occupancy.registers
    if spills.any():
        yield Remedy(
            "register spills",
            f"with {registers} registers, the kernel makes about {requests[spills].sum():,.0f} "
            "requests of local memory",
            "Allow it more registers, in `__launch_bounds__` or `maxrregcount`, or give each "
            "thread less to hold",
            profile.cycles_cut(spills * 1.0),
        )
    if (arrays := (requests > 0) & ~spills).any():
        yield Remedy(
            "local memory",
            f"local arrays take {requests[arrays].sum():,.0f} requests"
            + profile.blame(requests * arrays),
            "Index them with constants, by unrolling their loops, or keep them in shared memory",
            profile.cycles_cut(arrays * 0.7),
        )


def atomics(profile: Profile) -> Iterator[Remedy]:
    counters = profile.counters
    contended = profile.where(lambda i: isinstance(i.opcode.does, Atomic))
    contended &= counters["global_atomic_requests"] > 0
    busy = profile.timing.utilisation
    if contended.any() and busy[SLICE] > 2 * busy[NETWORK]:
        yield Remedy(
            "atomics",
            f"one slice of L2 is busy {busy[SLICE]:.0%} of the time with updates to few addresses"
            + profile.blame(counters["global_atomic_sectors"]),
            "Combine the values in each warp or block first, and make one atomic for each",
            profile.cycles_cut(contended * _COMBINING_SAVES),
        )
    requests, wavefronts = (counters[f"shared_atomic_{n}"] for n in ("requests", "wavefronts"))
    if wavefronts.sum() > 2 * requests.sum():
        yield Remedy(
            "shared atomics",
            f"lanes update the same words or banks, in {wavefronts.sum() / requests.sum():.1f} "
            "wavefronts a request" + profile.blame(wavefronts),
            "Combine the values in each warp first, or give groups of lanes their own counters",
            profile.cycles_cut(_part(wavefronts - 2 * requests, wavefronts)),
        )


def _coalescing_cure(profile: Profile, scattered: Chosen, is_gathered: bool) -> str:
    if is_gathered:
        return "Its index comes from memory, so order the data to bring a warp's indices together"
    sectors, least = profile.counters["global_sectors"], profile.counters["least_sectors"]
    if (scattered & profile.where(lambda i: i.marks.follows)).sum() * 2 >= scattered.sum():
        return (
            "Each thread has neighbouring elements, so store them as vectors such as float4, or "
            "give neighbouring ones to neighbouring lanes"
        )
    along = (sectors >= least) & (sectors < _SCATTERED * least)
    if 2 * least[along].sum() > least[scattered].sum():
        return (
            "Other accesses need this order of the lanes, so pass the data through a tile of "
            "shared memory, and let threadIdx.x run along the rows on both sides"
        )
    return "Let threadIdx.x pick neighbouring elements, by swapping the indices or the layout"


def uncoalesced(profile: Profile) -> Iterator[Remedy]:
    counters = profile.counters
    sectors, least = counters["global_sectors"], counters["least_sectors"]
    for kind in "load", "store":
        requests = counters[f"global_{kind}_requests"]
        scattered = (requests > 0) & (sectors > _SCATTERED * least)
        if not scattered.any():
            continue
        excess, needed = (sectors - least) * scattered, least[scattered].sum()
        part = _part(excess, sectors)
        saved: dict[str, ByPc] = {}
        saved[L1] = _part((profile.work[L1] - requests) * scattered, profile.work[L1]) * part
        for name in BEYOND_L1:  # a cache may keep the rest of a sector for another access
            moved = profile.work[DRAM if name == DRAM else NETWORK][scattered].sum()
            saved[name] = scattered * max(1 - share(needed, moved), 0)
        loaded = tainted(
            profile.code,
            lambda i: i.opcode.effect is Effect.LOAD and i.opcode.space is Space.GLOBAL,
        )
        is_gathered = profile.code[int(excess.argmax())].inputs[0] in loaded
        count = requests[scattered].sum()
        yield Remedy(
            f"uncoalesced {kind}s",
            f"they take {sectors[scattered].sum() / count:.1f} sectors a request, where "
            f"{needed / count:.1f} would hold their bytes" + profile.blame(excess, "the excess"),
            _coalescing_cure(profile, scattered, is_gathered),
            profile.cycles_without(saved, part),
        )


def bank_conflicts(profile: Profile) -> Iterator[Remedy]:
    for kind in "load", "store":
        wavefronts = profile.counters[f"shared_{kind}_wavefronts"]
        conflicts = profile.counters["bank_conflicts"] * (wavefronts > 0)
        if conflicts.any():
            part = _part(conflicts, wavefronts)
            yield Remedy(
                "bank conflicts",
                f"{conflicts.sum() / wavefronts.sum():.0%} of the wavefronts of shared {kind}s are "
                "conflicts" + profile.blame(conflicts),
                "Pad the rows of the array, or swizzle its index, so that lanes reach different "
                "banks",
                profile.cycles_without({L1: part}, part),
            )


def repeated_loads(profile: Profile) -> Iterator[Remedy]:
    counters, totals = profile.counters, profile.timing.counters
    loads = counters["global_load_requests"] > 0
    is_staged = totals.shared_load_requests > totals.global_load_requests
    asked = np.minimum(counters["global_sectors"], counters["least_sectors"]) * loads
    times = share(asked.sum(), profile.work[DRAM][loads].sum())
    if times < _REREAD:
        return
    if is_staged:
        cure, saved = "Give each block a larger tile", dict.fromkeys((NETWORK, SLICE), loads * 0.5)
    else:
        cure = "Load each tile once into shared memory, and let the block's threads share it"
        saved = dict.fromkeys((NETWORK, SLICE), loads * (1 - 1 / times))
        saved |= dict.fromkeys((L1, ISSUE), loads * _TILE_SAVES)
    yield Remedy(
        "repeated loads",
        f"each byte of global memory is loaded about {times:,.0f} times" + profile.blame(asked),
        cure,
        profile.cycles_without(saved, loads * (0.2 if is_staged else 0.8)),
    )


def shared_loads(profile: Profile) -> Iterator[Remedy]:
    wavefronts = profile.counters["shared_load_wavefronts"]
    arithmetic = profile.total("runs", profile.where(lambda i: i.opcode.unit in _ARITHMETIC))
    totals = profile.timing.counters
    is_reused = totals.shared_load_wavefronts > 3 * totals.shared_store_wavefronts
    if is_reused and wavefronts.sum() < 3 * arithmetic and profile.busiest == L1:
        yield Remedy(
            "shared memory throughput",
            f"its pipe is busy {profile.timing.utilisation[L1]:.0%} of the time, with "
            f"{wavefronts.sum() / arithmetic:.2f} wavefronts of loads for each arithmetic "
            "instruction" + profile.blame(wavefronts),
            "Give each thread a tile of results in registers, or a larger one, so that each value "
            "that it loads serves more of them",
            profile.cycles_cut((wavefronts > 0) * _REGISTER_TILE_SAVES),
        )
