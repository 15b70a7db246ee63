"""Instructions that look across the lanes of a warp.

A body that names `active` gets the lanes taking part, as a predicate. It does not get a
collective's member mask. Masks are b64 at every warp width; the `.b32` forms keep the low half.
"""

from functools import partial

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Collective, CrossLane, Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import U32
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op

MASKS = "b32 b64"
_members = partial(Collective, orders_memory=False, needs_whole_warp=False)
_active = partial(CrossLane, reads_inactive=False)


@op(
    "activemask.mask",
    "mask <-",
    mask=MASKS,
    unit=Unit.WARP,
    does=_active(Spread.SOME_LANES, uniform=True, op=Op.VOTE),
)
def activemask(*, active: Lanes, mask: Type) -> Lanes:
    """The lanes that execute this instruction together."""
    return active.ballot().to(mask)


@op(
    "bar.warp.sync",
    "<- b64",
    unit=Unit.WARP,
    does=Collective(Spread.SOME_LANES, uniform=False, orders_memory=True, needs_whole_warp=False),
)
def syncwarp() -> None:
    """Waits for the members, and orders memory among them."""


@op(
    "lane.source.mode",
    "u32 pred <- u32 u32",
    mode="up down bfly idx",
    unit=Unit.NONE,
    does=Pure(Spread.LANE, op=Op.SHUFFLE_SOURCE),
)
def shuffle_source(operand: Lanes, control: Lanes, *, mode: str) -> tuple[Lanes, Lanes]:
    """The lane that PTX's `shfl` reads, given its operands b and c, and whether it is in range."""
    lane, last = operand.lane_ids(), operand.count - 1
    operand, clamp, segment = operand & last, control & last, (control >> 8) & last
    bound = ((lane & segment) | (clamp & ~segment)).signed()
    if mode == "up":
        source = lane - operand
    elif mode == "down":
        source = lane + operand
    elif mode == "bfly":
        source = lane ^ operand
    else:
        source = (lane & segment) | (operand & ~segment)
    in_range = source.signed() >= bound if mode == "up" else source.signed() <= bound
    return in_range.where(source, lane), in_range


@op(
    "shfl.sync.type",
    "type <- type u32 b64",
    type=MASKS,
    unit=Unit.WARP,
    does=_members(Spread.BITS, uniform=False, op=Op.SHUFFLE),
)
@op(
    "shfl.type",
    "type <- type u32",
    type=MASKS,
    unit=Unit.WARP,
    does=_active(Spread.BITS, uniform=False, op=Op.SHUFFLE),
)
def shuffle(value: Lanes, source: Lanes, *, active: Lanes) -> Lanes:
    """The value in the source lane. An absent lane gives 0, which most targets leave undefined."""
    return active.where(value, 0).permute(source)


@op(
    "vote.sync.mode.pred",
    "pred <- pred b64",
    mode="all any uni",
    unit=Unit.WARP,
    does=_members(Spread.SOME_LANES, uniform=True, op=Op.VOTE),
)
@op(
    "vote.mode.pred",
    "pred <- pred",
    mode="all any uni",
    unit=Unit.WARP,
    does=_active(Spread.SOME_LANES, uniform=True, op=Op.VOTE),
)
def vote(votes: Lanes, *, active: Lanes, mode: str) -> Lanes:
    """Whether all lanes vote true, any does, or they agree."""
    nobody_for, nobody_against = (votes & active).ballot() == 0, (~votes & active).ballot() == 0
    return {"all": nobody_against, "any": ~nobody_for, "uni": nobody_for | nobody_against}[mode]


@op(
    "vote.sync.ballot.mask",
    "mask <- pred b64",
    mask=MASKS,
    unit=Unit.WARP,
    does=_members(Spread.BITS, uniform=True, op=Op.BALLOT),
)
@op(
    "vote.ballot.mask",
    "mask <- pred",
    mask=MASKS,
    unit=Unit.WARP,
    does=_active(Spread.BITS, uniform=True, op=Op.BALLOT),
)
def ballot(votes: Lanes, *, active: Lanes, mask: Type) -> Lanes:
    """The lanes that vote true."""
    return (votes & active).ballot().to(mask)


def _equal_lanes(value: Lanes, active: Lanes, mask: Type) -> Lanes:
    found = value.constant(0, mask)
    for lane in range(min(value.count, mask.bits)):
        found |= (value == value.pick([lane] * value.count)).where(1 << lane, 0, mask)
    return found & active.ballot().to(mask)


@op(
    "match.any.sync.type.mask",
    "mask <- type b64",
    type=MASKS,
    mask=MASKS,
    unit=Unit.WARP,
    does=_members(Spread.SOME_LANES, uniform=False, op=Op.MATCH),
)
def match_any(value: Lanes, *, active: Lanes, mask: Type) -> Lanes:
    """The members that hold the same bits as this lane."""
    return _equal_lanes(value, active, mask)


@op(
    "match.all.sync.type.mask",
    "mask pred <- type b64",
    type=MASKS,
    mask=MASKS,
    unit=Unit.WARP,
    does=_members(Spread.SOME_LANES, uniform=False, op=Op.MATCH),
)
def match_all(value: Lanes, *, active: Lanes, mask: Type) -> tuple[Lanes, Lanes]:
    """The members and true if they all hold the same bits, otherwise 0 and false."""
    same = active.where(value, 0).reduce("or") == active.where(value, -1).reduce("and")
    return same.where(active.ballot().to(mask), 0), same


@op(
    "redux.sync.mode.type",
    "type <- type b64",
    mode="add min max and or xor",
    type="u32 s32 b32",
    unit=Unit.WARP,
    does=_members(Spread.SOME_LANES, uniform=True, op=Op.REDUCE),
)
@op(
    "redux.mode.type",
    "type <- type",
    mode="add min max and or xor",
    type="u32 s32 b32",
    unit=Unit.WARP,
    does=_active(Spread.SOME_LANES, uniform=True, op=Op.REDUCE),
)
def redux(value: Lanes, *, active: Lanes, mode: str) -> Lanes:
    """Combines the lanes' integers, and gives each lane the result."""
    lowest = -(1 << 31) if value.type.is_signed else 0
    neutral = {"min": lowest - 1, "max": lowest, "and": -1}.get(mode, 0)
    prefix = ("s" if value.type.is_signed else "u") if mode in ("min", "max") else ""
    return active.where(value, neutral).reduce(prefix + mode)


@op(
    "redux.sync.mode[.abs][.NaN].f32",
    "f32 <- f32 b64",
    mode="min max",
    unit=Unit.WARP,
    does=_members(Spread.SOME_LANES, uniform=True, op=Op.REDUCE),
)
def redux_float(value: Lanes, *, active: Lanes, mode: str, abs: bool, NaN: bool) -> Lanes:
    """Least or greatest float, with -0 below +0. NaNs are skipped unless `.NaN` is given."""

    def reorder(bits: Lanes) -> Lanes:  # its own inverse; makes floats sort as signed integers
        return (bits < 0).where(bits ^ 0x7FFF_FFFF, bits)

    numbers = active & ~value.is_nan()
    keys = reorder(value.signed() & (0x7FFF_FFFF if abs else -1))
    best = reorder(redux(keys, active=numbers, mode=mode))
    spoiled = numbers.ballot() != active.ballot() if NaN else numbers.ballot() == 0
    return spoiled.where(0x7FFF_FFFF, best).view(value.type)


@op(
    "elect.sync",
    "u32 pred <- b64",
    unit=Unit.WARP,
    does=_members(Spread.SOME_LANES, uniform=False, op=Op.VOTE),
)
def elect(*, active: Lanes) -> tuple[Lanes, Lanes]:
    """The lowest member, and whether this lane is it."""
    leader = active.ballot().intrinsic("cttz", flag=False).to(U32)
    return leader, leader == active.lane_ids()
