"""Says in plain words what bounds a kernel."""

from __future__ import annotations

from collections.abc import Callable

from simwarp.timing.results import Line, Timing

_BUSY = 0.6
"""A resource that works for this share of the time is the bound; with none, waiting is."""
_WAITS = {
    "global memory": "global memory latency",
    "shared memory": "shared memory latency",
    "dependency": "dependent instructions",
    "barrier": "barriers",
    "branch": "branches",
    "waiting": "waiting",
}


def _worst(timing: Timing, measure: Callable[[Line], int]) -> str:
    line = max(timing.lines, key=measure)
    share = measure(line) / max(sum(map(measure, timing.lines)), 1)
    return f"{line.place} has {share:.0%} of them"


def _by_throughput(timing: Timing, resource: str) -> tuple[str, str]:
    counters = timing.counters
    busy = f"busy {timing.utilisation[resource]:.0%} of the time"
    wavefronts = counters.shared_wavefronts
    sectors = _worst(timing, lambda line: line.counters.l2_sectors)
    if resource == "shared memory and L1":
        if 3 * counters.bank_conflicts > wavefronts > counters.global_requests:
            return "bank conflicts", (
                f"shared memory is {busy}, and {counters.bank_conflicts / wavefronts:.0%} of its "
                f"wavefronts are conflicts; {_worst(timing, lambda n: n.counters.bank_conflicts)}"
            )
        waits = _worst(timing, lambda n: n.stalls["memory queue"] + n.stalls["shared memory"])
        return (
            "shared memory and L1 throughput",
            f"their pipe is {busy}, and warps lose cycles to it; {waits}",
        )
    if resource == "L2 slice" and counters.global_atomic_requests:
        atomics = _worst(timing, lambda line: line.counters.global_atomic_sectors)
        return "atomics", f"one slice of L2 is {busy} with updates to few addresses; {atomics}"
    if resource.startswith("L2"):
        return "L2 bandwidth", (
            f"the way to L2 is {busy}, at {counters.sectors_per_request:.1f} sectors a request; "
            f"{sectors}"
        )
    if resource == "DRAM":
        moved = _worst(timing, lambda line: line.counters.dram_bytes)
        return "DRAM bandwidth", f"DRAM is {busy}, moving {counters.dram_bytes:,} bytes; {moved}"
    if resource == "block dispatch":
        return resource, "blocks end about as fast as they can be started; give each more work"
    issued = _worst(timing, lambda line: line.counters.machine_instructions)
    who = "the schedulers are" if resource == "issue" else "it is"
    return "instruction issue" if resource == "issue" else f"the {resource}", (
        f"{who} {busy}, with {counters.lane_utilisation:.0%} of the lanes active, over "
        f"{counters.machine_instructions:,} instructions; {issued}"
    )


def _by_latency(timing: Timing, used: int, multiprocessors: int) -> tuple[str, str]:
    reason, occupancy = max(_WAITS, key=timing.stalls.__getitem__), timing.occupancy
    share = timing.stalls[reason] / max(sum(timing.stalls.values()), 1)
    text = (
        f"no unit is busy, and warps spend {share:.0%} of their cycles on this; "
        f"{_worst(timing, lambda line: line.stalls[reason])}"
    )
    if used < multiprocessors:
        text += f". Only {used} of {multiprocessors} multiprocessors have a block"
    elif occupancy.waves < 1:
        text += f". The grid fills {occupancy.waves:.0%} of the room for blocks"
    elif occupancy.theoretical < 1:
        text += f". Occupancy is held to {occupancy.theoretical:.0%} by {occupancy.limit}"
    return _WAITS[reason], text


def judge(timing: Timing, used: int, multiprocessors: int) -> tuple[str, str]:
    """The bound in a few words, and a sentence about it. `used` multiprocessors had blocks."""
    resource = max(timing.utilisation, key=timing.utilisation.__getitem__)
    if not timing.lines or 4 * timing.launch_cycles > 3 * timing.cycles:
        bound = "launch overhead"
        text = f"any launch takes {timing.launch_cycles:,} cycles, and this one has little to do"
    elif timing.utilisation[resource] >= _BUSY:
        bound, text = _by_throughput(timing, resource)
    else:
        bound, text = _by_latency(timing, used, multiprocessors)
    return bound, f"Bound by {bound}: {text}."
