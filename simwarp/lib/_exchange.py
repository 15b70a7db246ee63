"""rocPRIM's `warp_exchange`."""

from __future__ import annotations

import enum
from typing import Any

import attrs

from simwarp import cuda
from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.findings import Kind
from simwarp.frontend.python.extending import (
    Array,
    Context,
    Value,
    constant,
    convert,
    intrinsic,
    to_host,
    types,
)
from simwarp.frontend.python.indexing import get_item, set_item
from simwarp.ir import Space
from simwarp.lib._checks import INVALID, OUTSIDE, WrongArgument, array_in, expect, positive
from simwarp.lib._indices import signed, within
from simwarp.lib._runs import run_of
from simwarp.lib._transpose import group_mask, transposed

_WARP_SIZES = (1, 2, 4, 8, 16, 32, 64)


def _item_count(count: Any) -> int:
    return positive(count, "items_per_thread")


def _logical_warp(size: Any) -> int:
    if positive(size, "warp_size") not in _WARP_SIZES:
        raise WrongArgument(f"warp_size must be a power of two up to 64, not {size}")
    return int(size)


@attrs.frozen
class WarpExchange:
    """Rearranges the items of each logical warp of `warp_size` lanes. Build it on the host.

    Item i of lane l is at position `l * items_per_thread + i` when blocked, and `i * warp_size + l`
    when striped. `src`, `dst` and `ranks` are a thread's own arrays. `dst` may be `src`, or be left
    out, and may have another type. `storage` is the logical warp's own shared array of `dtype`;
    synchronise the warp before using it again.
    """

    dtype: types.DType = attrs.field(converter=types.as_dtype)
    items_per_thread: int = attrs.field(converter=_item_count)
    warp_size: int = attrs.field(converter=_logical_warp)

    @property
    def storage_size(self) -> int:
        """Elements that one logical warp needs."""
        return self.items_per_thread * self.warp_size

    @property
    def can_shuffle(self) -> bool:
        """Whether rocPRIM has shuffle forms for this shape."""
        lanes, count = self.warp_size, self.items_per_thread
        by_quads = lanes >= 4 and count % 4 == 0 and count % (lanes // 4) == 0
        return by_quads or count % lanes == 0 or lanes % count == 0

    def blocked_to_striped(self, src: Any, dst: Any = None, storage: Any = None) -> None:
        """Rearranges blocked items as striped, through shared memory."""
        if storage is None:
            self._through(dst, src, src, self._blocked, self._striped)
        else:
            self._through(storage, src, src if dst is None else dst, self._blocked, self._striped)

    def striped_to_blocked(self, src: Any, dst: Any = None, storage: Any = None) -> None:
        """Rearranges striped items as blocked, through shared memory."""
        if storage is None:
            self._through(dst, src, src, self._striped, self._blocked)
        else:
            self._through(storage, src, src if dst is None else dst, self._striped, self._blocked)

    def scatter_to_striped(
        self, src: Any, dst: Any = None, ranks: Any = None, storage: Any = None
    ) -> None:
        """Item i goes to position `ranks[i]` of its logical warp, striped."""
        if storage is None:
            self._scatter(src, src, dst, ranks)
        elif ranks is None:
            self._scatter(src, src, dst, storage)
        else:
            self._scatter(src, src if dst is None else dst, ranks, storage)

    def blocked_to_striped_shuffle(self, src: Any, dst: Any = None) -> None:
        """Rearranges blocked items as striped, with shuffles alone."""
        _shuffle(self, src, src if dst is None else dst, True)

    def striped_to_blocked_shuffle(self, src: Any, dst: Any = None) -> None:
        """Rearranges striped items as blocked, with shuffles alone."""
        _shuffle(self, src, src if dst is None else dst, False)

    def _blocked(self, item: Any) -> Any:
        return (cuda.laneid & (self.warp_size - 1)) * self.items_per_thread + item

    def _striped(self, item: Any) -> Any:
        return item * self.warp_size + (cuda.laneid & (self.warp_size - 1))

    def _scatter(self, src: Any, dst: Any, ranks: Any, storage: Any) -> None:
        _check_items(self, ranks)

        count, size = self.items_per_thread, self.storage_size
        positions = run_of(count, lambda item: signed(ranks[item], "a rank"))
        for item in cuda.literal_unroll(range(count)):
            position = positions[item]
            message = "the rank {0} is not one of the logical warp's {1} positions"
            expect(within(position, size), OUTSIDE, message, position, size)
            # Two lanes with one rank race, but two items of one lane do not.
            repeats = position in positions[:item]
            expect(not repeats, INVALID, "two items have the rank {0}", position)
        self._through(storage, src, dst, lambda item: positions[item], self._striped)

    def _through(self, storage: Any, src: Any, dst: Any, written: Any, read: Any) -> None:
        _check_items(self, src, dst)
        _check_storage(self, storage)
        _check_lanes(self.warp_size)
        for item in cuda.literal_unroll(range(self.items_per_thread)):
            storage[written(item)] = src[item]
        cuda.syncwarp(group_mask(self.warp_size))
        for item in cuda.literal_unroll(range(self.items_per_thread)):
            dst[item] = storage[read(item)]


@intrinsic
def _check_items(ctx: Context, owner: Value, *arrays: Value) -> None:
    exchange: WarpExchange = to_host(owner)
    if exchange.warp_size > ctx.target.warp_size:
        raise CompileError(
            f"a logical warp of {exchange.warp_size} lanes is wider than a warp of "
            f"{ctx.target.name}, which has {ctx.target.warp_size}"
        )
    count = exchange.items_per_thread
    for array in arrays:
        if not isinstance(array, Array) or array.ndim != 1:
            raise CompileError(
                f"a thread's items are an array with one axis, not {array.type_name}"
            )
        ctx.call(_check_length, array, count)


def _check_length(items: Any, count: Any) -> None:
    expect(len(items) == count, INVALID, "the array has {0} items, not {1}", len(items), count)


def _check_lanes(lanes: Any) -> None:
    group = group_mask(lanes)
    if cuda.target.scheduling == "lockstep":
        present = cuda.activemask()
    else:
        present = cuda.ballot_sync(group, True)
    message = "all {0} lanes of a logical warp must take part in an exchange"
    expect(present & group == group, Kind.SYNC_MASK, message, lanes)


@intrinsic
def _check_storage(ctx: Context, owner: Value, given: Value) -> None:
    exchange: WarpExchange = to_host(owner)
    storage, size = array_in(given, Space.SHARED, "the storage"), exchange.storage_size
    if storage.ndim != 1 or storage.dtype != exchange.dtype or storage.shape[0].high < size:
        raise CompileError(
            f"the storage must be one logical warp's row of at least {size} elements of "
            f"{exchange.dtype}, which {storage.name} is not"
        )


@intrinsic
def _shuffle(ctx: Context, owner: Value, src: Value, dst: Value, to_striped: Value) -> None:
    exchange: WarpExchange = to_host(owner)
    ctx.call(_check_items, owner, src, dst)
    lanes, count = exchange.warp_size, exchange.items_per_thread
    if not exchange.can_shuffle:
        raise CompileError(
            f"there is no shuffle exchange for warp_size={lanes} and items_per_thread={count}: one "
            "must divide the other, or the items be a multiple of 4 and of a quarter of the lanes"
        )
    type = types.element_type(exchange.dtype)
    if type is None:
        raise CompileError("records cannot be shuffled: exchange them through shared memory")
    if ctx.target.inactive_source == "zero":  # elsewhere the shuffles themselves report it
        ctx.call(_check_lanes, lanes)
    items = [get_item(ctx, src, constant(place)) for place in range(count)]
    if isinstance(type, types.Number):
        items = [convert(ctx, item, type) for item in items]
    for place, item in enumerate(transposed(ctx, items, lanes, to_host(to_striped))):
        set_item(ctx, dst, constant(place), item)


class ExchangeOp(enum.Enum):
    """The four exchanges with one signature: `op(exchange, src, dst, storage)`, where `dst` may be
    left out. The shuffle forms ignore the storage."""

    BLOCKED_TO_STRIPED = "blocked_to_striped"
    STRIPED_TO_BLOCKED = "striped_to_blocked"
    BLOCKED_TO_STRIPED_SHUFFLE = "blocked_to_striped_shuffle"
    STRIPED_TO_BLOCKED_SHUFFLE = "striped_to_blocked_shuffle"

    def __str__(self) -> str:
        return self.value

    @property
    def uses_storage(self) -> bool:
        """Whether the exchange goes through shared memory."""
        return not self.value.endswith("shuffle")

    @property
    def to_striped(self) -> bool:
        """Whether the result is striped, rather than blocked."""
        return self.value.startswith("blocked")

    def __call__(self, exchange: Any, src: Any, dst: Any = None, storage: Any = None) -> None:
        if self.uses_storage:
            getattr(exchange, self.value)(src, dst, storage)
        else:
            getattr(exchange, self.value)(src, None if _is_shared(dst) and storage is None else dst)


@intrinsic
def _is_shared(ctx: Context, array: Value) -> bool:
    return isinstance(array, Array) and array.space is Space.SHARED
