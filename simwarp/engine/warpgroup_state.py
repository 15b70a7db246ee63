"""Warpgroups: their state, and their events for `Watcher.on_event`.

The four warps meet at each `wgmma` instruction, and the last to come runs it for all. It is the
event's warp. A product is computed as it is issued, and none of its reads goes through `on_access`.
"""

from typing import Annotated, Final

from simwarp.engine.state import Region, Warp
from simwarp.native.structs import Bytes, Int32s, Int64s, Struct

PRODUCT_ISSUED: Final = 24
PRODUCTS_FENCED: Final = 25
PRODUCTS_COMMITTED: Final = 26
"""`Warpgroup.committed` has moved on."""
PRODUCTS_AWAITED: Final = 27
"""`Warpgroup.completed` is up to date."""
WARP_RESUMED: Final = 28
"""Each warp has this event of its own, after PRODUCTS_AWAITED."""
ROWS_SUMMED: Final = 29
"""And this after PRODUCT_ISSUED: its results are in `Warpgroup.totals`, and not yet written."""

WARPS: Final = 4
ROWS: Final = 64
MOST_COLUMNS: Final = 256
TERM_BYTES: Final = 32
"""Of a row of A, and of a column of B unless A is sparse."""
CHUNK: Final = 16
"""The bytes that a swizzle moves together."""

# The inputs of a product that follow its totals. A is a descriptor or four registers.
B_DESCRIPTOR, ADDS, MODIFIERS, METADATA, A_OPERAND = range(5)


class Tile(Struct):
    """Where a factor lies in shared memory. Its lines are the rows of A or the columns of B."""

    region: Region
    lines: int
    line_bytes: int
    transposed: int
    count: int
    """Of chunks: 0 if it is in registers."""
    chunks: Annotated[Int32s, 2 * TERM_BYTES * MOST_COLUMNS // CHUNK]
    """Offsets in the region: line by line or, if it is transposed, for each eight lines by k."""


class Warpgroup(Struct):
    """It lasts as long as the slot, at the `Warp.routine_state` of its first warp."""

    warps: Warp
    pc: int
    arrived: int
    """Threads that wait at `pc`."""
    committed: int
    completed: int
    """These two count groups of products, also those of the slot's earlier blocks."""
    checker: int
    timer: int
    """These two belong to the watchers. They start at 0, and the engine never changes them."""
    a: Annotated[Tile, 1]
    b: Annotated[Tile, 1]
    a_lines: Annotated[Bytes, ROWS * TERM_BYTES]
    b_lines: Annotated[Bytes, 2 * TERM_BYTES * MOST_COLUMNS]
    choices: Annotated[Bytes, ROWS // WARPS * TERM_BYTES]
    totals: Annotated[Int64s, MOST_COLUMNS * 8]
    """These four are the arguments of `ops.warpgroup_sums`."""
