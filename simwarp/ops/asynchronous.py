"""Asynchronous copies and mbarriers. A copy lands as late as it may, so a missing wait shows."""

from functools import partial

import attrs

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Address, AsyncCopy, Cached, CopyGroups, MbarrierUse, Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import U32
from simwarp.ops import codes
from simwarp.ops.lanes import Lanes
from simwarp.ops.memory import cached_by, order_of, reaches_peers, space_of, vector_length
from simwarp.ops.table import Routine, op

_COMPLAINTS = {
    codes.BAD_SOURCE_SIZE: "a source size of {} bytes is more than the copy's size",
    codes.BAD_BULK_SIZE: "a bulk copy moves a multiple of 16 bytes, below 2**20, not {}",
    codes.NOT_AN_MBARRIER: "there is no mbarrier at this address: it has not been initialised yet "
    "(is a barrier missing after the init?), or has been invalidated or overwritten",
    codes.BAD_COUNT: f"an mbarrier counts 1 to {codes.MOST_COUNTED} arrivals, not {{}}",
    codes.TOO_MANY_ARRIVALS: "too many arrivals at an mbarrier, whose phase has {} left to come",
    codes.TOO_MANY_BYTES: f"an mbarrier's byte count is {{}}, beyond ±{codes.MOST_COUNTED}",
    codes.COMPLETES: "an arrival marked .noComplete completes the mbarrier's phase",
    codes.BAD_TENSOR_MAP: "this is not a valid tensor map, or has an interleaved layout, or a "
    "packed element type, which are not supported: make one with simwarp.TensorMap",
    codes.WRONG_RANK: "the tensor map has {} dimensions, and the instruction another number",
    codes.BAD_START: "the box starts at column {}, which is not a multiple of 16 bytes",
    codes.TALL_BOX: "gather4 and scatter4 need a tensor map whose box has 1 row, not {}",
    codes.NEGATIVE_START: "a tensor store cannot start at the negative coordinate {}",
    codes.BAD_REDUCTION: "this reduction does not exist for the tensor map's element type",
    codes.MBARRIER_ELSEWHERE: "the mbarrier must be in the block that is written, of rank {}",
}
_UNIT = (
    *("start_thread_copy", "start_bulk_copy", "commit", "wait", "wait_all", "drain"),
    *("initialize", "arrive", "arrive_after_copies", "count_bytes", "poll", "start_store"),
)
_SCOPES = "cta cluster"
_RANKS = "1d 2d 3d 4d 5d"
_MODES = "add min max inc dec and or xor"
_REDUCED = {
    "add": "u32 s32 u64 f16 bf16 f32 f64",
    **dict.fromkeys(("min", "max"), "u32 s32 u64 s64 f16 bf16"),
    **dict.fromkeys(("inc", "dec"), "u32"),
    **dict.fromkeys(("and", "or", "xor"), "b32 b64"),
}
_ELEMENT_CODES = {
    **dict.fromkeys(("b32", "u32"), codes.UINT32),
    **dict.fromkeys(("b64", "u64"), codes.UINT64),
    "s32": codes.INT32,
    "s64": codes.INT64,
    "f16": codes.FLOAT16,
    "bf16": codes.BFLOAT16,
    "f32": codes.FLOAT32,
    "f64": codes.FLOAT64,
}

routine = partial(Routine, "simwarp.engine.routines.asynchronous", _UNIT)
asynchronous = partial(
    op,
    complaints=tuple(text for _, text in sorted(_COMPLAINTS.items())),
)
starts_copy = partial(asynchronous, unit=Unit.MEMORY, at_exit="async.drain")
_copies = partial(AsyncCopy, writes_tensor=False, cached=Cached.ANYWHERE)


def _read(place: int, space: str | None) -> Address:
    return Address(place, space_of(space), writes=False)


def _written(place: int, space: str | None) -> Address:
    return Address(place, space_of(space), writes=True)


def thread_copy(cache: str | None = None) -> AsyncCopy:
    touches = _written(0, "shared"), _read(1, "global")
    return _copies(touches=touches, reduces=False, cached=cached_by(cache))


def _bulk_copy(to: str, origin: str, reduces: bool) -> AsyncCopy:
    mbarrier = [_written(3, to)] if to == "shared" else []
    touches = _written(0, to), _read(1, origin), *mbarrier
    return _copies(touches=touches, reduces=reduces, reaches_peers=True)


def _tensor_load(rank: str, gather4: bool) -> AsyncCopy:
    mbarrier = _written(2 + (5 if gather4 else int(rank[0])), "shared")
    touches = _written(0, "shared"), _read(1, None), mbarrier
    return _copies(touches=touches, reduces=False, reaches_peers=True)


def _store(space: str | None, values: int, reduces: bool) -> AsyncCopy:
    touches = _written(0, space), _written(1 + values, space)
    return _copies(touches=touches, reduces=reduces, reaches_peers=True)


def _reduction(mode: str, type: Type) -> int:
    return int(getattr(codes, mode.upper())) | _ELEMENT_CODES[type.name] << 4


def _tensor_store(reduces: bool) -> AsyncCopy:
    return _copies(
        touches=(_read(0, "shared"), _read(1, None)), reduces=reduces, writes_tensor=True
    )


@starts_copy("cp.async.cache.shared.global", "<- u64 u64 u32 u32", cache="ca cg", does=thread_copy)
def copy() -> Routine:
    """Starts a copy to shared memory: destination, source, size, and how much of that size is read.

    The rest is filled with zeros. Both addresses must be aligned to the size.
    """
    return routine("start_thread_copy", codes.GROUPS)


@asynchronous(
    "cp.async[.bulk].commit_group", "<-", unit=Unit.CONTROL, does=CopyGroups(op=Op.COMMIT_GROUP)
)
def commit_group(*, bulk: bool) -> Routine:
    """Closes the thread's group of copies, even an empty one."""
    return routine("commit", codes.BULK_GROUPS if bulk else codes.GROUPS)


@asynchronous(
    "cp.async[.bulk].wait_group[.read]",
    "<- u32",
    valid=lambda bulk, read: bulk or not read,
    unit=Unit.CONTROL,
    does=CopyGroups(op=Op.WAIT_GROUP),
)
def wait_group(*, bulk: bool, read: bool) -> Routine:
    """Completes the thread's closed groups but so many of the newest. With `.read`, they have only
    read their sources."""
    return routine("wait", codes.BULK_GROUPS if bulk else codes.GROUPS, read)


@asynchronous("cp.async.wait_all", "<-", unit=Unit.CONTROL, does=CopyGroups())
def wait_all() -> Routine:
    """Closes a group, and completes every group."""
    return routine("wait_all", codes.GROUPS)


@starts_copy(
    "cp.async.mbarrier.arrive[.noinc][.space].b64",
    "<- u64",
    space="shared",
    does=lambda space: _copies(touches=(_written(0, space),), reduces=False),
)
def arrive_after_copies(*, noinc: bool) -> Routine:
    """Arrives once the thread's earlier copies have landed. Without `.noinc`, it first adds one to
    the arrivals that are pending."""
    return routine("arrive_after_copies", not noinc)


@starts_copy(
    "cp.async.bulk.space.origin.mbarrier[.multicast]",
    lambda multicast: "<- u64 u64 u32 u64" + " u16" * multicast,
    space="shared",
    origin="global shared",
    valid=lambda origin, multicast: origin == "global" or not multicast,
    does=lambda origin: _bulk_copy("shared", origin, reduces=False),
)
def bulk_load(*, origin: str, multicast: bool) -> Routine:
    """Starts a copy of a multiple of 16 bytes to any block of the cluster, whose mbarrier counts
    them as they land. `.multicast` copies to that place in each block of a mask of ranks."""
    mode = codes.FROM_SHARED * (origin == "shared") | codes.MULTICASTS * multicast
    return routine("start_bulk_copy", mode)


@starts_copy(
    "cp.async.bulk.space.shared.bulk_group",
    "<- u64 u64 u32",
    space="global",
    does=_bulk_copy("global", "shared", reduces=False),
)
def bulk_store() -> Routine:
    """Starts a copy of a multiple of 16 bytes to global memory, in the thread's bulk group."""
    return routine("start_bulk_copy", codes.FROM_SHARED | codes.STORES)


@starts_copy(
    "cp.reduce.async.bulk.space.shared.completion.mode[.noftz].type",
    lambda space: "<- u64 u64 u32" + " u64" * (space == "shared"),
    space="global shared",
    completion="bulk_group mbarrier",
    mode=_MODES,
    type=" ".join(_ELEMENT_CODES),
    valid=lambda space, completion, mode, type: (
        (space == "shared") == (completion == "mbarrier") and type.name in _REDUCED[mode].split()
    ),
    does=lambda space: _bulk_copy(space, "shared", reduces=True),
)
def bulk_reduction(*, space: str, mode: str, type: Type) -> Routine:
    """A bulk copy from shared memory that combines each element with the one that it replaces."""
    flags = codes.FROM_SHARED | codes.STORES * (space == "global")
    return routine("start_bulk_copy", flags, _reduction(mode, type))


@starts_copy(
    "st.async[.space].mbarrier[.vector].type",
    lambda vector: f"<- u64 type*{vector_length(vector)} u64",
    space="shared::cluster",
    vector="v2 v4",
    type="b32 b64 u32 u64 s32 s64 f32 f64",
    valid=lambda vector, type: type.size * vector_length(vector) <= 16,
    does=lambda space, vector: _store(space, vector_length(vector), reduces=False),
)
def store(*, vector: str | None, type: Type) -> Routine:
    """Starts a store to a block of the cluster, whose mbarrier counts the bytes as they land."""
    return routine("start_store", type.size * vector_length(vector))


@starts_copy(
    "red.async[.space].mbarrier.mode.type",
    "<- u64 type u64",
    space="shared::cluster",
    mode=_MODES,
    type="b32 u32 s32 u64",
    valid=lambda mode, type: (
        type.name in _REDUCED[mode].split() and (type.size == 4 or mode == "add")
    ),
    does=lambda space: _store(space, 1, reduces=True),
)
def reduction(*, mode: str, type: Type) -> Routine:
    """As `st.async`, but it combines the value with the one that it replaces."""
    return routine("start_store", type.size, _reduction(mode, type))


def _tensor_routine(mode: int, reduction: int = 0) -> Routine:
    name = "start_tensor_copy"
    return Routine("simwarp.engine.routines.tensors", (name,), name, mode, reduction)


@starts_copy(
    "cp.async.bulk.tensor.rank.space.global[.gather4].mbarrier[.multicast]",
    lambda rank, gather4, multicast: (
        f"<- u64 u64 s32*{5 if gather4 else rank[0]} u64" + " u16" * multicast
    ),
    rank=_RANKS,
    space="shared",
    valid=lambda rank, gather4: rank == "2d" or not gather4,
    does=_tensor_load,
)
def tensor_load(*, gather4: bool, multicast: bool) -> Routine:
    """Starts a copy of a box to shared memory: tile, tensor map, coordinates (innermost first) and
    mbarrier. What lies outside the tensor is filled. `.gather4` takes a column and four rows.
    `.multicast` is as for a bulk copy."""
    return _tensor_routine(codes.FOUR_ROWS * gather4 | codes.MULTICASTS * multicast)


@starts_copy(
    "cp.async.bulk.tensor.rank.global.shared[.scatter4].bulk_group",
    lambda rank, scatter4: f"<- u64 u64 s32*{5 if scatter4 else rank[0]}",
    rank=_RANKS,
    valid=lambda rank, scatter4: rank == "2d" or not scatter4,
    does=_tensor_store(reduces=False),
)
def tensor_store(*, scatter4: bool) -> Routine:
    """Starts a copy of a box to global memory: tile, tensor map and coordinates. What lies outside
    the tensor is dropped."""
    return _tensor_routine(codes.STORES | codes.FOUR_ROWS * scatter4)


@starts_copy(
    "cp.reduce.async.bulk.tensor.rank.global.shared.bulk_group.mode",
    lambda rank: f"<- u64 u64 s32*{rank[0]}",
    rank=_RANKS,
    mode=_MODES,
    does=_tensor_store(reduces=True),
)
def tensor_reduction(*, mode: str) -> Routine:
    """A tensor store that combines each element with the one that it replaces."""
    return _tensor_routine(codes.STORES, getattr(codes, mode.upper()))


@asynchronous("async.drain", "<-", unit=Unit.NONE, does=CopyGroups())
def drain() -> Routine:
    """Lands the copies of threads that are about to exit."""
    return routine("drain")


mbarrier = partial(asynchronous, space="shared", unit=Unit.MEMORY)
any_mbarrier = partial(mbarrier, space="shared shared::cluster")


def _changes(space: str | None, order: str | None = None) -> MbarrierUse:
    return MbarrierUse(space=space_of(space), order=order_of(order or "acq_rel"), tests=False)


def _signals(space: str | None, order: str | None = None) -> MbarrierUse:
    return attrs.evolve(_changes(space, order), reaches_peers=reaches_peers(space))


def _tests(space: str | None, order: str | None) -> MbarrierUse:
    return attrs.evolve(_changes(space, order), tests=True)


@mbarrier("mbarrier.init[.space].b64", "<- u64 u32", does=_changes)
def initialize() -> Routine:
    """Makes eight bytes of shared memory an mbarrier, whose phases take so many arrivals."""
    return routine("initialize")


@mbarrier("mbarrier.inval[.space].b64", "<- u64", does=_changes)
def invalidate() -> Routine:
    """Makes an mbarrier ordinary memory again."""
    return routine("initialize", True)


@any_mbarrier(
    "mbarrier.action[.expect_tx][.noComplete][.order][.scope][.space].b64",
    "b64 <- u64 u32",
    action="arrive arrive_drop",
    order="release relaxed",
    scope=_SCOPES,
    valid=lambda expect_tx, noComplete: not (expect_tx and noComplete),
    does=_signals,
)
def arrive(*, action: str, expect_tx: bool, noComplete: bool) -> Routine:
    """Arrives so many times, and gives a token for the phase, which completes when no arrival and
    no byte is pending. With `.expect_tx` it arrives once, after adding so many bytes.
    `arrive_drop` also lowers the count of every later phase."""
    flags = codes.EXPECTS_BYTES * expect_tx | codes.MUST_NOT_COMPLETE * noComplete
    return routine("arrive", flags | codes.DROPS * (action == "arrive_drop"))


@any_mbarrier(
    "mbarrier.action[.relaxed][.scope][.space].b64",
    "<- u64 u32",
    action="expect_tx complete_tx",
    scope=_SCOPES,
    does=_signals,
)
def count_bytes(*, action: str) -> Routine:
    """Adds to the bytes that the phase waits for, or takes from them."""
    return routine("count_bytes", 1 if action == "expect_tx" else -1)


@mbarrier(
    "mbarrier.action[.parity][.order][.scope][.space].b64",
    lambda parity: f"pred <- u64 {'u32' if parity else 'b64'}",
    action="test_wait try_wait",
    order="acquire relaxed",
    scope=_SCOPES,
    does=_tests,
)
def poll() -> Routine:
    """Whether the phase with this token, or this parity, is over."""
    return routine("poll")


@op("mbarrier.pending_count.b64", "u32 <- b64", unit=Unit.INT, does=Pure(Spread.LANE))
def pending_count(token: Lanes) -> Lanes:
    """The arrivals that were pending before the one that gave this token."""
    return (token >> 32).to(U32)
