"""For `allow="race:unused-read"`: follows loaded values through registers, to see which are used.

Loads fall into classes. Each lane of a register has the classes that its value comes from, and
each thread has the time at which it last used each class. All that is not arithmetic within a lane
is a use. So a read is taken for used unless it certainly is not.

A cell forgets most of its reads. Here they are kept, since the one that it remembers may be the
only one that is unused.
"""

from simwarp.checks.native.block_state import BlockSlot, WarpState
from simwarp.checks.native.flags import CONJOINS, OWN_LANE, SELECTS
from simwarp.checks.native.races import judge
from simwarp.checks.native.state import SHARED, ForgottenRead, Monitor
from simwarp.checks.native.store import enter, look_up, slot_of, take
from simwarp.checks.native.vectors import classify
from simwarp.engine.core.basics import lane_value
from simwarp.engine.core.paths import running_path
from simwarp.engine.state import (
    BLOCK_STARTED,
    MAX_LANES,
    NO_GUARD,
    NOTE,
    SPIN,
    Instr,
    Warp,
    Watcher,
)
from simwarp.native.jit import inlined, jitted
from simwarp.native.loops import each_bit, each_lane
from simwarp.native.primitives import address, at, size_of
from simwarp.native.structs import Int64s

_FIRST_CONFLICTS = 1 << 4


@jitted
def step_all(watcher: Watcher, warp: Warp, instr: Instr, lanes: int, event: int) -> None:
    if event == BLOCK_STARTED:
        for index in range(warp.worker.launch.warps):
            warp.block.warps[index].stepped |= watcher.bit


@jitted
def _classes(state: WarpState, offset: int, lane: int) -> int:
    row = state.loaded[offset >> 3] if offset >= 0 else 0
    return at(Int64s, row)[lane] if row else 0


@jitted
def _set_classes(m: Monitor, state: WarpState, offset: int, lane: int, classes: int) -> None:
    if classes and state.loaded[offset >> 3] == 0:
        state.loaded[offset >> 3] = take(m, 8 * MAX_LANES)
    if state.loaded[offset >> 3]:
        at(Int64s, state.loaded[offset >> 3])[lane] = classes


@inlined
def _read_classes(m: Monitor, warp: Warp, state: WarpState, instr: Instr, lane: int) -> int:
    """Of the inputs that the results depend on."""
    fact, first, classes = m.facts[instr.pc], instr.outputs, 0
    if fact & SELECTS:
        chosen = first + 1 - lane_value(warp, instr, first + 2, lane)
        choice = _classes(state, instr.operands[first + 2], lane)
        return choice | _classes(state, instr.operands[chosen], lane)
    for place in range(first, first + instr.inputs):
        own = _classes(state, instr.operands[place], lane)
        if fact & CONJOINS and own | lane_value(warp, instr, place, lane) == 0:
            return 0
        classes |= own
    return classes


@jitted
def follow_loads(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    m = at(Monitor, watcher.state)
    if (instr.kind == NOTE) | (instr.kind == SPIN) or not m.slots or not slot_of(m, warp):
        return
    slot, launch, usage = slot_of(m, warp), m.worker.launch, m.usage
    state = slot.warps[warp.index]
    if not state.loaded:
        state.loaded = at(Int64s, take(m, launch.register_bytes))
        if not state.loaded:
            return
    first = (warp.block.number * launch.warps + warp.index) * launch.warp_size
    for lane in each_lane(running_path(warp).mask):
        runs = lanes >> lane & 1
        classes = _read_classes(m, warp, state, instr, lane) if runs else 0
        if instr.guard != NO_GUARD:
            classes |= _classes(state, instr.guard, lane)
        if m.facts[instr.pc] & OWN_LANE == 0:
            for number in each_bit(classes):
                usage.last_uses[(first + lane) * usage.count + number] = slot.now + 1
            classes = usage.classes[instr.pc] * runs
        for place in range(instr.outputs):
            kept = 0 if runs else _classes(state, instr.operands[place], lane)
            _set_classes(m, state, instr.operands[place], lane, classes | kept)


@inlined
def _owner(m: Monitor) -> int:
    slot = m.access.slot
    first = at(BlockSlot, slot.cluster.slots[0]) if slot.cluster else slot
    return first.identity if m.access.region.space == SHARED else 0


@inlined
def _granule(m: Monitor, place: int) -> int:
    """No cell is wider than 16 bytes, or crosses a multiple of them."""
    return m.access.region.index << 40 | place >> 4


@jitted
def keep_read(m: Monitor, stamp: int, place: int, width: int) -> None:
    read = at(ForgottenRead, take(m, size_of(ForgottenRead)))
    if read:
        entry = enter(m, m.usage.forgotten, _granule(m, place), _owner(m))
        read.stamp, read.place, read.width = stamp, place, width
        read.next, entry.value = at(ForgottenRead, entry.value), address(read)


@jitted
def judge_kept_reads(m: Monitor, me: int, place: int, width: int) -> None:
    """Against a write to one cell. Those that it covers are then forgotten for good."""
    entry, access = look_up(m, m.usage.forgotten, _granule(m, place), _owner(m)), m.access
    read, rest = at(ForgottenRead, entry.value), at(ForgottenRead, 0)
    while read:
        following = read.next
        if (read.place < place + width) & (place < read.place + read.width):
            who = m.stamps.thread_mask
            found = classify(address(read), me, who, access.low, access.span, access.inside)
            if found & _FIRST_CONFLICTS:
                judge(m, read.stamp, me, place, width)
        if (read.place < place) | (place + width < read.place + read.width):
            read.next, rest = rest, read
        read = following
    look_up(m, m.usage.forgotten, _granule(m, place), _owner(m)).value = address(rest)
