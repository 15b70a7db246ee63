"""Copies to and from arrays, in one and two dimensions."""

from __future__ import annotations

from typing import NamedTuple

from simwarp.hosts.cuda import transfers
from simwarp.hosts.cuda.arrays import Array, array_of, box_in_array
from simwarp.hosts.cuda.boxes import Box
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.transfers import DEFAULT, DEVICE_TO_DEVICE, DEVICE_TO_HOST, HOST_TO_DEVICE
from simwarp.hosts.standin.table import api

MaybeStream = int | None


class _InArray(NamedTuple):
    array: Array
    x: int
    """In bytes."""
    y: int

    @property
    def row_bytes(self) -> int:
        return self.array.image.shape.width * self.array.image.format.size

    def box(self, width: int, rows: int) -> Box:
        return box_in_array(self.array, (self.x, self.y, 0), (width, rows, 1))

    def after(self, size: int) -> _InArray:
        rows, x = divmod(self.x + size, self.row_bytes)
        return _InArray(self.array, x, self.y + rows)


class _InMemory(NamedTuple):
    address: int
    pitch: int | None = None
    """None if the rows follow one another."""

    def box(self, width: int, rows: int) -> Box:
        return Box(self.address, width, rows, width if self.pitch is None else self.pitch)

    def after(self, size: int) -> _InMemory:
        return _InMemory(self.address + size)


_Side = _InArray | _InMemory


def _at(cuda: Context, handle: int, x: int, y: int = 0) -> _InArray:
    return _InArray(array_of(cuda, handle), x, y)


def _copy_rows(
    cuda: Context, to: _Side, source: _Side, width: int, rows: int, kind: int, stream: MaybeStream
) -> None:
    allowed = [DEVICE_TO_DEVICE, DEFAULT]
    allowed += [HOST_TO_DEVICE] * isinstance(source, _InMemory)
    allowed += [DEVICE_TO_HOST] * isinstance(to, _InMemory)
    require(kind in allowed, "an array is in device memory", Error.INVALID_DIRECTION)
    transfers.copy(cuda, to.box(width, rows), source.box(width, rows), kind, stream)


def _copy_run(
    cuda: Context, to: _Side, source: _Side, size: int, kind: int, stream: MaybeStream = None
) -> None:
    """Bytes that go on from the end of an array's row to the start of the next. As in CUDA, a run
    that is too long fails after its first pieces have been copied."""
    while size:
        arrays = [side for side in (to, source) if isinstance(side, _InArray)]
        width = max(min(size, *(side.row_bytes - side.x for side in arrays)), 1)
        rows = size // width if all(side.row_bytes == width for side in arrays) else 1
        _copy_rows(cuda, to, source, width, rows, kind, stream)
        to, source, size = to.after(width * rows), source.after(width * rows), size - width * rows


@api("cudaMemcpy2DToArray", "cudaMemcpy2DToArrayAsync")
def rows_to_array(
    cuda: Context,
    array: int,
    x: int,
    y: int,
    source: int,
    pitch: int,
    width: int,
    rows: int,
    kind: int,
    stream: MaybeStream = None,
) -> None:
    _copy_rows(cuda, _at(cuda, array, x, y), _InMemory(source, pitch), width, rows, kind, stream)


@api("cudaMemcpy2DFromArray", "cudaMemcpy2DFromArrayAsync")
def rows_from_array(
    cuda: Context,
    to: int,
    pitch: int,
    array: int,
    x: int,
    y: int,
    width: int,
    rows: int,
    kind: int,
    stream: MaybeStream = None,
) -> None:
    _copy_rows(cuda, _InMemory(to, pitch), _at(cuda, array, x, y), width, rows, kind, stream)


@api("cudaMemcpy2DArrayToArray")
def rows_between_arrays(
    cuda: Context,
    to: int,
    to_x: int,
    to_y: int,
    source: int,
    x: int,
    y: int,
    width: int,
    rows: int,
    kind: int,
) -> None:
    _copy_rows(cuda, _at(cuda, to, to_x, to_y), _at(cuda, source, x, y), width, rows, kind, None)


@api("cudaMemcpyToArray", "cudaMemcpyToArrayAsync")
def run_to_array(
    cuda: Context,
    array: int,
    x: int,
    y: int,
    source: int,
    size: int,
    kind: int,
    stream: MaybeStream = None,
) -> None:
    _copy_run(cuda, _at(cuda, array, x, y), _InMemory(source), size, kind, stream)


@api("cudaMemcpyFromArray", "cudaMemcpyFromArrayAsync")
def run_from_array(
    cuda: Context,
    to: int,
    array: int,
    x: int,
    y: int,
    size: int,
    kind: int,
    stream: MaybeStream = None,
) -> None:
    _copy_run(cuda, _InMemory(to), _at(cuda, array, x, y), size, kind, stream)


@api("cudaMemcpyArrayToArray")
def run_between_arrays(
    cuda: Context, to: int, to_x: int, to_y: int, source: int, x: int, y: int, size: int, kind: int
) -> None:
    _copy_run(cuda, _at(cuda, to, to_x, to_y), _at(cuda, source, x, y), size, kind)


@api("cuMemcpyHtoA", "cuMemcpyHtoAAsync", "cuMemcpyDtoA")
def to_row(
    cuda: Context, array: int, x: int, source: int, size: int, stream: MaybeStream = None
) -> None:
    _copy_rows(cuda, _at(cuda, array, x), _InMemory(source), size, 1, DEFAULT, stream)


@api("cuMemcpyAtoH", "cuMemcpyAtoHAsync", "cuMemcpyAtoD")
def from_row(
    cuda: Context, to: int, array: int, x: int, size: int, stream: MaybeStream = None
) -> None:
    _copy_rows(cuda, _InMemory(to), _at(cuda, array, x), size, 1, DEFAULT, stream)


@api("cuMemcpyAtoA")
def between_rows(cuda: Context, to: int, to_x: int, source: int, x: int, size: int) -> None:
    _copy_rows(cuda, _at(cuda, to, to_x), _at(cuda, source, x), size, 1, DEFAULT, None)
