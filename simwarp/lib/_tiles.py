"""Moves a workgroup's tile between accumulators and a column-major matrix, by each path."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

from simwarp import cuda
from simwarp.frontend.python import integers, types
from simwarp.frontend.python.extending import Array, Context, Scalar, cast, constant, intrinsic
from simwarp.lib import amd
from simwarp.lib._checks import INVALID, OUTSIDE, WrongArgument, expect, positive
from simwarp.lib._indices import may_be_negative, signed, within
from simwarp.lib._paths import LoadPath, StorePath
from simwarp.lib._runs import load_run, run_of, store_run

_WAVE = 64
_RUN = 4
"""A lane's accumulators come in runs of so many rows."""
_NOWHERE = 0xFFFF_FFFC
"""An offset that is out of every buffer's range."""


def _pair(waves: Any) -> tuple[int, int]:
    if not isinstance(waves, tuple) or len(waves) != 2:
        raise WrongArgument(f"waves is a pair: so many down, and so many across; not {waves!r}")
    return positive(waves[0], "waves"), positive(waves[1], "waves")


def _side(wave_tile: Any) -> int:
    if wave_tile not in (16, 32):
        raise WrongArgument(f"wave_tile is 16 or 32, not {wave_tile!r}")
    return int(wave_tile)


def _thread() -> Any:
    return cuda.threadIdx.x


@intrinsic
def _address(ctx: Context, matrix: Array) -> Scalar:
    return cast(ctx, matrix.base, types.int64)


@intrinsic
def _is_also_row_major(ctx: Context, matrix: Array) -> bool:
    return matrix.layout == "C"


@intrinsic
def _near(ctx: Context, corner: Scalar, side: Scalar, extent: Scalar, safe: Scalar) -> Scalar:
    """Moves a corner that is far outside the matrix to its edge, so that no offset wraps. One from
    0 to `safe` needs no test."""
    if corner.high > safe.low:
        corner = integers.extreme(ctx, "min", corner, extent)
    return integers.extreme(ctx, "max", corner, constant(-side.low)) if corner.low < 0 else corner


def _pitch(matrix: Any) -> Any:
    """Bytes from a column to the next. A lone column counts as row-major, with that stride."""
    return matrix.shape[0] * matrix.itemsize if _is_also_row_major(matrix) else matrix.strides[1]


def _offset(matrix: Any, row: Any, column: Any) -> Any:
    """In a buffer. That of a column before the first wraps, and so is out of range."""
    return row * matrix.itemsize + column * _pitch(matrix)


def _masked(matrix: Any, row: Any, offset: Any) -> Any:
    """The range check drops columns outside the matrix, but rows outside it are other columns."""
    return np.uint32(offset if within(row, matrix.shape[0]) else _NOWHERE)


def _is_whole(matrix: Any, row: Any, column: Any, count: Any) -> Any:
    """Whether one access can move a run: all its rows are inside, and it starts on a dword."""
    whole = row + count <= matrix.shape[0]
    if may_be_negative(row):
        whole &= row >= 0
    if matrix.itemsize < 4:
        whole &= (_address(matrix) + _offset(matrix, row, column)) % 4 == 0
    return whole


def _write(path: Any, matrix: Any, row: Any, column: Any, values: Any) -> None:
    """Stores a run down a column."""
    (rows, columns), count = matrix.shape, len(values)
    # If only the last row can break a run, the run's last element is then outside.
    singles = count if may_be_negative(row) or matrix.itemsize < 4 else count - 1
    if path.uses_buffer:
        buffer, start = amd.make_buffer(matrix), _offset(matrix, row, column)
        if _is_whole(matrix, row, column, count):
            amd.buffer_store(values, buffer, np.uint32(start))
        elif row < rows:
            for place in cuda.literal_unroll(range(singles)):
                offset = _masked(matrix, row + place, start + place * matrix.itemsize)
                amd.buffer_store(values[place], buffer, offset)
    elif within(column, columns):
        if _is_whole(matrix, row, column, count):
            amd.global_store(values, matrix, (row, column))
        else:
            for place in cuda.literal_unroll(range(singles)):
                if within(row + place, rows):
                    amd.global_store(values[place], matrix, (row + place, column))


def _read(path: Any, matrix: Any, row: Any, column: Any, count: Any) -> Any:
    """A run down a column, with zeros outside the matrix."""
    rows, columns = matrix.shape
    zero = matrix.dtype.type(0)
    if path.uses_buffer:
        buffer, start = amd.make_buffer(matrix), _offset(matrix, row, column)
        if _is_whole(matrix, row, column, count):
            return amd.buffer_load(buffer, np.uint32(start), count=count)
        return run_of(
            count,
            lambda n: amd.buffer_load(
                buffer, _masked(matrix, row + n, start + n * matrix.itemsize)
            ),
        )
    if within(column, columns) and _is_whole(matrix, row, column, count):
        return amd.global_load(matrix, (row, column), count=count)
    return run_of(
        count,
        lambda n: (
            amd.global_load(matrix, (row + n, column))
            if within(column, columns) and within(row + n, rows)
            else zero
        ),
    )


@attrs.frozen
class _Tile:
    path: Any
    dtype: types.DType = attrs.field(converter=types.as_dtype)
    wave_tile: int = attrs.field(default=32, converter=_side, kw_only=True)
    waves: tuple[int, int] = attrs.field(default=(1, 1), converter=_pair, kw_only=True)
    padded: bool = attrs.field(default=True, converter=bool, kw_only=True)

    def __attrs_post_init__(self) -> None:
        type = types.element_type(self.dtype)
        if not isinstance(type, types.Number) or type.bits not in (16, 32) or type.kind == "p":
            raise WrongArgument(f"a tile holds numbers of 2 or 4 bytes, not {self.dtype}")

    @property
    def shape(self) -> tuple[int, int]:
        """The workgroup's rows and columns."""
        return self.waves[0] * self.wave_tile, self.waves[1] * self.wave_tile

    @property
    def threads(self) -> int:
        """The workgroup's size. All its threads lie along x."""
        return self.waves[0] * self.waves[1] * _WAVE

    @property
    def registers(self) -> int:
        """Accumulators that each lane has."""
        return self.wave_tile**2 // _WAVE

    @property
    def _staging_shape(self) -> tuple[int, int]:
        """Columns first."""
        return self.shape[1], self.shape[0] + self.padded * 16 // self.dtype.itemsize

    @property
    def _staged_run(self) -> int:
        return min(16 // self.dtype.itemsize, self.registers)

    def position(self, register: Any) -> Any:
        """The row and column, in the workgroup's tile, of one of this lane's accumulators."""
        register = signed(register, "the register")
        message = "the register {0} is not one of a lane's {1}"
        expect(within(register, self.registers), OUTSIDE, message, register, self.registers)
        wave, lane, side = _thread() // _WAVE, _thread() % _WAVE, self.wave_tile
        row = register // _RUN * (_RUN * _WAVE // side) + lane // side * _RUN + register % _RUN
        return wave % self.waves[0] * side + row, wave // self.waves[0] * side + lane % side

    def _staged_position(self, turn: Any, run: Any) -> Any:
        """Neighbouring threads take neighbouring runs of a column."""
        element = (turn * self.threads + _thread()) * run
        return element % self.shape[0], element // self.shape[0]

    def _check(self, matrix: Any, accumulators: Any) -> None:
        size = cuda.blockDim.x * cuda.blockDim.y * cuda.blockDim.z
        message = "this tile needs a workgroup of {0} threads along x"
        expect((size == self.threads) & (cuda.blockDim.x == size), INVALID, message, self.threads)
        holds = matrix.ndim == 2 and matrix.dtype == self.dtype
        expect(holds, INVALID, "the matrix must have two axes, and the tile's type")
        (rows, columns), pitch, is_empty = matrix.shape, _pitch(matrix), matrix.size == 0
        adjacent = (matrix.strides[0] == matrix.itemsize) | (rows == 1) | is_empty
        expect(adjacent, INVALID, "the matrix must be column-major: pass np.asfortranarray(x)")
        aligned = (_address(matrix) | pitch) % matrix.itemsize == 0
        expect(aligned | is_empty, INVALID, "the matrix's elements must be aligned to their size")
        message = "a lane has {0} accumulators"
        expect(len(accumulators) == self.registers, INVALID, message, self.registers)
        if self.path.uses_buffer:
            message = "a buffer path needs each column to lie after the one before it"
            expect((pitch >= rows * matrix.itemsize) | is_empty, INVALID, message)
            message = "a buffer's offsets have 32 bits, but the matrix and a tile span {0} bytes"
            span = (columns + self.shape[1]) * pitch
            expect((span < _NOWHERE) | is_empty, INVALID, message, span)

    def _corner(self, matrix: Any, row: Any, column: Any) -> Any:
        any_index = 1 << 62
        safe_column = 0 if self.path.uses_buffer else any_index
        return (
            _near(signed(row, "the row"), self.shape[0], matrix.shape[0], any_index),
            _near(signed(column, "the column"), self.shape[1], matrix.shape[1], safe_column),
        )


@attrs.frozen
class TileStore(_Tile):
    """Stores a workgroup's accumulators by one path: `store(matrix, row, column, accumulators)`.

    Each of `waves` (down, across) holds a square `wave_tile` in the layout of CDNA's matrix
    instructions. The tile's corner is at this row and column; what lies outside the column-major
    matrix is left out. `padded` adds 16 bytes to each column in LDS, against bank conflicts.
    """

    path: StorePath = attrs.field(converter=StorePath)
    dtype: types.DType = attrs.field(converter=types.as_dtype)

    def __call__(self, matrix: Any, row: Any, column: Any, accumulators: Any) -> None:
        self._check(matrix, accumulators)
        row, column = self._corner(matrix, row, column)
        if self.path.is_lds_store:
            staging = cuda.shared.array(self._staging_shape, self.dtype, alignment=16)
            cuda.syncthreads()  # the tile before this one has been read
        for first in cuda.literal_unroll(range(0, self.registers, _RUN)):
            down, across = self.position(first)
            values = run_of(_RUN, lambda n, first=first: accumulators[first + n])
            if self.path.is_lds_store:
                store_run(staging, (across, down), values)
            else:
                _write(self.path, matrix, row + down, column + across, values)
        if self.path.is_lds_store:
            cuda.syncthreads()
            for turn in cuda.literal_unroll(range(self.registers // self._staged_run)):
                down, across = self._staged_position(turn, self._staged_run)
                staged = load_run(staging, (across, down), self._staged_run)
                _write(self.path, matrix, row + down, column + across, staged)


@attrs.frozen
class TileLoad(_Tile):
    """The reverse of `TileStore`: `load(matrix, row, column, accumulators)`. What lies outside the
    matrix is loaded as 0."""

    path: LoadPath = attrs.field(converter=LoadPath)
    dtype: types.DType = attrs.field(converter=types.as_dtype)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.path is LoadPath.TDMToLDS:
            raise WrongArgument("TDMToLDS is not supported: no target has a tensor data mover")
        if self.path is LoadPath.BufferToLDS and self.dtype.itemsize != 4:
            raise WrongArgument(
                f"BufferToLDS moves one dword a lane, so it cannot load {self.dtype}"
            )

    @property
    def _staging_shape(self) -> tuple[int, int]:
        # A direct load writes a wave's dwords back to back, which leaves no room for padding.
        return self.shape[::-1] if self.path is LoadPath.BufferToLDS else super()._staging_shape

    def _load_directly(self, staging: Any, matrix: Any, row: Any, column: Any) -> None:
        buffer, flat = amd.make_buffer(matrix), staging.ravel()
        for turn in cuda.literal_unroll(range(self.registers)):
            down, across = self._staged_position(turn, 1)
            offset = _masked(matrix, row + down, _offset(matrix, row + down, column + across))
            lds = flat[turn * self.threads + (_thread() & -_WAVE) :]
            amd.buffer_load_lds(lds, buffer, offset)
        amd.s_waitcnt(vmcnt=0)

    def _load_through_registers(self, staging: Any, matrix: Any, row: Any, column: Any) -> None:
        run = self._staged_run
        for turn in cuda.literal_unroll(range(self.registers // run)):
            down, across = self._staged_position(turn, run)
            values = _read(self.path, matrix, row + down, column + across, run)
            store_run(staging, (across, down), values)

    def __call__(self, matrix: Any, row: Any, column: Any, accumulators: Any) -> None:
        self._check(matrix, accumulators)
        row, column = self._corner(matrix, row, column)
        if self.path.is_path_to_lds:
            staging = cuda.shared.array(self._staging_shape, self.dtype, alignment=16)
            cuda.syncthreads()  # the tile before this one has been read
            if self.path is LoadPath.BufferToLDS:
                self._load_directly(staging, matrix, row, column)
            else:
                self._load_through_registers(staging, matrix, row, column)
            cuda.syncthreads()
        for first in cuda.literal_unroll(range(0, self.registers, _RUN)):
            down, across = self.position(first)
            if self.path.is_path_to_lds:
                values = load_run(staging, (across, down), _RUN)
            else:
                values = _read(self.path, matrix, row + down, column + across, _RUN)
            for place in cuda.literal_unroll(range(_RUN)):
                accumulators[first + place] = values[place]
