"""The rules of the memory model: which accesses race, and what orders them.

Each rule names its section of the chapter "Memory Consistency Model" in the PTX manual. An *idiom*
is outside that model, and is accepted because real code relies on it. docs/checking.md lists both.

`old` and `new` are the stamps of an earlier access and of the one being checked; a `fact` holds
the facts about an instruction. For speed, `vectors.classify` applies the commonest rules to a
whole cell at once, and `is_race` sees only the pairs that it leaves.
"""

from simwarp.checks.native.block_state import (
    IN_BLOCK,
    IN_CLUSTER,
    IN_DEVICE,
    KNOWN,
    RELEASED,
    SEEN,
    BlockSlot,
    WarpState,
)
from simwarp.checks.native.flags import (
    ACQUIRES,
    CLUSTER_WIDE,
    COHERENT,
    COMPARES,
    FETCHES,
    FORM,
    FORM_SHIFT,
    IN_FLIGHT,
    NARROW,
    OBSERVED,
    RELEASES,
    SOURCE_SHIFT,
    STORES_CONSTANT,
    STRONG,
    UPDATES,
    VOLATILE,
    WRITES,
)
from simwarp.checks.native.lazy_units import FOLLOWS_OBSERVER, SEARCH
from simwarp.checks.native.order import gather, snapshot
from simwarp.checks.native.records import RACE, SAME_VALUE_RACE
from simwarp.checks.native.stamps import (
    lane_of,
    pc_of,
    same_block,
    same_cluster,
    same_warp,
    time_of,
)
from simwarp.checks.native.state import SHARED, UNORDERED, Monitor
from simwarp.checks.native.store import enter, lazy, look_up, record_key
from simwarp.checks.native.twins import NO_TWIN, stores_the_same, twin_of
from simwarp.engine.state import Region, Warp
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
def _overlap_completely(old_fact: int, new_fact: int) -> bool:
    """PTX "Vector Data-types" and "Packed Data-types": each element is an access of its own, and
    elements are aligned, so their sizes tell. Idiom: a compare-and-swap of the word around it
    stands for an atomic on a narrower element."""
    old, new = old_fact & FORM, new_fact & FORM
    wider = old_fact if old > new else new_fact
    emulates = (wider & COMPARES != 0) & (wider & FORM == 4 << FORM_SHIFT)
    return (old == new) | (old == 0) | (new == 0) | emulates


@inlined
def _is_volatile_data(m: Monitor, fact: int) -> bool:
    """A volatile store is a flag only in an array that some loop waits on."""
    is_store = fact & (VOLATILE | WRITES) == VOLATILE | WRITES
    return is_store & (m.access.region.origins & m.waited_origins == 0)


@inlined
def _loses_a_store(m: Monitor, old: int, new: int, old_fact: int, new_fact: int) -> bool:
    """The manual counts `volatile` as relaxed. The checker is stricter: of two different values
    that threads store as data with no order, one is lost."""
    if not _is_volatile_data(m, old_fact & new_fact):
        return False
    lane, size = lane_of(m, new), m.access.instr.size
    return stores_the_same(m, lane, twin_of(m, old, new), m.worker.offsets[lane], size) == 0


@inlined
def reaches(m: Monitor, fact: int) -> int:
    """PTX "Scope": has a bit for each reach that the instruction's scope includes. A release and an
    acquire must be morally strong, so order passes only within a reach that both have."""
    if fact & NARROW == 0:
        return m.reaches
    return m.reaches & (1 << IN_BLOCK | int(fact & CLUSTER_WIDE != 0) << IN_CLUSTER)


@inlined
def _morally_strong(m: Monitor, old: int, new: int, old_fact: int, new_fact: int) -> bool:
    """PTX "Morally strong operations": both are strong, each one's scope includes the other's
    thread, and they overlap completely."""
    in_scope = same_block(m, old, new) | (old & STRONG != 0) & (new_fact & NARROW == 0)
    if (old_fact | new_fact) & CLUSTER_WIDE and not in_scope:
        in_scope = bool(reaches(m, old_fact) & reaches(m, new_fact) & 1 << IN_CLUSTER)
        in_scope = in_scope and same_cluster(m, old, new)
    strong = ((old | old_fact) & new_fact & STRONG != 0) & in_scope
    strong &= _overlap_completely(old_fact, new_fact)
    return strong and not _loses_a_store(m, old, new, old_fact, new_fact)


@inlined
def _follows_observed_write(m: Monitor, old: int, new: int, old_fact: int, new_fact: int) -> bool:
    """PTX "Causality order": a strong write comes before all that follows a strong read of it.
    Volatile data within a warp gets no such excuse, since that is warp-synchronous code. Nor does
    a volatile store of anything but a constant, as in `if (x > most) most = x`."""
    if old & OBSERVED == 0:
        return False
    if old_fact & new_fact & VOLATILE:
        if new_fact & WRITES and new_fact & STORES_CONSTANT == 0:
            return False
        if new_fact & STRONG == 0 and same_warp(m, old, new):
            return False
    return call(lazy(m, FOLLOWS_OBSERVER), m, old, new, _needs_no_acquire(new_fact)) != 0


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
    reported |= look_up(m, m.records.table, SAME_VALUE_RACE, record_key(m, old, new)).value
    budget = _SHORT_SEARCH if reported else -1
    order = call(lazy(m, SEARCH), m, lane_of(m, new), old, _needs_no_acquire(new_fact), budget)
    return order != UNORDERED


@inlined
def is_race(m: Monitor, old: int, new: int) -> bool:
    """PTX "Conflict and Data-races": two accesses that conflict race, unless they are morally
    strong or in causality order. Nothing orders an asynchronous copy until it has been waited
    for, and nothing orders a write before a texture fetch of the same launch."""
    if old & IN_FLIGHT or m.facts[pc_of(m, new)] & FETCHES:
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
def widest_reach(m: Monitor, region: Region) -> int:
    """That of all the threads that can touch it."""
    if region.space != SHARED:
        return IN_DEVICE
    return IN_CLUSTER if m.reaches >> IN_CLUSTER else IN_BLOCK


@inlined
def stamp_flags(m: Monitor, fact: int, region: Region) -> int:
    """PTX "Scope": a stamp is `STRONG` only if the access's scope includes every thread that can
    reach the region. Two such accesses are in each other's scope, wherever they come from."""
    if fact & NARROW and reaches(m, fact) >> widest_reach(m, region) & 1 == 0:
        return fact & WRITES
    return fact & (WRITES | STRONG)


@inlined
def needs_a_closer_look(m: Monitor, fact: int) -> bool:
    """Whether a strong access may race with another whose stamp is `STRONG` too."""
    if m.plan.mixes_strong_sizes and fact & FORM:
        seen = enter(m, m.strong_sizes, m.access.region.start, 0)
        seen.value = fact & FORM if (seen.value == 0) | (seen.value == fact & FORM) else -1
        if seen.value < 0:
            return True
    return _is_volatile_data(m, fact)


@inlined
def copies_within_array(m: Monitor, fact: int) -> bool:
    """Whether a store's value was loaded from the region that it goes to."""
    load = (fact >> SOURCE_SHIFT) - 1
    return load >= 0 and m.access.warp.hints[load] == address(m.access.region)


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
def released_by(
    m: Monitor, slot: BlockSlot, state: WarpState, fact: int, lanes: int, reach: int
) -> int:
    """PTX "Release and Acquire Patterns": a release hands over all that comes before it, and any
    other strong write hands over what came before the thread's last releasing fence."""
    if fact & RELEASES:
        return snapshot(m, slot, state, lanes)
    return gather(m, slot, state, RELEASED + reach, lanes)


@inlined
def passes_releases_on(fact: int) -> bool:
    """PTX "Observation Order": a write is observed through any chain of atomic updates. Any other
    write ends the chain."""
    return fact & UPDATES != 0


@inlined
def acquired_as(fact: int, reach: int) -> int:
    """PTX "Release and Acquire Patterns": an acquire knows at once what was released. Any other
    strong read has only seen it, until an acquiring fence. Returns the root that takes it."""
    return KNOWN if fact & ACQUIRES else SEEN + reach


@inlined
def informed(m: Monitor, warp: Warp, lanes: int) -> int:
    """The lanes that learn what these lanes acquire: see `_ordered_by_lockstep`."""
    return warp.launched if m.plan.lockstep_orders else lanes
