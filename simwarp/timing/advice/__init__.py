"""Says in plain words what holds a kernel back, what to change, and what that would gain."""

from __future__ import annotations

from typing import NamedTuple

from simwarp.timing.advice import execution, memory
from simwarp.timing.advice.profile import DRAM, ISSUE, L1, NETWORK, SLICE, Profile

_REMEDIES = (
    memory.local_memory,
    memory.atomics,
    memory.uncoalesced,
    memory.bank_conflicts,
    execution.divergence,
    execution.slow_arithmetic,
    memory.repeated_loads,
    memory.shared_loads,
    execution.few_blocks,
    execution.narrow_accesses,
    execution.latency,
)
"""In the order in which they are best tried."""
_WORTH_IT = 1.12
_BUSY = 0.6
_LIMITS = {
    ISSUE: ("instruction issue", "the schedulers are", "running fewer instructions"),
    L1: ("shared memory and L1 throughput", "their pipe is", "making fewer accesses"),
    NETWORK: ("L2 bandwidth", "the way to L2 is", "moving fewer bytes"),
    SLICE: ("L2 bandwidth", "a slice of L2 is", "moving fewer bytes"),
    DRAM: ("DRAM bandwidth", "DRAM is", "moving fewer bytes"),
}


class Advice(NamedTuple):
    bound: str
    verdict: str
    gain: float


def _at_the_limit(profile: Profile) -> Advice:
    resource, timing = profile.busiest, profile.timing
    busy = timing.utilisation[resource]
    if busy < _BUSY and 2 * timing.launch_cycles > timing.cycles:
        return _too_short(profile)
    bound, subject, way = _LIMITS.get(resource, (f"the {resource}", "it is", "doing less of this"))
    blame = profile.blame(profile.work[resource], "that") if resource in profile.work else ""
    evidence = f"{subject} busy {busy:.0%} of the time{blame}"
    if busy < _BUSY:
        text = f"Bound by no one thing: {evidence}. Stop here: no single change would gain much."
        return Advice("no one thing", text, 1.0)
    text = f"Bound by {bound}, at the hardware's limit: {evidence}."
    return Advice(bound, f"{text} Stop here: only {way} would make it much faster.", 1.0)


def _too_short(profile: Profile) -> Advice:
    text = (
        f"Bound by launch overhead: any launch takes {profile.timing.launch_cycles:,} cycles, and "
        "this one has little to do. Give it more work, or merge it with another kernel."
    )
    return Advice("launch overhead", text, 1.0)


def advise(profile: Profile) -> Advice:
    cycles = profile.timing.cycles
    if not profile.timing.lines or 4 * profile.running < cycles:
        return _too_short(profile)
    remedies = [remedy for find in _REMEDIES for remedy in find(profile)]
    best = cycles / min((remedy.cycles for remedy in remedies), default=cycles)
    for remedy in remedies:  # an earlier one is preferred if it goes half of the way
        if (gain := cycles / remedy.cycles) >= max(_WORTH_IT, best**0.5):
            times = f"{gain:.1f}" if gain < 10 else f"{gain:,.0f}"
            text = f"Bound by {remedy.cause}: {remedy.evidence}. {remedy.cure}."
            return Advice(remedy.cause, f"{text} That should make it about {times}x as fast.", gain)
    return _at_the_limit(profile)
