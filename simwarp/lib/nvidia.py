"""NVIDIA's asynchronous copies and mbarriers.

An address is given as a view that starts there, such as `tile[row, column:]`. An mbarrier is the
first element of a shared array of 64-bit integers. What is written or signalled may be in another
block of the cluster, as a view from `map_shared_rank`.
"""

from __future__ import annotations

from typing import Any

import attrs

from simwarp.device.tensor_map import PlacedTensorMap, swizzled
from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python.extending import (
    Array,
    Context,
    Host,
    Scalar,
    Value,
    cast,
    constant,
    integer,
    intrinsic,
    require_writable,
    to_host,
    types,
)
from simwarp.frontend.python.values import FALSE, NONE, ONE, is_none
from simwarp.ir import Space
from simwarp.ir.addresses import SHARED_WINDOW
from simwarp.lib._checks import (
    array_in,
    constant_in,
    expect_room,
    integer_in,
    number_type_of,
    require_feature,
)
from simwarp.lib._runs import items_of
from simwarp.ops import UnknownOpcode, opcode

__all__ = [
    "cp_async",
    "cp_async_bulk",
    "cp_async_bulk_commit_group",
    "cp_async_bulk_wait_group",
    "cp_async_commit_group",
    "cp_async_mbarrier_arrive",
    "cp_async_wait_all",
    "cp_async_wait_group",
    "fence_proxy_async",
    "gather4",
    "mbarrier_arrive",
    "mbarrier_arrive_expect_tx",
    "mbarrier_expect_tx",
    "mbarrier_init",
    "mbarrier_inval",
    "mbarrier_test_parity",
    "mbarrier_test_wait",
    "mbarrier_wait_parity",
    "red_async",
    "st_async",
    "swizzled",
    "tensor_load",
    "tensor_store",
]

_GROUP_COUNTS = range(1 << 31)
_UNSIGNED = range(1 << 32)
"""What a size or a count can hold. The instruction itself judges what it is given."""
_COORDINATES = range(-(1 << 31), 1 << 31)
_RANKS = range(1 << 16)
_ALL_LEVELS = Host("ca")


def _is_mapped(view: Value) -> bool:
    return isinstance(view, Array) and view.space is Space.GENERIC


def _in_cluster(ctx: Context, view: Value) -> Value:
    """A view from `map_shared_rank`, with its address in shared memory; any other as it is."""
    if not isinstance(view, Array) or not _is_mapped(view):
        return view
    base = ctx.compute(types.uint64, "add.s64", view.base, -SHARED_WINDOW)
    return attrs.evolve(view, space=Space.SHARED, base=base)


def _multicast(ctx: Context, ranks: Value) -> tuple[str, list[Scalar]]:
    """What it adds to a copy's name, and to its operands."""
    if is_none(ranks):
        return "", []
    return ".multicast", [integer_in(ctx, ranks, _RANKS, "the mask of ranks")]


def _start(ctx: Context, view: Value, space: Space, size: Value, what: str) -> Scalar:
    array = array_in(view, space, what)
    ctx.call(expect_room, array, size)
    return array.base


def _size(ctx: Context, size: Value, destination: Value) -> Scalar:
    if is_none(size) and isinstance(destination, Array):
        size = ctx.call(getattr, destination, "nbytes")
    return integer_in(ctx, size, _UNSIGNED, "the size")


def _mbarrier(ctx: Context, view: Value) -> Scalar:
    require_feature(ctx, "mbarrier")
    array = array_in(_in_cluster(ctx, view), Space.SHARED, "an mbarrier")
    if array.dtype.itemsize != 8:
        raise CompileError(f"an mbarrier is a 64-bit integer, but {array.name} holds {array.dtype}")
    return _start(ctx, array, Space.SHARED, constant(8), "an mbarrier")


def _signal(ctx: Context, action: str, mbarrier: Value, count: Scalar) -> Value:
    """An arrival in another block gives no token."""
    spelling = f"mbarrier.{action}.shared{'::cluster' * _is_mapped(mbarrier)}.b64"
    if action == "expect_tx":
        ctx.emit(spelling, _mbarrier(ctx, mbarrier), count)
        return NONE
    token = ctx.compute(types.uint64, spelling, _mbarrier(ctx, mbarrier), count)
    return NONE if _is_mapped(mbarrier) else token


@intrinsic
def cp_async(
    ctx: Context,
    destination: Value,
    source: Value,
    size: Value = NONE,
    source_size: Value = NONE,
    *,
    cache: Value = _ALL_LEVELS,
) -> None:
    """Starts a copy of 4, 8 or 16 bytes to shared memory, by default the destination's size. Only
    `source_size` bytes are read, and the rest are zeros. `cache="cg"` skips L1, and copies 16."""
    require_feature(ctx, "cp_async")
    array_in(destination, Space.SHARED, "the destination")
    whole, level = to_host(_size(ctx, size, destination), "the size"), to_host(cache, "cache")
    if level not in ("ca", "cg"):
        raise CompileError(f"cache is 'ca' or 'cg', not {level!r}")
    if whole not in ((16,) if level == "cg" else (4, 8, 16)):
        raise CompileError(f"cp.async copies 4, 8 or 16 bytes, and only 16 with 'cg', not {whole}")
    given = constant(whole) if is_none(source_size) else source_size
    read = integer_in(ctx, given, _UNSIGNED, "source_size")
    to = _start(ctx, destination, Space.SHARED, constant(whole), "the destination")
    origin = _start(ctx, source, Space.GLOBAL, read, "the source")
    ctx.emit(f"cp.async.{level}.shared.global", to, origin, whole, read)


@intrinsic
def cp_async_commit_group(ctx: Context) -> None:
    """Closes this thread's group of copies, even an empty one."""
    require_feature(ctx, "cp_async")
    ctx.emit("cp.async.commit_group")


@intrinsic
def cp_async_wait_group(ctx: Context, pending: Value) -> None:
    """Waits for this thread's closed groups, but for the newest `pending`."""
    require_feature(ctx, "cp_async")
    ctx.emit("cp.async.wait_group", constant_in(pending, _GROUP_COUNTS, "the number of groups"))


@intrinsic
def cp_async_wait_all(ctx: Context) -> None:
    """Waits for all of this thread's copies. Other threads still need a barrier."""
    require_feature(ctx, "cp_async")
    ctx.emit("cp.async.wait_all")


@intrinsic
def cp_async_mbarrier_arrive(ctx: Context, mbarrier: Value, *, noinc: Value = FALSE) -> None:
    """Holds the phase open until this thread's copies land. With `noinc`, that is one of the
    arrivals that the mbarrier counts."""
    require_feature(ctx, "cp_async")
    word = ".noinc" * bool(to_host(noinc, "noinc"))
    ctx.emit(f"cp.async.mbarrier.arrive{word}.shared.b64", _mbarrier(ctx, mbarrier))


@intrinsic
def mbarrier_init(ctx: Context, mbarrier: Value, count: Value) -> None:
    """Each phase will take so many arrivals. Other threads need a barrier before they use it."""
    operands = _mbarrier(ctx, mbarrier), integer_in(ctx, count, _UNSIGNED, "the count")
    ctx.emit("mbarrier.init.shared.b64", *operands)


@intrinsic
def mbarrier_inval(ctx: Context, mbarrier: Value) -> None:
    """Makes it ordinary memory again."""
    ctx.emit("mbarrier.inval.shared.b64", _mbarrier(ctx, mbarrier))


@intrinsic
def mbarrier_arrive(ctx: Context, mbarrier: Value, count: Value = ONE) -> Value:
    """Arrives, and gives a token for `mbarrier_test_wait`."""
    return _signal(ctx, "arrive", mbarrier, integer_in(ctx, count, _UNSIGNED, "the count"))


@intrinsic
def mbarrier_expect_tx(ctx: Context, mbarrier: Value, size: Value) -> None:
    """The phase now also waits for so many bytes of bulk copies."""
    require_feature(ctx, "bulk_copy")
    _signal(ctx, "expect_tx", mbarrier, integer_in(ctx, size, _UNSIGNED, "the size"))


@intrinsic
def mbarrier_arrive_expect_tx(ctx: Context, mbarrier: Value, size: Value) -> Value:
    """`mbarrier_expect_tx`, and then `mbarrier_arrive`."""
    require_feature(ctx, "bulk_copy")
    return _signal(ctx, "arrive.expect_tx", mbarrier, integer_in(ctx, size, _UNSIGNED, "the size"))


@intrinsic
def mbarrier_test_wait(ctx: Context, mbarrier: Value, token: Value) -> Scalar:
    """Whether the phase in which an arrival gave this token is over."""
    operands = _mbarrier(ctx, mbarrier), integer(ctx, token, "the token")
    return ctx.compute(types.boolean, "mbarrier.test_wait.shared.b64", *operands)


@intrinsic
def mbarrier_test_parity(ctx: Context, mbarrier: Value, parity: Value) -> Scalar:
    """Whether the phase of this parity is over. The first phase has parity 0."""
    operands = _mbarrier(ctx, mbarrier), integer_in(ctx, parity, range(2), "the parity")
    return ctx.compute(types.boolean, "mbarrier.test_wait.parity.shared.b64", *operands)


def _spin(mbarrier: Any, parity: Any) -> None:
    while not mbarrier_test_parity(mbarrier, parity):
        pass


@intrinsic
def mbarrier_wait_parity(ctx: Context, mbarrier: Value, parity: Value) -> None:
    """Waits until the phase of this parity is over."""
    ctx.call(_spin, mbarrier, parity)


@intrinsic
def fence_proxy_async(ctx: Context) -> None:
    """Orders ordinary accesses before the bulk and tensor copies that follow."""
    require_feature(ctx, "bulk_copy")
    ctx.emit("fence.proxy.async")


@intrinsic
def cp_async_bulk(
    ctx: Context,
    destination: Value,
    source: Value,
    size: Value = NONE,
    *,
    mbarrier: Value = NONE,
    multicast: Value = NONE,
) -> None:
    """Starts a copy of a multiple of 16 bytes, by default the destination's size. One to shared
    memory counts its bytes on the mbarrier; one to global memory joins the bulk group.
    `multicast` has a bit for each rank that gets a copy from global memory."""
    require_feature(ctx, "bulk_copy")
    destination = _in_cluster(ctx, destination)
    loads = not isinstance(destination, Array) or destination.space is not Space.GLOBAL
    to, origin = (Space.SHARED, Space.GLOBAL) if loads else (Space.GLOBAL, Space.SHARED)
    if isinstance(source, Array) and source.space is Space.SHARED:
        origin = Space.SHARED
    word, ranks = _multicast(ctx, multicast)
    if ranks and origin is Space.SHARED:
        raise CompileError("a multicast copies from global memory")
    require_writable(array_in(destination, to, "the destination"))
    if loads == is_none(mbarrier):
        raise CompileError(
            "a bulk copy takes an mbarrier if, and only if, it goes to shared memory"
        )
    count = _size(ctx, size, destination)
    ends = (
        _start(ctx, destination, to, count, "the destination"),
        _start(ctx, source, origin, count, "the source"),
    )
    if loads:
        spelling = f"cp.async.bulk.shared.{origin.name.lower()}.mbarrier{word}"
        ctx.emit(spelling, *ends, count, _mbarrier(ctx, mbarrier), *ranks)
    else:
        ctx.emit("cp.async.bulk.global.shared.bulk_group", *ends, count)


def _send(ctx: Context, destination: Value, value: Value, mbarrier: Value, mode: str = "") -> None:
    require_feature(ctx, "bulk_copy")
    array = array_in(_in_cluster(ctx, destination), Space.SHARED, "the destination")
    type = number_type_of(array)
    word = f"b{type.bits}" if mode in ("", "and", "or", "xor") else type.ir.name
    start = "red.async" if mode else "st.async"
    spelling = ".".join(filter(None, [start, "shared::cluster.mbarrier", mode, word]))
    try:
        opcode(spelling)
    except UnknownOpcode:
        raise CompileError(f"{start}{'.' * bool(mode)}{mode} cannot work on {type}") from None
    to = _start(ctx, array, Space.SHARED, constant(type.bits // 8), "the destination")
    ctx.emit(spelling, to, cast(ctx, value, type), _mbarrier(ctx, mbarrier))


@intrinsic
def st_async(ctx: Context, destination: Value, value: Value, mbarrier: Value) -> None:
    """Starts a store of four or eight bytes, which the mbarrier, in that same block, counts."""
    _send(ctx, destination, value, mbarrier)


@intrinsic
def red_async(ctx: Context, mode: Value, destination: Value, value: Value, mbarrier: Value) -> None:
    """As `st_async`, with an integer "add", "min", "max", "inc", "dec", "and", "or" or "xor"."""
    _send(ctx, destination, value, mbarrier, str(to_host(mode, "the mode")))


@intrinsic
def cp_async_bulk_commit_group(ctx: Context) -> None:
    """Closes this thread's group of bulk and tensor stores."""
    require_feature(ctx, "bulk_copy")
    ctx.emit("cp.async.bulk.commit_group")


@intrinsic
def cp_async_bulk_wait_group(ctx: Context, pending: Value, *, read: Value = FALSE) -> None:
    """Waits for this thread's closed bulk groups, but for the newest `pending`. With `read`, only
    until they have read their sources."""
    require_feature(ctx, "bulk_copy")
    spelling = "cp.async.bulk.wait_group" + ".read" * bool(to_host(read, "read"))
    ctx.emit(spelling, constant_in(pending, _GROUP_COUNTS, "the number of groups"))


def _tensor_operands(
    ctx: Context,
    tile: Value,
    tensor_map: Value,
    coordinates: tuple[Value, ...],
    gathers: bool = False,
) -> tuple[Scalar, ...]:
    require_feature(ctx, "bulk_copy")
    placed = tensor_map.object if isinstance(tensor_map, Host) else None
    if not isinstance(placed, PlacedTensorMap):
        raise CompileError(f"expected a TensorMap that is an argument, not {tensor_map.type_name}")
    if gathers and (len(placed.box) != 2 or placed.box[0] != 1 or len(coordinates) != 5):
        raise CompileError(f"gather4 takes four rows, and a box of (1, columns), not {placed.box}")
    if not gathers and len(coordinates) != len(placed.box):
        raise CompileError(f"the box {placed.box} needs {len(placed.box)} coordinates")
    width = placed.box[-1] * placed.dtype.itemsize
    rows = 4 if gathers else placed.box_bytes // width
    # Swizzled rows lie a whole swizzle apart.
    size = constant((rows - 1) * (placed.swizzle or width) + width)
    return (
        _start(ctx, tile, Space.SHARED, size, "the tile"),
        constant(placed.address),
        *(integer_in(ctx, each, _COORDINATES, "a coordinate") for each in coordinates),
    )


@intrinsic
def tensor_load(
    ctx: Context,
    tile: Value,
    tensor_map: Value,
    coordinates: Value,
    mbarrier: Value,
    *,
    multicast: Value = NONE,
) -> None:
    """Starts a copy of the box at (column, row) to the tile. What is outside the tensor is filled,
    and the mbarrier counts the whole box. `multicast` is as for `cp_async_bulk`."""
    place, (word, ranks) = items_of(coordinates), _multicast(ctx, multicast)
    operands = _tensor_operands(ctx, _in_cluster(ctx, tile), tensor_map, place)
    spelling = f"cp.async.bulk.tensor.{len(place)}d.shared.global.mbarrier{word}"
    ctx.emit(spelling, *operands, _mbarrier(ctx, mbarrier), *ranks)


@intrinsic
def tensor_store(ctx: Context, tensor_map: Value, coordinates: Value, tile: Value) -> None:
    """Starts a copy of the tile to the box at (column, row), in this thread's bulk group."""
    place = items_of(coordinates)
    operands = _tensor_operands(ctx, tile, tensor_map, place)
    ctx.emit(f"cp.async.bulk.tensor.{len(place)}d.global.shared.bulk_group", *operands)


@intrinsic
def gather4(
    ctx: Context, tile: Value, tensor_map: Value, column: Value, rows: Value, mbarrier: Value
) -> None:
    """Starts a copy of a tuple of four rows, from this column on, back to back into the tile."""
    require_feature(ctx, "gather4")
    operands = _tensor_operands(ctx, tile, tensor_map, (column, *items_of(rows)), gathers=True)
    spelling = "cp.async.bulk.tensor.2d.shared.global.gather4.mbarrier"
    ctx.emit(spelling, *operands, _mbarrier(ctx, mbarrier))
