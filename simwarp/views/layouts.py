"""Where a matrix lies: in the registers of threads, and in swizzled shared memory."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from simwarp.device.tensor_map import SWIZZLES, swizzled
from simwarp.ops import matrix_layouts
from simwarp.ops.matrix_layouts import LANES, WMMA_SHAPES, Fragment, Shape, element_type
from simwarp.ops.warpgroup import COLUMNS
from simwarp.tracing.trace import TraceError
from simwarp.views.picture import MARGIN, Canvas, Picture, counted

_FACTORS = ("f16", "bf16", "tf32", "f64", "e4m3", "e5m2", "s8", "u8", "s4", "u4", "b1")
_TOTALS = ("f32", "f16", "s32", "f64")
_WARP_ROWS = 16
_MOST_BOXES = 16
"""In a row. The pattern only repeats after these."""
_CHUNK, _LINE, _ROWS_TOGETHER = 16, 128, 8


class _Run(NamedTuple):
    """Neighbours in the matrix that one thread holds."""

    row: int
    column: int
    thread: int
    element: int
    """The first one's number in the thread's fragment."""


def _shape(word: str, operand: str, dtype: str) -> Shape:
    if operand not in ("a", "b", "c", "d"):
        raise TraceError(f'the operand is "a", "b", "c" or "d", not {operand!r}')
    if dtype not in (types := _FACTORS if operand in "ab" else _TOTALS):
        raise TraceError(f"{operand.upper()} holds one of {', '.join(types)}, not {dtype!r}")
    if not re.fullmatch(r"m\d{1,2}n\d{1,3}k\d{1,3}", word):
        raise TraceError(f'a shape is written as in PTX, such as "m16n8k16", not {word!r}')
    m, n, k = shape = Shape.parse(word)
    if m == 64 and operand == "b":
        raise TraceError("wgmma reads B from shared memory, so no thread holds it: see `swizzle`")
    is_known = (m == 64 and n in COLUMNS) or (m in (8, 16) and n == 8)
    is_known |= word in WMMA_SHAPES["f16"].split()
    terms = (256,) if m == 64 else (256, 512, 1024) if dtype == "f64" else (128, 256)
    fits = operand in "cd" or k * element_type(dtype).bits in terms
    fits &= k > 0 and not (m == 64 and dtype in ("f64", "s4", "u4"))
    if not (is_known and fits) or (word == "m8n8k4" and dtype != "f64"):
        raise TraceError(f"there is no picture of {word} with {dtype} for {operand.upper()}")
    return shape


def _layout(shape: Shape, operand: str, bits: int) -> Fragment:
    """Each warp of a warpgroup holds its rows as `mma` does, a tile of eight columns at a time."""
    if shape.m < 64:
        return matrix_layouts.fragment(shape, operand, bits)
    narrow = matrix_layouts.fragment(Shape(_WARP_ROWS, 8, shape.k), operand, bits)
    starts = range(0, 1 if operand == "a" else shape.n, 8)
    return narrow._replace(tiles=tuple((r, s + c) for s in starts for r, c in narrow.tiles))


def _runs(layout: Fragment, warps: int) -> Iterator[_Run]:
    for thread in range(warps * LANES):
        warp, lane = divmod(thread, LANES)
        for number, (first, start) in enumerate(layout.tiles):
            line, along = warp * _WARP_ROWS + first + lane // 4, start + lane % 4 * layout.run
            row, column = (along, line) if layout.lines_are_columns else (line, along)
            yield _Run(row, column, thread, number * layout.run)


def _span(first: int, count: int) -> str:
    return f"{first}-{first + count - 1}" if count > 1 else str(first)


def fragment(shape: str, operand: str = "d", dtype: str = "", *, thread: int = 0) -> Picture:
    """Which thread holds each element of an operand of `mma`, `wmma` or `wgmma`.

    `shape` and `dtype` are as in PTX. The type is f16 for a factor and f32 for a total, unless it
    is given. The elements of `thread` stand out.
    """
    dtype = dtype or ("f16" if operand in ("a", "b") else "f32")
    sizes = _shape(shape, operand, dtype)
    layout, warps = _layout(sizes, operand, element_type(dtype).bits), 4 if sizes.m == 64 else 1
    if thread not in range(warps * LANES):
        raise TraceError(f"the threads are 0 to {warps * LANES - 1}, not {thread!r}")
    (rows, columns), run = sizes.extents(operand), layout.run
    high, wide = (run, 1) if layout.lines_are_columns else (1, run)
    shown = min(columns, _MOST_BOXES * wide)
    canvas = Canvas(
        f"Each thread holds {counted(len(layout.tiles) * run, 'element')} of "
        f"{operand.upper()}, in {counted(layout.registers, 'register')}",
        f"{shape}, {rows} x {columns} of {dtype}, over {counted(warps, 'warp')}",
    )
    left, top, width, height = MARGIN + 40 + 40 * (warps > 1), 88, 70, 15 if rows > 32 else 19
    for column in range(0, shown, wide):
        x = left + (column // wide + 0.5) * width
        canvas.text(x, top - 11, _span(column, wide), "dim", size=10, anchor="middle")
    for row in range(0, rows, high):
        y = top + (row // high + 0.5) * height
        canvas.text(left - 6, y, _span(row, high), "dim", size=10, anchor="end")
    for warp in range(warps * (warps > 1)):
        canvas.text(MARGIN, top + (warp + 0.5) * _WARP_ROWS * height, f"warp {warp}", mono=False)
    for each in (each for each in _runs(layout, warps) if each.column < shown):
        x, y = left + each.column // wide * width, top + each.row // high * height
        is_chosen = each.thread == thread
        line, along = (each.column, each.row) if layout.lines_are_columns else each[:2]
        tile = line // 8 + along // (4 * run)
        fill = "orange" if is_chosen else "mist" if tile % 2 else "panel"
        elements = _span(each.element, run)
        place = f"row {_span(each.row, high)}, column {_span(each.column, wide)}"
        tip = f"{place}: thread {each.thread}, element {elements}"
        canvas.rect(x + 0.5, y + 0.5, width - 1, height - 1, fill, tip=tip)
        colour, label = "paper" if is_chosen else "ink", f"T{each.thread}:{elements}"
        canvas.text(x + width / 2, y + height / 2, label, colour, size=10, anchor="middle")
    right = left + shown // wide * width
    ys = [top + warp * _WARP_ROWS * height for warp in range(1, warps)]
    canvas.lines([(MARGIN, y, right, y) for y in ys], "dim")
    canvas.legend([("orange", f"thread {thread}")])
    remark = "T5:2-3 stands for elements 2 and 3 of thread 5's fragment, in the order of its "
    remark += "registers and from their low bits. Each shade is a tile that holds one run of "
    remark += "every lane of a warp."
    if shown < columns:
        remark += f" Only the first {shown} columns are drawn: the rest go on in the same way."
    canvas.remark(remark)
    return canvas.picture()


def _places(width: int, rows: int, mode: int) -> dict[tuple[int, int], int]:
    """The address of each chunk, by its row and its number in the row."""
    chunks = ((row, chunk) for row in range(rows) for chunk in range(width // _CHUNK))
    return {(row, chunk): swizzled(row * width + chunk * _CHUNK, mode) for row, chunk in chunks}


def _passes(places: dict[tuple[int, int], int], chunk: int) -> int:
    return max(Counter(places[row, chunk] % _LINE for row in range(_ROWS_TOGETHER)).values())


def _draw_memory(
    canvas: Canvas, left: float, heading: str, places: dict[tuple[int, int], int], chosen: int
) -> None:
    top, width, height = 122, 44, 20
    passes = counted(_passes(places, chosen), "pass", "passes")
    canvas.text(left, 82, f"{heading}: {passes}", mono=False, bold=True)
    for group in range(_LINE // _CHUNK):
        x = left + (group + 0.5) * width
        canvas.text(x, top - 11, _span(4 * group, 4), "dim", size=10, anchor="middle")
    canvas.text(left - 6, top - 11, "banks", "dim", size=10, anchor="end", mono=False)
    for (row, chunk), address in places.items():
        x, y = left + address % _LINE // _CHUNK * width, top + address // _LINE * height
        if address % _LINE == 0:
            canvas.text(left - 6, y + height / 2, address, "dim", size=10, anchor="end")
        is_read = chunk == chosen and row < _ROWS_TOGETHER
        fill = "orange" if is_read else "mist" if row % 2 else "panel"
        tip = f"row {row}, bytes {_span(chunk * _CHUNK, _CHUNK)}: at byte {address}"
        canvas.rect(x + 0.5, y + 0.5, width - 1, height - 1, fill, tip=tip)
        colour = "paper" if is_read else "ink"
        canvas.text(
            x + width / 2, y + height / 2, f"{row}.{chunk}", colour, size=11, anchor="middle"
        )


def swizzle(width: int = 128, *, rows: int = 8, chunk: int = 0) -> Picture:
    """A tile whose rows have `width` bytes in shared memory, plain and with that swizzle.

    The 16 bytes numbered `chunk` stand out in the first eight rows, which are read together.
    """
    if not width or width not in SWIZZLES:
        raise TraceError(f"a swizzle is 32, 64 or 128 bytes wide, not {width!r}")
    if rows not in range(_ROWS_TOGETHER, 65, _ROWS_TOGETHER):
        raise TraceError(f"rows is a multiple of 8, up to 64, not {rows!r}")
    if chunk not in range(width // _CHUNK):
        raise TraceError(f"a row has the chunks 0 to {width // _CHUNK - 1}, not {chunk!r}")
    plain, mixed = _places(width, rows, 0), _places(width, rows, width)
    canvas = Canvas(
        f"With the swizzle, a column of 8 rows takes {counted(_passes(mixed, chunk), 'pass')} "
        f"instead of {_passes(plain, chunk)}",
        f"{rows} rows of {width} bytes, in shared memory that is aligned to 1,024 bytes",
    )
    _draw_memory(canvas, MARGIN + 40, "No swizzle", plain, chunk)
    _draw_memory(canvas, MARGIN + 456, f"{width}-byte swizzle", mixed, chunk)
    canvas.legend([("orange", f"chunk {chunk} of rows 0 to 7")])
    canvas.remark(
        "2.5 stands for chunk 5 of row 2, and a chunk is 16 bytes. ldmatrix and wgmma read one "
        "chunk from each of eight rows together, and chunks in the same banks take a pass each."
    )
    return canvas.picture()
