"""AMD's cross-lane instructions, and its vector memory instructions."""

from typing import Any

from simwarp.ir import Unit
from simwarp.ir.effects import CopyGroups, CrossLane, Load, Route, Spread, Store
from simwarp.ir.operations import Op
from simwarp.ir.types import U32
from simwarp.ops.asynchronous import asynchronous, routine, starts_copy, thread_copy
from simwarp.ops.codes import VMCNT
from simwarp.ops.lanes import Lanes
from simwarp.ops.memory import access, vector_length
from simwarp.ops.table import Routine, op
from simwarp.ops.warp import shuffle

_MOVES_LANES = CrossLane(Spread.BITS, uniform=False, reads_inactive=False)
_MOVED: dict[str, Any] = {"space": "global", "vector": "v2 v4", "type": "b8 b16 b32"}


@op("ds_bpermute_b32", "b32 <- u32 b32", unit=Unit.WARP, does=_MOVES_LANES)
def bpermute(address: Lanes, value: Lanes, *, active: Lanes) -> Lanes:
    """Reads lane `address // 4`. An inactive lane gives 0."""
    return shuffle(value, address >> 2, active=active)


@op("ds_permute_b32", "b32 <- u32 b32", unit=Unit.WARP, does=_MOVES_LANES)
def permute(address: Lanes, value: Lanes, *, active: Lanes) -> Lanes:
    """Sends to lane `address // 4`. The highest sender wins, and a lane sent nothing gets 0."""
    count = value.count
    destination, received = active.where((address >> 2) & (count - 1), count), value.constant(0)
    for sender in ([lane] * count for lane in range(count)):
        is_mine = destination.pick(sender) == address.lane_ids()
        received = is_mine.where(value.pick(sender), received)
    return received


def _in_quad(pattern: Lanes) -> Lanes:
    lane = pattern.lane_ids()
    return (lane & ~3) | ((pattern >> ((lane & 3) * 2)) & 3)


@op("ds_swizzle_b32", "b32 <- b32 u32", unit=Unit.WARP, does=_MOVES_LANES)
def swizzle(value: Lanes, pattern: Lanes, *, active: Lanes) -> Lanes:
    """Reads a lane of its quad if bit 15 of the pattern is set, and otherwise the lane among its
    32 that the pattern's and, or and xor masks give."""
    lane = pattern.lane_ids()
    masked = (lane & 32) | ((((lane & pattern) | (pattern >> 5)) ^ (pattern >> 10)) & 31)
    return shuffle(value, pattern.bit(15).where(_in_quad(pattern), masked), active=active)


def _dpp_source(control: Lanes) -> Lanes:
    """The lane that a control reads, or a number that is no lane."""
    lane, last = control.lane_ids(), control.count - 1
    row, column, distance, family = lane & ~15, lane & 15, control & 15, control >> 4
    source = _in_quad(control)
    for applies, read in (
        (family == 0x10, (column + distance < 16).where(lane + distance, -1)),
        (family == 0x11, (column >= distance).where(lane - distance, -1)),
        (family == 0x12, row | ((lane - distance) & 15)),
        (control == 0x130, lane + 1),
        (control == 0x134, (lane + 1) & last),
        (control == 0x138, lane - 1),
        (control == 0x13C, (lane - 1) & last),
        (control == 0x140, lane ^ 15),
        (control == 0x141, lane ^ 7),
        (control == 0x142, row - 1),
        (control == 0x143, (lane >= 32).where(31, -1, U32)),
        (family == 0x15, row | distance),
    ):
        source = applies.where(read, source)
    return source


@op("v_mov_b32_dpp[.bound_ctrl]", "b32 <- b32 b32 u32*3", unit=Unit.INT, does=_MOVES_LANES)
def move_dpp(
    old: Lanes,
    value: Lanes,
    control: Lanes,
    row_mask: Lanes,
    bank_mask: Lanes,
    *,
    active: Lanes,
    bound_ctrl: bool,
) -> Lanes:
    """Reads the lane that the control names. The old value stays where a mask leaves the lane out
    and, without `.bound_ctrl`, where the source is invalid or inactive."""
    lane, source = control.lane_ids(), _dpp_source(control)
    valid = (source < source.count) & (active.where(1, 0, U32).permute(source) != 0)
    moved = valid.where(value.permute(source), 0 if bound_ctrl else old)
    return (row_mask.bit(lane >> 4) & bank_mask.bit((lane >> 2) & 3)).where(moved, old)


@op(
    "v_readlane.type",
    "type <- type u32",
    type="b32 b64",
    unit=Unit.INT,
    does=CrossLane(Spread.BITS, uniform=False, reads_inactive=True),
)
def read_lane(value: Lanes, lane: Lanes) -> Lanes:
    """What the register holds in that lane, be it active or not."""
    return value.permute(lane)


@op(
    "v_readfirstlane_b32",
    "b32 <- b32",
    unit=Unit.INT,
    does=CrossLane(Spread.BITS, uniform=False, reads_inactive=False, op=Op.FIRST_LANE),
)
def read_first_lane(value: Lanes, *, active: Lanes) -> Lanes:
    """The value in the lowest active lane."""
    return value.permute(active.ballot().intrinsic("cttz", flag=False).to(U32))


@op(
    "name.space[.vector].type",
    lambda vector: f"type*{vector_length(vector)} <- u64",
    name="buffer_load global_load",
    unit=Unit.MEMORY,
    does=lambda space, vector: Load(**access(space, vector), route=Route.COUNTED, read_only=False),
    **_MOVED,
)
def load() -> None:
    """Reads global memory. For a buffer, the descriptor's range check is the guard."""


@op(
    "name.space[.vector].type",
    lambda vector: f"<- u64 type*{vector_length(vector)}",
    name="buffer_store global_store",
    unit=Unit.MEMORY,
    does=lambda space, vector: Store(**access(space, vector), route=Route.COUNTED),
    **_MOVED,
)
def store() -> None:
    """Writes global memory. For a buffer, the descriptor's range check is the guard."""


@starts_copy("buffer_load_lds", "<- u64 u64 u32 u32", does=thread_copy)
def load_to_lds() -> Routine:
    """Starts a copy to LDS, with the operands of `cp.async`. It counts in the wave's `vmcnt`."""
    return routine("start_thread_copy", VMCNT)


@asynchronous("vmcnt.count", "<-", unit=Unit.NONE, does=CopyGroups(op=Op.COMMIT_GROUP))
def count_access() -> Routine:
    """Counts a buffer or global instruction in the wave's `vmcnt`."""
    return routine("commit", VMCNT)


@asynchronous("s_waitcnt.vmcnt", "<- u32", unit=Unit.CONTROL, does=CopyGroups())
def wait_for_accesses() -> Routine:
    """Completes the wave's vector memory instructions but so many of the newest."""
    return routine("wait", VMCNT)
