"""The screen's entry points. All but the search for races is left to the checker's own code."""

from simwarp.checks.native.block_state import BlockSlot
from simwarp.checks.native.flags import SOURCE_SHIFT
from simwarp.checks.native.lazy_units import ACCESS_GAPS
from simwarp.checks.native.marks import follow_marks, marks_of
from simwarp.checks.native.screen.lines import begin, both, doubt, hand_in, stake
from simwarp.checks.native.screen.state import (
    FETCHES,
    IN_BLOCK_ONLY,
    LINE,
    LINE_BITS,
    READS,
    SPREAD_BITS,
    UPDATES,
    Screen,
    Sheet,
)
from simwarp.checks.native.stamps import pc_of, stamp_lanes, stamp_of
from simwarp.checks.native.state import SHARED, Monitor
from simwarp.checks.native.store import lazy, slot_of
from simwarp.engine.core.regions import has_marks
from simwarp.engine.state import (
    BARRIER_OPENED,
    BLOCK_ENDED,
    BLOCK_STARTED,
    EXITED,
    LANES_MET,
    RUNNING,
    Instr,
    Region,
    Warp,
    Watcher,
)
from simwarp.ir.addresses import Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, call, clear, greatest, least, lowest, run_length
from simwarp.native.structs import Bytes, Int64s

_LOCAL = int(Space.LOCAL)
_WRITES = READS | UPDATES


@inlined
def _count_defined(sheet: Sheet, marks: int) -> None:
    defined, size = sheet.defined, sheet.region.size
    while defined + 8 <= size and at(Int64s, marks + defined)[0] == 0:
        defined += 8
    while defined < size and at(Bytes, marks)[defined] == 0:
        defined += 1
    sheet.defined = defined


@rare
def _start_interval(m: Monitor, screen: Screen, slot: BlockSlot, pc: int) -> None:
    """At the start of a block, or after a barrier."""
    screen.now += 1
    screen.last_barrier, sheet, unwatched = screen.now, screen.variables, screen.unwatched_loads
    while sheet:
        region = sheet.region
        if pc == 0:
            sheet.defined = 0
        _count_defined(sheet, slot.marks + region.host)
        sheet.sole_claim = UPDATES if screen.only_updated[pc] & region.bit else 0
        if screen.only_read[pc] & region.bit:
            sheet.sole_claim = READS
            unwatched |= region.bit if sheet.defined == region.size else 0
        sheet = sheet.next
    m.worker.unwatched_loads = unwatched


@jitted
def on_event(watcher: Watcher, warp: Warp, instr: Instr, lanes: int, event: int) -> None:
    m, worker = at(Monitor, watcher.state), warp.worker
    screen = at(Screen, m.screen)
    if (event == EXITED) & (screen.has_syncs == 0):
        return
    if (event == BARRIER_OPENED) | (event == LANES_MET):
        slot = slot_of(m, warp)
        of_block, of_warp = slot.synced, slot.warps[warp.index].synced
        call(screen.on_event, watcher, warp, instr, lanes, event)
        if slot.synced != of_block:
            _start_interval(m, screen, slot, pc_of(m, slot.last_barrier) + 1)
        elif slot.warps[warp.index].synced != of_warp:
            screen.now += 1
            screen.last_syncwarps[warp.index] = screen.now
        return
    call(screen.on_event, watcher, warp, instr, lanes, event)
    if event == BLOCK_STARTED:
        if not screen.buckets:
            begin(m, screen)
        if worker.resident > 1:
            doubt(m, screen)
        screen.steps_before_block = worker.steps
        if worker.status == RUNNING:
            _start_interval(m, screen, slot_of(m, warp), 0)
    elif event == BLOCK_ENDED:
        steps = worker.steps - screen.steps_before_block
        screen.longest_block = greatest(screen.longest_block, steps)
        hand_in(m, screen)


@inlined
def _stake_runs(
    m: Monitor, screen: Screen, sheet: Sheet, warp: Warp, size: int, lanes: int, role: int
) -> None:
    """A run is neighbouring lanes at neighbouring elements."""
    worker, spread = warp.worker, lowest(size) - sheet.shift
    followers = lanes & lanes << 1 & ~worker.run_starts
    screen.now += 1
    synced = screen.now if m.plan.lockstep_orders else screen.last_syncwarps[warp.index]
    claim = sheet.claims[role & _WRITES]
    halves = claim & READS | (claim & UPDATES) << LINE - 1
    outward = both(1) if role & IN_BLOCK_ONLY else halves
    first_thread, last, repeated = warp.index * worker.launch.warp_size, -1, -1
    for lane in each_lane(lanes & ~followers):
        offset, count = worker.offsets[lane], run_length(followers, lane)
        if (offset == repeated) & (count == 1):  # a third lane tells no more than the second
            continue
        repeated, last = offset if offset == last else -1, offset
        start = offset + sheet.skew >> sheet.shift
        end, origin = start + (count << spread), (first_thread + lane << spread) - start
        for number in range(start >> LINE_BITS, (end - 1 >> LINE_BITS) + 1):
            base = number << LINE_BITS
            granules = (1 << least(end - base, LINE)) - (1 << greatest(start - base, 0))
            key, pattern = sheet.first_key + 8 * number, origin + base << SPREAD_BITS | spread
            stake(m, screen, key, granules * halves, granules * outward, pattern, synced)


@inlined
def _follow_runs(m: Monitor, warp: Warp, instr: Instr, lanes: int, marks: int, role: int) -> bool:
    """As `follow_marks`, which is left with the accesses that have undefined bits."""
    worker, found = warp.worker, False
    followers = lanes & ~worker.run_starts
    if marks:
        for lane in each_lane(worker.run_starts):
            size = run_length(followers, lane) * instr.size
            found |= has_marks(marks + worker.offsets[lane], size)
    is_store = role & _WRITES == _WRITES
    if not (found | is_store & (warp.stepped & m.bit != 0)):
        return False
    if is_store & (warp.stepped & m.bit == 0):
        for lane in each_lane(worker.run_starts):
            clear(marks + worker.offsets[lane], run_length(followers, lane) * instr.size)
        return False
    screen = at(Screen, m.screen)
    if screen.has_company and not is_store and worker.region.space != SHARED:
        doubt(m, screen)  # what its neighbours' marks say of it depends on the order of blocks
    return follow_marks(m, warp, instr, lanes, marks)


@inlined
def _note_write(
    m: Monitor, screen: Screen, slot: BlockSlot, warp: Warp, instr: Instr, lanes: int
) -> None:
    """For the rules of barriers and masks."""
    state, load = slot.warps[warp.index], (m.facts[instr.pc] >> SOURCE_SHIFT) - 1
    stamp_lanes(m, state.last_writes, lanes, stamp_of(m, slot, state, instr.pc, 0))
    if load >= 0 and warp.hints[load] == address(warp.worker.region):
        screen.may_have_restored = 1
    if lanes & state.missing:
        doubt(m, screen)


@rare
def _examine(m: Monitor, region: Region, warp: Warp, instr: Instr, lanes: int) -> None:
    screen, slot, racing = at(Screen, m.screen), slot_of(m, warp), lanes
    if region.space == _LOCAL:
        follow_marks(m, warp, instr, lanes, slot.warps[warp.index].local_marks + region.host)
        return
    role, marks = screen.roles[instr.pc], marks_of(m, slot, region)
    if not region.shadow or (role & FETCHES and region.written):
        doubt(m, screen)
        return
    sheet = at(Sheet, address(region.shadow))[screen.number]
    if m.spare_lanes:
        racing &= ~m.spare_lanes[instr.pc * m.worker.launch.warps + warp.index]
    if instr.writes and screen.has_syncs:
        _note_write(m, screen, slot, warp, instr, racing)
    is_staked, is_defined = sheet.first_key != 0, marks == 0
    if region.space == SHARED:
        is_staked, is_defined = sheet.sole_claim == 0, sheet.defined == region.size
        if (not is_staked) & (role & _WRITES != sheet.sole_claim):
            doubt(m, screen)
    if is_staked:
        _stake_runs(m, screen, sheet, warp, instr.size, racing, role)
    may_have_marks = (not is_defined) | (warp.stepped != 0)
    if may_have_marks and _follow_runs(m, warp, instr, lanes, marks, role):
        sheet.defined = 0
    if region.index < m.view_count and m.views[region.index]:
        call(lazy(m, ACCESS_GAPS), m, warp, instr, lanes)


@jitted
def on_access(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    m, region = at(Monitor, watcher.state), warp.worker.region
    screen = at(Screen, m.screen)
    if region.bit & screen.in_full | (region.space == SHARED) & screen.shared_in_full:
        call(screen.on_access, watcher, warp, instr, lanes)
    elif instr.writes or region.bit & screen.harmless_loads == 0:
        _examine(m, region, warp, instr, lanes)
