"""The rules of the memory model: which accesses race, and what orders them.

Each rule names its section of the chapter "Memory Consistency Model" in the PTX manual. An *idiom*
is outside that model, and is accepted because real code relies on it. docs/checking.md lists both.

`old` and `new` are the stamps of an earlier access and of the one being checked; a `fact` holds
the facts about an instruction. For speed, `vectors.classify` applies the commonest rules to a
whole cell at once, and `is_race` sees only the pairs that it leaves.
"""

from simwarp.checks.native.order import gather, snapshot
from simwarp.checks.native.stamps import lane_of, pc_of, same_block, same_warp, time_of, warp_of
from simwarp.checks.native.state import (
    ACQUIRES,
    COHERENT,
    IN_FLIGHT,
    KNOWN,
    NARROW,
    OBSERVED,
    RACE,
    RELEASED_NEAR,
    RELEASES,
    SEARCH,
    SEEN_NEAR,
    SHARED,
    SOURCE_SHIFT,
    STRONG,
    UNORDERED,
    UPDATES,
    VOLATILE,
    WRITES,
    BlockSlot,
    Monitor,
    WarpState,
)
from simwarp.checks.native.store import lazy, look_up, record_key
from simwarp.checks.native.twins import NO_TWIN, stores_the_same, twin_of
from simwarp.engine.state import MEMORY, Region, Warp
from simwarp.native.jit import inlined
from simwarp.native.primitives import address, call

_SHORT_SEARCH = 256


# What races


@inlined
def _ordered_by_syncwarp(m: Monitor, old: int, new: int) -> bool:
    """`bar.warp.sync`, by its own section, orders memory among the lanes that take part. Here that
    is the whole warp; a part of one leaves a node for `_in_causality_order`."""
    return same_warp(m, old, new) & (time_of(m, old) < m.access.state.synced)


@inlined
def _ordered_by_lockstep(m: Monitor, old: int, new: int) -> bool:
    """Not PTX's, but a target's `lockstep_orders_memory`: program order holds for a whole warp. Two
    lanes of one instruction still have no order."""
    in_step = same_warp(m, old, new) & (m.plan.lockstep_orders != 0)
    return in_step and twin_of(m, old, new) == NO_TWIN


@inlined
def _morally_strong(m: Monitor, old: int, new: int, old_fact: int, new_fact: int) -> bool:
    """PTX "Morally strong operations": both are strong, and each one's scope includes the other's
    thread. Wider scopes than the block are settled by `stamp_flags`. The model also asks that the
    two overlap completely, which is not checked."""
    return (old_fact & new_fact & STRONG != 0) & same_block(m, old, new)


@inlined
def _follows_observed_write(m: Monitor, old: int, new: int, old_fact: int, new_fact: int) -> bool:
    """Idiom: once a strong read has seen a strong write, a weak access may read or reset it.
    "Causality order" grants that only to what is ordered after the read; here any thread may.
    Volatile accesses within a warp get no such excuse: that is warp-synchronous code."""
    warp_synchronous = same_warp(m, old, new) & (old_fact & new_fact & VOLATILE != 0)
    return (old & OBSERVED != 0) & (old_fact & new_fact & STRONG == 0) & (not warp_synchronous)


@inlined
def _is_volatile_look(old_fact: int, new_fact: int) -> bool:
    """A volatile load of what atomics change. The manual counts `volatile` as relaxed ("volatile
    Operation"). The checker is stricter: it takes a load that steers nothing for data, and excuses
    it only against a strong access that is not volatile."""
    other = old_fact if new_fact & VOLATILE else new_fact
    one_is_volatile = (old_fact ^ new_fact) & VOLATILE != 0
    return one_is_volatile & (other & STRONG != 0) & (old_fact & new_fact & STRONG == 0)


@inlined
def _needs_no_acquire(fact: int) -> int:
    """Idiom: after a flag, an access that goes past the multiprocessor's cache (volatile, `.cg` or
    strong) sees what was released, though no fence completes the acquire pattern."""
    return fact & COHERENT


@inlined
def _in_causality_order(m: Monitor, old: int, new: int, new_fact: int) -> bool:
    """PTX "Causality order": program order and synchronization lead from one to the other. For two
    instructions that are known to race, a long search would only add to a count, and is cut
    short."""
    if m.access.slot.linked == 0:
        return False
    reported = look_up(m, m.records.table, RACE, record_key(m, old, new)).value
    budget = _SHORT_SEARCH if reported else -1
    order = call(lazy(m, SEARCH), m, lane_of(m, new), old, _needs_no_acquire(new_fact), budget)
    return order != UNORDERED


@inlined
def is_race(m: Monitor, old: int, new: int) -> bool:
    """PTX "Conflict and Data-races": two accesses that conflict race, unless they are morally
    strong or in causality order. Nothing orders an asynchronous copy until it has been waited
    for."""
    if old & IN_FLIGHT:
        return True
    if _ordered_by_syncwarp(m, old, new) or _ordered_by_lockstep(m, old, new):
        return False
    old_fact, new_fact = m.facts[pc_of(m, old)], m.facts[pc_of(m, new)]
    return not (
        _morally_strong(m, old, new, old_fact, new_fact)
        or _follows_observed_write(m, old, new, old_fact, new_fact)
        or _is_volatile_look(old_fact, new_fact)
        or _in_causality_order(m, old, new, new_fact)
    )


@inlined
def stamp_flags(fact: int, region: Region) -> int:
    """PTX "Scope": a stamp is `STRONG` only if the access's scope includes every thread that can
    reach the region. Two such accesses are morally strong, wherever they come from."""
    if fact & NARROW and region.space != SHARED:
        return fact & WRITES
    return fact & (WRITES | STRONG)


@inlined
def copies_within_array(m: Monitor, fact: int) -> bool:
    """Whether a store's value was loaded from the region that it goes to."""
    load = (fact >> SOURCE_SHIFT) - 1
    return load >= 0 and m.worker.hints[load] == address(m.access.region)


@inlined
def puts_back_own_value(m: Monitor, last_write: int, new: int) -> bool:
    """Idiom: a thread that `copies_within_array` only puts back what it wrote there itself, as
    thread 0 does in `a[i] = a[0]`. No schedule can show that store."""
    if (last_write ^ new) & m.stamps.thread_mask:
        return False
    lane = lane_of(m, new)
    return stores_the_same(m, lane, NO_TWIN, m.worker.offsets[lane], m.access.instr.size) != 0


# What synchronizes


@inlined
def can_be_flag(fact: int) -> bool:
    """PTX "Release and Acquire Patterns": order passes through a strong access to memory. A
    volatile one is strong enough, but not the plain read that starts a compare-and-swap loop."""
    return (fact & COHERENT != 0) & (fact & (STRONG | VOLATILE) != 0)


@inlined
def reaches_other_blocks(fact: int) -> int:
    """PTX "Memory synchronization": a release and an acquire must be morally strong, so between
    blocks each needs a wider scope than the block. 1 if it has, as a step from a NEAR root to a FAR
    one."""
    return int(fact & NARROW == 0)


@inlined
def released_by(
    m: Monitor, slot: BlockSlot, state: WarpState, fact: int, lanes: int, far: int
) -> int:
    """PTX "Release and Acquire Patterns": a release hands over all that comes before it, and any
    other strong write hands over what came before the thread's last releasing fence."""
    if fact & RELEASES:
        return snapshot(m, slot, state, lanes)
    return gather(m, slot, state, RELEASED_NEAR + far, lanes)


@inlined
def passes_releases_on(fact: int) -> bool:
    """PTX "Observation Order": a write is observed through any chain of atomic updates. Any other
    write ends the chain."""
    return fact & UPDATES != 0


@inlined
def acquired_as(fact: int, far: int) -> int:
    """PTX "Release and Acquire Patterns": an acquire knows at once what was released. Any other
    strong read has only seen it, until an acquiring fence. Returns the root that takes it."""
    return KNOWN if fact & ACQUIRES else SEEN_NEAR + far


@inlined
def informed(m: Monitor, warp: Warp, lanes: int) -> int:
    """The lanes that learn what these lanes acquire: see `_ordered_by_lockstep`."""
    return warp.launched if m.plan.lockstep_orders else lanes


# Proxies


@inlined
def _fenced_since(m: Monitor, slot: BlockSlot, thread: int, write: int) -> bool:
    fence = warp_of(m, slot, thread).proxy_fences[lane_of(m, thread)]
    return same_block(m, fence, write) & (time_of(m, fence) > time_of(m, write))


@inlined
def lacks_proxy_fence(m: Monitor, slot: BlockSlot, write: int, copy: int) -> bool:
    """PTX "Proxies": a bulk copy reads through the async proxy, so it sees an ordinary write only
    after a proxy fence. The writer or the thread that starts the copy may run that."""
    if not same_block(m, write, copy) or m.worker.launch.code[pc_of(m, write)].kind != MEMORY:
        return False
    return not _fenced_since(m, slot, write, write) | _fenced_since(m, slot, copy, write)
