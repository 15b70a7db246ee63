"""The lines that the running block has touched, and whether a claim on one may race."""

from simwarp.checks.native.screen.state import (
    BATCH,
    LINE,
    LINE_BITS,
    MANY_LANES,
    SPLIT,
    SPREAD_BITS,
    Batch,
    Line,
    Screen,
)
from simwarp.checks.native.screen.tags import TAG_BYTES, differing, retag
from simwarp.checks.native.state import Monitor
from simwarp.checks.native.store import take
from simwarp.engine.state import WATCHER_STOP
from simwarp.native.jit import inlined, rare
from simwarp.native.primitives import address, at, fetch_and_or, least, lowest, shift_right, size_of
from simwarp.native.structs import Int64s, UInt16s

_GRANULES = (1 << LINE) - 1
_SPREAD = (1 << SPREAD_BITS) - 1
_FEWEST_BUCKET_BITS = 8
_GOLDEN = 0x61C8864680B583EB


@rare
def doubt(m: Monitor, screen: Screen) -> None:
    screen.has_doubt, m.worker.status = 1, WATCHER_STOP


@inlined
def both(granules: int) -> int:
    """The claim of a write."""
    return granules | granules << LINE


@inlined
def _claimed(claim: int) -> int:
    return (claim | shift_right(claim, LINE)) & _GRANULES


@inlined
def _conflicting(claim: int) -> int:
    return claim << LINE | shift_right(claim, LINE)


@inlined
def _first_thread(pattern: int, granules: int) -> int:
    return (pattern >> SPREAD_BITS) + lowest(granules) >> (pattern & _SPREAD)


@inlined
def _bucket(screen: Screen, key: int) -> int:
    return shift_right((key >> 3) * _GOLDEN, 64 - screen.bucket_bits)


@inlined
def _enter(screen: Screen, line: Line) -> None:
    bucket = _bucket(screen, line.key)
    line.next = at(Line, screen.buckets[bucket])
    screen.buckets[bucket] = address(line)


@rare
def _grow_buckets(m: Monitor, screen: Screen, bits: int) -> bool:
    buckets = take(m, 8 << bits)
    if buckets == 0:
        return False
    screen.buckets, screen.bucket_bits, batch = at(Int64s, buckets), bits, screen.first_batch
    for done in range(0, screen.line_count, BATCH):
        for place in range(least(screen.line_count - done, BATCH)):
            _enter(screen, batch.lines[place])
        batch = batch.next
    return True


@rare
def _next_batch(m: Monitor, screen: Screen) -> bool:
    """False if the host has no memory."""
    if not screen.batch.next:
        screen.batch.next = at(Batch, take(m, size_of(Batch)))
        if not screen.batch.next:
            return False
    screen.batch, screen.used = screen.batch.next, 0
    is_crowded = screen.line_count >> screen.bucket_bits != 0
    return not is_crowded or _grow_buckets(m, screen, screen.bucket_bits + 1)


@rare
def begin(m: Monitor, screen: Screen) -> None:
    screen.last_syncwarps = at(Int64s, take(m, 8 * m.worker.launch.warps))
    screen.batch = screen.first_batch = at(Batch, take(m, size_of(Batch)))
    _grow_buckets(m, screen, _FEWEST_BUCKET_BITS)


@inlined
def _line_for(m: Monitor, screen: Screen, key: int) -> Line:
    """Null if the host has no memory."""
    line = at(Line, screen.buckets[_bucket(screen, key)])
    while line:
        if line.key == key:
            return line
        line = line.next
    if screen.used == BATCH and not _next_batch(m, screen):
        return line
    line = screen.batch.lines[screen.used]
    screen.used += 1
    screen.line_count += 1
    line.key, line.in_block, line.time = key, 0, 0
    _enter(screen, line)
    return line


@rare
def _share(m: Monitor, screen: Screen, line: Line, claim: int, pattern: int, synced: int) -> None:
    """For a line in which the threads may differ from those that came before."""
    if line.pattern != SPLIT:
        if line.tags == 0:
            line.tags = take(m, TAG_BYTES)
            if line.tags == 0:
                return
        retag(line.tags, _GRANULES, line.pattern, 0, 0)
        line.pattern = SPLIT
    granules, warp_field = _claimed(claim), -m.worker.launch.warp_size & ~MANY_LANES
    warps = differing(line.tags, pattern, warp_field) & granules & _claimed(line.since_barrier)
    if line.time < synced:  # so none of this warp's accesses to the line came after its syncwarp
        alone = _first_thread(pattern, granules) << LINE_BITS + SPREAD_BITS | LINE_BITS
        line.since_syncwarp &= both(differing(line.tags, alone, warp_field))
    lanes = differing(line.tags, pattern, -1) & granules & _claimed(line.since_syncwarp)
    if _conflicting(claim) & (line.since_barrier & both(warps) | line.since_syncwarp & both(lanes)):
        doubt(m, screen)
    retag(line.tags, granules, pattern, lanes, warps)


@inlined
def stake(
    m: Monitor, screen: Screen, key: int, claim: int, outward: int, pattern: int, synced: int
) -> None:
    """`outward` is the claim as other blocks see it, and `synced` the warp's last syncwarp."""
    line = _line_for(m, screen, key)
    if not line:
        return
    if line.time < screen.last_barrier:
        line.pattern, line.since_barrier, line.since_syncwarp = pattern, 0, 0
    elif (line.pattern != pattern) | (line.time < synced):
        granules = _claimed(claim)
        is_one_more = granules & (granules - 1 | _claimed(line.since_barrier)) == 0
        if is_one_more & (line.pattern == SPLIT) & (line.time >= synced):  # as in a scatter
            at(UInt16s, line.tags)[lowest(granules)] = _first_thread(pattern, granules)
        else:
            _share(m, screen, line, claim, pattern, synced)
    line.time = screen.now
    line.in_block |= outward
    line.since_barrier |= claim
    line.since_syncwarp |= claim


@rare
def hand_in(m: Monitor, screen: Screen) -> None:
    """As a block ends: its claims on global memory join those of all the blocks before it."""
    batch, conflicts = screen.first_batch, 0
    for done in range(0, screen.line_count, BATCH):
        for place in range(least(screen.line_count - done, BATCH)):
            line = batch.lines[place]
            screen.buckets[_bucket(screen, line.key)] = 0
            if line.key < 0:
                continue
            if screen.has_company:
                others = fetch_and_or(line.key, line.in_block)
            else:
                others = at(Int64s, line.key)[0]
                at(Int64s, line.key)[0] = others | line.in_block
            conflicts |= others & _conflicting(line.in_block)
        batch = batch.next
    screen.batch, screen.used, screen.line_count = screen.first_batch, 0, 0
    if conflicts:
        doubt(m, screen)
