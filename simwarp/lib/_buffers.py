"""AMD's buffer and global instructions, and the wait for them."""

from __future__ import annotations

from typing import Any, NamedTuple

from simwarp import cuda
from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import integers
from simwarp.frontend.python.extending import (
    Address,
    Array,
    Context,
    Scalar,
    Tuple,
    Value,
    cast,
    constant,
    integer,
    intrinsic,
    require_writable,
    select,
    to_host,
    types,
)
from simwarp.frontend.python.values import NONE, ZERO, is_none
from simwarp.ir import Space
from simwarp.lib._checks import (
    INVALID,
    array_in,
    constant_in,
    expect,
    expect_room,
    integer_in,
    number_type_of,
    require_feature,
)
from simwarp.lib._runs import Run, items_of, run_at, run_size
from simwarp.lib._wave import expect_uniform

_WHOLE_RECORD = 16
"""A record that is in range has room for any access."""
_WORD = range(-(1 << 31), 1 << 32)
"""A negative offset or count stands for its 32 bits, as in C."""


class BufferDescriptor(NamedTuple):
    array: Any
    num_records: Any
    stride: Any


def _unsigned(ctx: Context, value: Value, what: str) -> Scalar:
    return cast(ctx, cast(ctx, integer_in(ctx, value, _WORD, what), types.uint32), types.int64)


def _span(array: Any) -> Any:
    last = 0
    for axis in cuda.literal_unroll(range(array.ndim)):
        ascends = (array.strides[axis] >= 0) | (array.shape[axis] <= 1) | (array.size == 0)
        expect(ascends, INVALID, "a buffer cannot cover an array that has a negative stride")
        last += (array.shape[axis] - 1) * max(array.strides[axis], 0)
    return last + array.itemsize if array.size else 0


@intrinsic
def make_buffer(
    ctx: Context, array: Value, num_records: Value = NONE, stride: Value = ZERO
) -> Tuple:
    """A descriptor whose base is the array's first element. `num_records` counts bytes or, with a
    constant stride, records. By default it covers the array."""
    require_feature(ctx, "buffer_instructions")
    covered = array_in(array, Space.GLOBAL, "a buffer")
    step = constant_in(stride, range(1 << 14), "the stride")
    if is_none(num_records):
        size, record = integer(ctx, ctx.call(_span, covered)), step or 1
        rounded_up = integers.add(ctx, size, constant(record - 1))
        num_records = integers.floor_divide(ctx, rounded_up, constant(record))[0]
    records = _unsigned(ctx, num_records, "num_records")
    return Tuple((covered, records, constant(step)), BufferDescriptor)


def _place(buffer: Any, voffset: Any, soffset: Any, offset: Any, index: Any) -> Any:
    """The distance from the base, and the bytes from there that are in range."""
    start = ((voffset + offset) & 0xFFFF_FFFF) + soffset
    if index is None or buffer.stride == 0:
        return start, buffer.num_records - start
    return start + buffer.stride * index, _WHOLE_RECORD if index < buffer.num_records else 0


def _array_of(buffer: Value) -> Array:
    if not isinstance(buffer, Tuple) or buffer.kind is not BufferDescriptor:
        raise CompileError(f"expected a descriptor from make_buffer, not {buffer.type_name}")
    return array_in(buffer.items[0], Space.GLOBAL, "a buffer")


def _locate(
    ctx: Context,
    buffer: Value,
    size: int,
    voffset: Value,
    soffset: Value,
    offset: Value,
    index: Value,
) -> tuple[Address, Scalar]:
    ctx.call(expect_uniform, soffset, "soffset")
    found = ctx.call(
        _place,
        buffer,
        _unsigned(ctx, voffset, "voffset"),
        _unsigned(ctx, soffset, "soffset"),
        constant_in(offset, range(4096), "the immediate offset"),
        index if is_none(index) else _unsigned(ctx, index, "the index"),
    )
    start, room = (integer(ctx, part) for part in items_of(found))
    address = ctx.compute(types.uint64, "add.s64", _array_of(buffer).base, start)
    if size >= 4:
        address = ctx.compute(types.uint64, "and.b64", address, -4)
    return Address(Space.GLOBAL, address), room


def _count(ctx: Context) -> None:
    """Only a direct load can be seen to be unfinished, so other targets need no counter."""
    if "buffer_to_lds" in ctx.target.features:
        ctx.emit("vmcnt.count")


def _loaded(ctx: Context, run: Run, mnemonic: str, count: int | None) -> Value:
    items = run.load(mnemonic, 1 if count is None else count)
    _count(ctx)
    return items.items[0] if count is None else items


@intrinsic
def buffer_load(
    ctx: Context,
    buffer: Value,
    voffset: Value,
    soffset: Value = ZERO,
    offset: Value = ZERO,
    *,
    count: Value = NONE,
    index: Value = NONE,
) -> Value:
    """The element at this many bytes from the base, or a tuple of `count` of them. What is out of
    range gives 0."""
    type, items = number_type_of(_array_of(buffer)), to_host(count, "the count")
    size = run_size(type, 1 if items is None else items)
    address, room = _locate(ctx, buffer, size, voffset, soffset, offset, index)
    return _loaded(ctx, Run(ctx, address, type, room), "buffer_load", items)


@intrinsic
def buffer_store(
    ctx: Context,
    value: Value,
    buffer: Value,
    voffset: Value,
    soffset: Value = ZERO,
    offset: Value = ZERO,
    *,
    index: Value = NONE,
) -> None:
    """Stores an element, or a tuple of them. What is out of range is dropped."""
    array, items = _array_of(buffer), items_of(value)
    require_writable(array)
    type = number_type_of(array)
    address, room = _locate(
        ctx, buffer, run_size(type, len(items)), voffset, soffset, offset, index
    )
    Run(ctx, address, type, room).store("buffer_store", items)
    _count(ctx)


@intrinsic
def buffer_atomic_add(
    ctx: Context,
    value: Value,
    buffer: Value,
    voffset: Value,
    soffset: Value = ZERO,
    offset: Value = ZERO,
    *,
    index: Value = NONE,
) -> Scalar:
    """Adds atomically, and gives the old value. Unless it is wholly in range, it only gives 0."""
    array = _array_of(buffer)
    require_writable(array)
    type = number_type_of(array)
    if type.bits < 32:
        raise CompileError(f"an atomic add needs elements of 4 or 8 bytes, not {type}")
    size = type.dtype.itemsize
    address, room = _locate(ctx, buffer, size, voffset, soffset, offset, index)
    fits, old = integers.compare(ctx, "ge", room, constant(size)), ctx.emit(f"mov.b{type.bits}", 0)
    spelling = f"atom.global.add.{type.ir}"
    ctx.emit_if(fits, spelling, address.base, cast(ctx, value, type), outputs=old)
    _count(ctx)
    return Scalar(type, old[0])


def _expect_own_dword(lds: Any) -> None:
    expect_room(lds, 4 * (cuda.laneid + 1))


@intrinsic
def buffer_load_lds(
    ctx: Context, lds: Value, buffer: Value, voffset: Value, soffset: Value = ZERO
) -> None:
    """Starts a load of one dword a lane, which skips the registers: lane n's goes 4n bytes into
    `lds`. It has landed once `s_waitcnt` says so. What is out of range gives 0."""
    require_feature(ctx, "buffer_to_lds")
    _array_of(buffer)
    start = array_in(lds, Space.SHARED, "the destination").base
    ctx.call(expect_uniform, start, "the LDS address")
    ctx.call(_expect_own_dword, lds)
    address, room = _locate(ctx, buffer, 4, voffset, soffset, ZERO, NONE)
    to = ctx.compute(types.uint32, "mad.lo.s32", integer(ctx, cuda.laneid.lower(ctx)), 4, start)
    read = select(ctx, integers.compare(ctx, "ge", room, constant(4)), constant(4), ZERO)
    ctx.emit("buffer_load_lds", to, address.base, 4, read)


@intrinsic
def global_load(ctx: Context, array: Value, index: Value, *, count: Value = NONE) -> Value:
    """`array[index]`, or a tuple of `count` elements from there on in memory. There is no range
    check: only lanes that are in bounds may run it."""
    run = run_at(ctx, array_in(array, Space.GLOBAL, "the source"), index, aligned=False)
    return _loaded(ctx, run, "global_load", to_host(count, "the count"))


@intrinsic
def global_store(ctx: Context, value: Value, array: Value, index: Value) -> None:
    """Stores an element, or a tuple of them, from `array[index]` on in memory."""
    written = array_in(array, Space.GLOBAL, "the destination")
    require_writable(written)
    run_at(ctx, written, index, aligned=False).store("global_store", items_of(value))
    _count(ctx)


@intrinsic
def s_waitcnt(ctx: Context, vmcnt: Value = NONE, lgkmcnt: Value = NONE) -> None:
    """Stalls the wave until at most `vmcnt` of its buffer and global instructions are unfinished.
    LDS accesses finish at once here, so `lgkmcnt` is always met."""
    require_feature(ctx, "buffer_instructions")
    if not is_none(lgkmcnt):
        constant_in(lgkmcnt, range(16), "lgkmcnt")
    if not is_none(vmcnt):
        ctx.emit("s_waitcnt.vmcnt", constant_in(vmcnt, range(64), "vmcnt"))
