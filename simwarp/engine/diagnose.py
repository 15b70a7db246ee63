"""Explains why the engine stopped."""

from __future__ import annotations

from collections import defaultdict

from simwarp.diagnostics.findings import Finding, Kind, Site
from simwarp.engine import state
from simwarp.engine.address_map import AddressMap, NamedRegion
from simwarp.engine.execution import Execution, lanes_of
from simwarp.engine.state import Join, Path, Warp, Worker
from simwarp.engine.warpgroup_state import WARPS
from simwarp.ir import Space
from simwarp.ir.addresses import (
    FIRST_PERSISTENT,
    GRANULE_BITS,
    NO_RANK,
    PACKED_BITS,
    RANK_SHIFT,
    SHARED_WINDOW,
    SPACING,
)
from simwarp.native.structs import view

_MOST_SITES = 8
_HOSTS = range(1 << 46, FIRST_PERSISTENT)
"""Where a 64-bit system puts a program's heap, stack and libraries."""


def _nearest(address_map: AddressMap, address: int, pc: int) -> NamedRegion | None:
    """The region that a stray address was most likely meant for."""

    def distance(region: NamedRegion) -> int:
        return max(region.start - address, address - region.start - region.size, 0)

    nearest = address_map.near(address) or min(address_map.regions, key=distance)
    packed = nearest.space in (Space.SHARED, Space.LOCAL)
    reach = 1 << PACKED_BITS << 8 if packed else SPACING // 2
    is_near = distance(nearest) < (1 << GRANULE_BITS if nearest.start in _HOSTS else reach)
    if (roots := address_map.roots_of(pc)) and not (is_near and nearest.start == 0):
        return min(roots, key=distance)
    return nearest if is_near else None


def _absent_rank(address_map: AddressMap, address: int) -> int | None:
    """If the address is in a shared variable, but of a block that the cluster does not have."""
    rank = address - SHARED_WINDOW >> RANK_SHIFT
    if not address_map.cluster_size <= rank <= NO_RANK or address_map.holding(address):
        return None
    return rank if address_map.holding(address - (rank << RANK_SHIFT)) else None


def bad_access(
    address_map: AddressMap, pc: int, status: int, address: int, size: int, writing: bool
) -> tuple[Kind, str, str, str]:
    """The finding's kind, message and help, and the site's action."""
    address &= (1 << 64) - 1
    region, verb = _nearest(address_map, address, pc), "writes" if writing else "reads"
    access = f"{'write' if writing else 'read'} of {size} byte{'s' * (size != 1)}"
    if (rank := _absent_rank(address_map, address)) is not None:
        size = address_map.cluster_size
        return (
            Kind.OUT_OF_BOUNDS,
            f"{access} in the shared memory of rank {rank}{' or more' * (rank == NO_RANK)}, but "
            f"the cluster has {size} block{'s' * (size > 1)}",
            "check the rank" if size > 1 else "launch the kernel with clusters",
            f"{verb} {address:#x}",
        )
    if region is None or region.start == 0:
        where = "through a null pointer" if region else "where nothing is allocated"
        cure = "check where the pointer comes from"
        if address in _HOSTS:
            where = (
                "which is like the host's addresses, and is not device, managed or pinned memory"
            )
            cure = "copy the data to the device, and pass the device's pointer"
        message = f"{access} at address {address:#x}, {where}"
        return Kind.OUT_OF_BOUNDS, message, cure, f"{verb} {address:#x}"
    offset = (address - region.start + (1 << 63)) % (1 << 64) - (1 << 63)
    element, space = region.element(offset), region.space_name
    if not region.origins:
        message = f"{access} at {element}, which has been freed"
        return Kind.USE_AFTER_FREE, message, "free it after its last use", f"{verb} {element}"
    if status == state.MISALIGNED:
        message = f"the address of byte {offset} of {region.name} is not a multiple of {size}"
        return (
            Kind.MISALIGNED,
            message,
            "align the start and the pitch, or use narrower accesses",
            f"{verb} {element}",
        )
    if status == state.OF_A_PEER:
        return (
            Kind.OUT_OF_BOUNDS,
            f"{access} at {element} in the block of rank {region.rank}, by an instruction that "
            "is for its own block's shared memory",
            "use .shared::cluster; but only its own block can initialize or test an mbarrier, "
            "or be the source of a copy",
            f"{verb} {element}",
        )
    if status == state.READ_ONLY:
        message = f"{access} at {element}, which is read-only"
        return Kind.READ_ONLY, message, "pass a writable array, such as a copy", f"{verb} {element}"
    if 0 <= offset <= region.size - size:
        message = f"{access} at {element} by an instruction that is not for {space} memory"
        return (
            Kind.OUT_OF_BOUNDS,
            message,
            "convert the pointer to the right space",
            f"{verb} {element}",
        )
    valid = f"bytes 0 to {region.size - 1}" if region.size else "no bytes"
    if region.item_size and region.size >= region.item_size:
        valid = f"elements 0 to {region.size // region.item_size - 1} ({valid})"
    memory = "" if region.space == Space.GLOBAL else f" ({space} memory)"
    at = element if element.startswith("byte ") else f"{element} (byte {offset})"
    message = f"{access} at {at}, but {region.name}{memory} has {valid}"
    cure = "guard the access with a test of the index"
    if region.space == Space.SHARED:
        cure += ", or give the array, or the launch's shared_bytes, more room"
    return Kind.OUT_OF_BOUNDS, message, cure, f"{verb} {element}"


def fault(execution: Execution, worker: Worker) -> Finding:
    """For a status that one instruction caused."""
    pc, warp, lane = (
        worker.stopped_pc,
        view(Warp, worker.stopped_warp),
        lanes_of(worker.stopped_lanes)[0],
    )
    if worker.status == state.INVALID_OPERAND:
        form = execution.encoded.flat.instructions[pc].opcode
        message = form.definition.complaints[worker.complaint].format(worker.bad_address)
        return Finding(
            Kind.INVALID_OPERAND, message, (execution.lane_site(pc, warp, lane, f"runs {form}"),)
        )
    kind, message, cure, action = bad_access(
        execution.address_map,
        pc,
        worker.status,
        worker.bad_address,
        worker.bad_size,
        bool(worker.bad_writing),
    )
    sites = [execution.lane_site(pc, warp, lane, action)]
    region = _nearest(execution.address_map, worker.bad_address % (1 << 64), pc)
    if region and region.allocation and region.allocation.freed:
        sites.append(region.allocation.freed())
    return Finding(kind, message, tuple(sites), cure)


def _whereabouts(execution: Execution) -> list[tuple[int, Site]]:
    """Each place where threads are, with their `Path.state` (-1 at a join)."""
    groups: dict[tuple[int, int, str], list[tuple[Warp, int]]] = defaultdict(list)
    blocks = [block for worker in execution.workers for block in execution.resident(worker)]
    for block in sorted(blocks, key=lambda block: block.number):
        for warp in (view(Warp, block.warps, n) for n in range(execution.launch.warps)):
            for path in (view(Path, warp.paths, n) for n in range(warp.path_count)):
                doing = {
                    state.READY: "is here",
                    state.SPINNING: "spins",
                    state.AT_BARRIER: f"waits at barrier {path.waits_for}",
                    state.AT_CLUSTER_BARRIER: "waits at the cluster's barrier",
                    state.AT_COLLECTIVE: "waits for the other lanes of its mask",
                    state.AT_WARPGROUP: "waits for the rest of its warpgroup",
                }[path.state]
                pc = path.pc - (path.state in (state.SPINNING, state.AT_WARPGROUP))
                groups[path.state, pc, doing].append((warp, path.mask))
            for join in (view(Join, warp.joins, n) for n in range(warp.joins_used)):
                if join.arrived:
                    groups[-1, join.pc, "waits for its warp to reconverge"].append(
                        (warp, join.arrived)
                    )
    places = []
    for (path_state, pc, doing), members in sorted(groups.items(), key=lambda item: -item[0][0]):
        others = sum(len(lanes_of(mask)) for _, mask in members) - 1
        action = doing + (f", with {others} more" if others else "")
        places.append(
            (path_state, execution.lane_site(pc, members[0][0], lanes_of(members[0][1])[0], action))
        )
    return places[:_MOST_SITES]


def _has_parted_warpgroup(execution: Execution) -> bool:
    """Whether threads wait for others of their warpgroup that wait for no spin to end."""
    states = defaultdict[tuple[int, int], set[int]](set)
    for block in (block for worker in execution.workers for block in execution.resident(worker)):
        for warp in (view(Warp, block.warps, n) for n in range(execution.launch.warps)):
            paths = (view(Path, warp.paths, n) for n in range(warp.path_count))
            states[block.number, warp.index // WARPS].update(path.state for path in paths)
    return any(state.AT_WARPGROUP in s and state.SPINNING not in s for s in states.values())


def deadlock(execution: Execution) -> list[Finding]:
    places = _whereabouts(execution)
    states, sites = {path_state for path_state, _ in places}, tuple(site for _, site in places)
    cure = "make sure that every thread that a barrier counts can reach it"
    if state.SPINNING in states:
        cure = "a spin needs a thread that is free to run, and to write what ends it"
        if execution.target.scheduling == "lockstep" and states & {state.READY, -1}:
            cure = "this target runs a warp in lockstep, so its lanes cannot wait for each other"
        elif any(worker.next_cluster < execution.launch.clusters for worker in execution.workers):
            resident = execution.launch.residency * execution.launch.cluster_size
            cure = f"the {resident} resident blocks cannot wait for later ones"
    findings = [Finding(Kind.DEADLOCK, "no thread can go on", sites, cure)]
    if state.AT_COLLECTIVE in states and state.SPINNING not in states:
        message = "lanes wait for members of their mask that never come"
        cure = "name in the mask only the lanes that reach this call, all with the same mask"
        findings.insert(0, Finding(Kind.SYNC_MASK, message, sites, cure))
    if state.AT_WARPGROUP in states and _has_parted_warpgroup(execution):
        message = "a warpgroup is not converged: some of its 128 threads never come to this wgmma"
        cure = "decide it alike in all four warps, and give the block a multiple of 128 threads"
        return [Finding(Kind.BARRIER_DIVERGENCE, message, sites, cure)]
    return findings


def out_of_steps(execution: Execution, max_steps: int) -> Finding:
    message = f"the kernel is still running after max_steps={max_steps} warp instructions"
    sites = tuple(site for _, site in _whereabouts(execution))
    return Finding(Kind.MAX_STEPS, message, sites, "check that the loop ends, or raise max_steps")
