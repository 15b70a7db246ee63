"""Cuts a box of a tensor into the pieces of a bulk copy."""

from simwarp.engine.async_state import NAN_FILL, Copy, TensorMapFields
from simwarp.engine.core.basics import complain, lane_value
from simwarp.engine.core.regions import generic_address, host_address, locate
from simwarp.engine.routines.copies import new_bulk_copy, received_at, receivers
from simwarp.engine.routines.records import GLOBAL, SHARED, add_piece, issue
from simwarp.engine.routines.reductions import can_reduce, item_size
from simwarp.engine.state import Instr, Warp
from simwarp.ir.addresses import Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_bit, each_lane
from simwarp.native.primitives import at, greatest, least, quotient, remainder, size_of
from simwarp.ops.codes import (
    BAD_REDUCTION,
    BAD_START,
    BAD_TENSOR_MAP,
    FOUR_ROWS,
    MULTICASTS,
    NEGATIVE_START,
    STORES,
    TALL_BOX,
    TFLOAT32,
    TFLOAT32_FTZ,
    WRONG_RANK,
)

_GENERIC = int(Space.GENERIC)
_TILE, _MAP, _COORDINATES = range(3)
_MOST_ROWS = 1 << 14
"""More rows than any shared memory holds."""
_NO_ROW = -1


@inlined
def _extent(map: TensorMapFields, axis: int) -> int:
    return ((map.global_dim[axis] - 1) & 0xFFFF_FFFF) + 1


@inlined
def _steps(map: TensorMapFields, axis: int) -> int:
    return quotient(map.box_dim[axis] - 1, map.element_stride[axis]) + 1


@jitted
def _coordinate(warp: Warp, instr: Instr, lane: int, axis: int) -> int:
    return lane_value(warp, instr, _COORDINATES + axis, lane) << 32 >> 32


@rare
def _rows(map: TensorMapFields) -> int:
    """Of the box, or 0 if the map breaks a rule: a kernel can write a map's bytes itself."""
    if not (0 <= map.elemtype <= TFLOAT32_FTZ and 0 <= map.swizzle_mode <= 3):
        return 0
    width, rows = map.box_dim[0] * item_size(map.elemtype), 1
    bad = map.interleave_layout | map.swizzle_atomicity | (map.global_address | width) & 15
    if bad or (map.swizzle_mode and width > 16 << map.swizzle_mode):
        return 0
    for axis in range(map.rank + 1):
        if not 1 <= map.box_dim[axis] <= 256:
            return 0
        if axis:
            if (
                map.global_stride[axis - 1] & ~0xFF_FFFF_FFF0
                or not 1 <= map.element_stride[axis] <= 8
            ):
                return 0
            rows *= _steps(map, axis)
    return rows if rows <= _MOST_ROWS else 0


@rare
def _row_address(warp: Warp, instr: Instr, lane: int, map: TensorMapFields, row: int) -> int:
    """Of column 0 in one of the box's rows, or _NO_ROW if that is outside the tensor."""
    start = map.global_address
    for axis in range(1, map.rank + 1):
        if instr.mode & FOUR_ROWS:
            index = _coordinate(warp, instr, lane, 1 + row)
        else:
            step = remainder(row, _steps(map, axis)) * map.element_stride[axis]
            index, row = (
                _coordinate(warp, instr, lane, axis) + step,
                quotient(row, _steps(map, axis)),
            )
        if not 0 <= index < _extent(map, axis):
            return _NO_ROW
        start += index * map.global_stride[axis - 1]
    return start


@rare
def _add_row(
    copy: Copy, instr: Instr, lane: int, map: TensorMapFields, tile: int, start: int
) -> bool:
    """`tile` is where the row would be in shared memory with no swizzle."""
    item, swizzle = item_size(map.elemtype), (1 << map.swizzle_mode) - 1
    first = _coordinate(copy.warp, instr, lane, 0) * item
    end, limit = first + map.box_dim[0] * item, _extent(map, 0) * item
    column = first
    while column < end:
        size = end - column
        if swizzle:
            size = 16
        elif column < 0:
            size = least(size, -column)
        inside = (
            0 if (start == _NO_ROW) | (column < 0) else greatest(least(limit - column, size), 0)
        )
        place = tile + column - first
        place ^= (place >> 7 & swizzle) << 4
        if instr.mode & STORES:
            if inside and not add_piece(
                copy, instr, lane, start + column, inside, place, inside, 16, GLOBAL, SHARED
            ):
                return False
            if inside & 15:  # an H100 goes on into the row's padding, to a multiple of 16 bytes
                piece = copy.pieces[copy.count - 1]
                room = least(
                    piece.destination.size - piece.destination_offset,
                    piece.source.size - piece.source_offset,
                )
                piece.size = piece.read = least(inside + 15 & -16, room)
        elif not add_piece(
            copy, instr, lane, place, size, start + column, inside, 16, SHARED, GLOBAL
        ):
            return False
        column += size
    return True


@rare
def _count_rows(warp: Warp, instr: Instr, lane: int, map: TensorMapFields) -> int:
    """Complains, if the map or the coordinates do not suit the instruction."""
    stores, four_rows = instr.mode & STORES, instr.mode & FOUR_ROWS
    coordinates = instr.inputs - _COORDINATES - (1 - stores) - int(instr.mode & MULTICASTS != 0)
    rank = 2 if four_rows else coordinates
    rows = _rows(map) if 0 <= map.rank < 5 else 0
    if rows == 0:
        complain(warp, instr, 1 << lane, BAD_TENSOR_MAP, 0)
    elif map.rank + 1 != rank:
        complain(warp, instr, 1 << lane, WRONG_RANK, map.rank + 1)
    elif four_rows and map.box_dim[1] != 1:
        complain(warp, instr, 1 << lane, TALL_BOX, map.box_dim[1])
    elif _coordinate(warp, instr, lane, 0) * item_size(map.elemtype) & 15:
        complain(warp, instr, 1 << lane, BAD_START, _coordinate(warp, instr, lane, 0))
    elif instr.target and not can_reduce(instr.target, map.elemtype):
        complain(warp, instr, 1 << lane, BAD_REDUCTION, 0)
    elif stores:
        for axis in range(instr.inputs - _COORDINATES):
            if _coordinate(warp, instr, lane, axis) < 0:
                complain(
                    warp, instr, 1 << lane, NEGATIVE_START, _coordinate(warp, instr, lane, axis)
                )
    return 4 if four_rows else rows


@jitted
def start_tensor_copy(warp: Warp, instr: Instr, lanes: int) -> None:
    loads = 1 - (instr.mode & STORES)
    for lane in each_lane(lanes):
        tile = generic_address(SHARED, lane_value(warp, instr, _TILE, lane))
        pointer = lane_value(warp, instr, _MAP, lane)
        region = locate(warp, instr, lane, _GENERIC, pointer, size_of(TensorMapFields), 64, 0)
        if not region or not locate(warp, instr, lane, SHARED, tile, 16, 128, loads):
            return
        map = at(TensorMapFields, host_address(warp, region, lane, pointer))
        rows = _count_rows(warp, instr, lane, map)
        if warp.worker.status:
            return
        width = map.box_dim[0] * item_size(map.elemtype)
        pitch = 16 << map.swizzle_mode if map.swizzle_mode else width
        pieces = rows * (width >> 4 if map.swizzle_mode else 2)
        for rank in each_bit(receivers(warp, instr, lane)):
            copy = new_bulk_copy(warp, instr, lane, rank, pieces, rows * width)
            if not copy:
                return
            copy.filler = NAN_FILL if map.fill_mode else 0
            copy.rounds = int(map.elemtype >= TFLOAT32) & loads
            if copy.reduction:
                copy.reduction |= map.elemtype << 4
            first = received_at(instr, tile, rank)
            for row in range(rows):
                start = _row_address(warp, instr, lane, map, row)
                if not _add_row(copy, instr, lane, map, first + row * pitch, start):
                    return
            issue(copy, instr, 1 << lane)
