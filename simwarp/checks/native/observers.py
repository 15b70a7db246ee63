"""Who has seen each strong write. PTX "Causality order" puts a write before all that follows a
strong read of it.

Where the answer would take long or much memory, the write counts as seen: see docs/checking.md.
"""

from simwarp.checks.native.flags import OBSERVED
from simwarp.checks.native.order import precedes
from simwarp.checks.native.stamps import lane_of
from simwarp.checks.native.state import Monitor, Observer
from simwarp.checks.native.store import enter, look_up, take
from simwarp.native.jit import jitted
from simwarp.native.primitives import address, at, size_of

_MOST_ENTRIES = 1 << 19
_MOST_ASKED = 256
_SEARCH_BUDGET = 256
_NEWEST = 0
"""The subkey of the head of a write's list. The others are warps."""


@jitted
def observe(m: Monitor, write: int, read: int) -> None:
    if m.observers.count >= _MOST_ENTRIES:
        return
    entry = enter(m, m.observers, write | OBSERVED, read & m.stamps.warp_mask)
    observer = at(Observer, entry.value)
    if not observer:
        observer = at(Observer, take(m, size_of(Observer)))
        if not observer:
            return
        entry.value, observer.stamp = address(observer), read
        head = enter(m, m.observers, write | OBSERVED, _NEWEST)
        observer.next, head.value = at(Observer, head.value), address(observer)
    observer.lanes |= 1 << lane_of(m, read)


@jitted
def follows_observer(m: Monitor, write: int, new: int, trusts_seen: int) -> bool:
    """Whether the access being checked comes after a read that saw the write."""
    own = at(Observer, look_up(m, m.observers, write, new & m.stamps.warp_mask).value)
    if m.observers.count >= _MOST_ENTRIES or (own and own.lanes >> lane_of(m, new) & 1):
        return True
    observer = at(Observer, look_up(m, m.observers, write, _NEWEST).value)
    for _ in range(_MOST_ASKED):
        if not observer:
            return False
        if precedes(m, observer.stamp, observer.lanes, new, trusts_seen, _SEARCH_BUDGET):
            return True
        observer = observer.next
    return True
