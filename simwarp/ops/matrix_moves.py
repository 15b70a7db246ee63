"""Moves 8 by 8 matrices of 16-bit elements between rows in memory and fragments.

`ldmatrix` is an ordinary load of a row by each of the first 8, 16 or 32 lanes, and then a deal of
the words to the lanes that they belong to. So it is checked and priced as any load is. `stmatrix`
is the reverse.
"""

from simwarp.ir import Unit
from simwarp.ir.effects import Collective, CrossLane, Load, Route, Spread, Store
from simwarp.ir.types import B16, B32
from simwarp.ops.lanes import Lanes
from simwarp.ops.matrix_lanes import elements_of, rearranged, split
from simwarp.ops.matrix_layouts import LANES
from simwarp.ops.memory import access
from simwarp.ops.table import op

COUNTS = "x1 x2 x4"
_REARRANGES = Collective(Spread.BITS, uniform=False, orders_memory=False, needs_whole_warp=True)
Place = tuple[int, int, int]
"""The number of a matrix, a row and a column."""

_IN_ROWS: list[Place] = [
    (lane // 8, lane % 8, 2 * word + half)
    for word in range(4)
    for lane in range(LANES)
    for half in range(2)
]


def _in_fragments(matrices: int, transposed: bool) -> list[Place]:
    places = [(n // 64, n // 8 % 8, n % 8) for n in range(64 * matrices)]
    return [(matrix, column, row) for matrix, row, column in places] if transposed else places


def _moved(registers: tuple[Lanes, ...], held: list[Place], wanted: list[Place]) -> list[Lanes]:
    return split(rearranged(elements_of(registers, B16), held, wanted).regroup(B32), LANES)


@op(
    "ldmatrix[.space].vector.type",
    "type*4 <- u64",
    space="shared",
    vector="v4",
    type="b32",
    unit=Unit.MEMORY,
    does=lambda space, vector: Load(**access(space, vector), route=Route.MATRIX, read_only=False),
)
def load_row() -> None:
    """Reads one row of a matrix in each lane. Each eight rows are served together."""


@op(
    "stmatrix[.space].vector.type",
    "<- u64 type*4",
    space="shared",
    vector="v4",
    type="b32",
    unit=Unit.MEMORY,
    does=lambda space, vector: Store(**access(space, vector), route=Route.MATRIX),
)
def store_row() -> None:
    """Writes one row of a matrix from each lane."""


@op(
    "matrix.owner.count",
    "pred b32*4 <-",
    count=COUNTS,
    unit=Unit.NONE,
    does=CrossLane(Spread.BITS, uniform=False, reads_inactive=False),
)
def owns_row(*, active: Lanes, count: str) -> list[Lanes]:
    """Whether a lane gives the address of a row, for so many matrices; and a blank row."""
    return [active.lane_ids() < 8 * int(count[1:]), *[active.constant(0, B32)] * 4]


@op(
    "matrix.deal.count[.trans]",
    lambda count: f"b32*{count[1:]} <- b32*4 b64",
    count=COUNTS,
    unit=Unit.NONE,
    does=_REARRANGES,
)
def deal(*row: Lanes, count: str, trans: bool) -> list[Lanes]:
    """From a row in each lane to a fragment of each matrix."""
    return _moved(row, _IN_ROWS, _in_fragments(int(count[1:]), trans))


@op(
    "matrix.gather.count[.trans]",
    lambda count: f"b32*4 <- b32*{count[1:]} b64",
    count=COUNTS,
    unit=Unit.NONE,
    does=_REARRANGES,
)
def gather(*fragments: Lanes, trans: bool) -> list[Lanes]:
    """From a fragment of each matrix to a row in each lane."""
    rows = [(matrix % len(fragments), row, column) for matrix, row, column in _IN_ROWS]
    return _moved(fragments, _in_fragments(len(fragments), trans), rows)


@op(
    "movmatrix.sync.aligned.shape.trans.b16",
    "b32 <- b32 b64",
    shape="m8n8",
    unit=Unit.WARP,
    does=_REARRANGES,
)
def transpose(fragment: Lanes) -> list[Lanes]:
    """Transposes a matrix that is spread over the warp."""
    return _moved((fragment,), _in_fragments(1, False), _in_fragments(1, True))


@op(
    "bar.warp.sync.cause",
    "<- b64",
    cause="matrix",
    unit=Unit.NONE,
    does=Collective(Spread.SOME_LANES, uniform=False, orders_memory=True, needs_whole_warp=True),
)
def implied_sync() -> None:
    """Stands before and after a matrix load or store, which the warp makes as one."""
