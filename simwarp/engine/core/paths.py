"""Divergence and reconvergence.

A warp is a list of paths. A branch that parts a path opens a join record, and the lanes wait in
that record for each other. Where threads are scheduled independently, they give up waiting when
nothing else can run.
"""

from simwarp.engine.core.basics import notify, random_bits
from simwarp.engine.state import (
    DIVERGED,
    JOINS_PER_LANE,
    NO_JOIN,
    READY,
    SPINNING,
    Instr,
    Join,
    Path,
    Warp,
)
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, at, copy, size_of


@inlined
def running_path(warp: Warp) -> Path:
    return warp.paths[warp.path_count - 1]


@inlined
def add_path(warp: Warp, pc: int, mask: int, join: Join, depth: int) -> Path:
    path = warp.paths[warp.path_count]
    warp.path_count += 1
    path.pc = pc
    path.mask = mask
    path.join = join
    path.depth = depth
    path.state = READY
    return path


@inlined
def _copy_path(to: Path, source: Path) -> None:
    copy(address(to), address(source), size_of(Path))


@jitted
def _move_to_end(warp: Warp, place: int) -> None:
    """Keeps the order of the others. The list has room for one path more than it can hold."""
    paths, count = warp.paths, warp.path_count
    _copy_path(paths[count], paths[place])
    copy(address(paths[place]), address(paths[place + 1]), (count - place) * size_of(Path))


@inlined
def _can_run(warp: Warp, path: Path) -> bool:
    return path.state == READY or (path.state == SPINNING and path.waits_for != warp.worker.epoch)


@rare
def _choose_another(warp: Warp) -> bool:
    for place in range(warp.path_count - 1, -1, -1):
        if _can_run(warp, warp.paths[place]):
            if place != warp.path_count - 1:
                _move_to_end(warp, place)
            running_path(warp).state = READY
            return True
        if warp.worker.launch.lockstep:
            break
    return False


@inlined
def choose_path(warp: Warp) -> bool:
    """Makes a path that can run the running one, if there is any."""
    return warp.path_count != 0 and (running_path(warp).state == READY or _choose_another(warp))


@jitted
def yield_path(warp: Warp) -> None:
    """Lets the path that has waited longest run next."""
    if warp.worker.launch.lockstep == 0:
        for place in range(warp.path_count - 1):
            if _can_run(warp, warp.paths[place]):
                _move_to_end(warp, place)
                break


@jitted
def merge_paths(warp: Warp) -> None:
    """Unites paths that have come to the same place, as they do after meeting at a sync."""
    paths, kept = warp.paths, 0
    for place in range(warp.path_count):
        path, other = paths[place], 0
        while other < kept:
            twin = paths[other]
            same = (twin.pc == path.pc) & (twin.depth == path.depth)
            same &= (twin.state == READY) & (path.state == READY)
            if same & (address(twin.join) == address(path.join)):
                twin.mask |= path.mask
                break
            other += 1
        if other == kept:
            _copy_path(paths[kept], path)
            kept += 1
    warp.path_count = kept


@jitted
def _let_go(warp: Warp, join: Join) -> None:
    add_path(warp, join.pc, join.arrived, join.parent, join.depth)
    join.arrived = 0


@inlined
def find_join(join: Join, pc: int, depth: int) -> Join:
    """The record for this place among a path's joins, or null."""
    while join and join.depth == depth:
        if join.pc == pc:
            return join
        join = join.parent
    return at(Join, 0)


@jitted
def leave_joins(warp: Warp, join: Join, lanes: int, last: Join) -> None:
    """The lanes arrive at `last`, or have exited if it is null. The joins inside it, which they
    have broken out of, wait for them no longer."""
    if last:
        last.arrived |= lanes
    while join:
        join.pending &= ~lanes
        if (join.pending == 0) & (join.arrived != 0):
            _let_go(warp, join)
        if address(join) == address(last):
            break
        join = join.parent


@jitted
def _open_joins(warp: Warp, path: Path, wanted: int) -> Join:
    """Gives the path a record for this join, inside those for the joins further out."""
    launch, inner = warp.worker.launch, path.join
    while wanted != NO_JOIN and not find_join(inner, wanted, path.depth):
        pc, outer = wanted, launch.code[wanted].join
        while outer != NO_JOIN and not find_join(inner, outer, path.depth):
            pc, outer = outer, launch.code[outer].join
        place = 0
        while place < warp.joins_used and warp.joins[place].pending:
            place += 1
        if place == warp.joins_used:
            if place == JOINS_PER_LANE * launch.warp_size:
                break  # the lanes will meet at the next join out
            warp.joins_used += 1
        join = warp.joins[place]
        join.pc = pc
        join.depth = path.depth
        join.pending = path.mask
        join.arrived = 0
        join.parent = inner
        join.level = inner.level + 1 if inner else 1
        inner = join
    return inner


@jitted
def _send(warp: Warp, pc: int, lanes: int, join: Join, depth: int) -> None:
    last = find_join(join, pc, depth)
    if last:
        leave_joins(warp, join, lanes, last)
    else:
        add_path(warp, pc, lanes, join, depth)


@jitted
def diverge(warp: Warp, instr: Instr, taken: int) -> None:
    """Parts the running path at a branch. Without a seed, the lanes that fall through go first."""
    notify(warp, instr, taken, DIVERGED)
    path, worker = running_path(warp), warp.worker
    join, depth = _open_joins(warp, path, instr.join), path.depth
    later, later_pc, sooner, sooner_pc = taken, instr.target, path.mask ^ taken, instr.pc + 1
    if worker.launch.seed and random_bits(worker) & 1:
        later, later_pc, sooner, sooner_pc = sooner, sooner_pc, later, later_pc
    warp.path_count -= 1
    _send(warp, later_pc, later, join, depth)
    _send(warp, sooner_pc, sooner, join, depth)


@rare
def give_up_join(warp: Warp) -> bool:
    """Lets the lanes that wait at the innermost join go on without the rest, if any wait."""
    innermost = at(Join, 0)
    for place in range(warp.joins_used):
        join = warp.joins[place]
        if join.arrived and (not innermost or join.level > innermost.level):
            innermost = join
    if not innermost:
        return False
    _let_go(warp, innermost)
    return True
