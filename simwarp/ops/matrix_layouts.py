"""Which element of a matrix each lane's registers hold, as on an H100.

Every fragment is made of tiles of eight lines. Four consecutive lanes share a line, and each holds
a run of it. PTX leaves the order of `wmma` tiles open; the one here is the hardware's.
"""

from typing import NamedTuple

from simwarp.ir import TYPES, Type
from simwarp.ir.types import B32, F16, F64

LANES = 32
_NARROW = {"b1": 1, "s4": 4, "u4": 4, "e4m3": 8, "e5m2": 8}
WMMA_SHAPES = {
    **dict.fromkeys(("f16", "bf16", "s8", "u8"), "m16n16k16 m32n8k16 m8n32k16"),
    **dict.fromkeys(("s4", "u4"), "m8n8k32"),
    "tf32": "m16n16k8",
    "f64": "m8n8k4",
    "b1": "m8n8k128",
}
"""By the type of the factors."""


def element_type(word: Type | str) -> Type:
    return TYPES.get(str(word)) or Type(str(word), _NARROW[str(word)])


def register_type(element: Type) -> Type:
    return F64 if element == F64 else B32


class Shape(NamedTuple):
    """D (m by n) = A (m by k) B (k by n) + C."""

    m: int
    n: int
    k: int

    @classmethod
    def parse(cls, word: str) -> "Shape":
        return cls(*map(int, word[1:].replace("n", "k").split("k")))

    def extents(self, role: str) -> tuple[int, int]:
        """Rows and columns of the operand `a`, `b`, `c` or `d`."""
        return {"a": (self.m, self.k), "b": (self.k, self.n)}.get(role, (self.m, self.n))


class Fragment(NamedTuple):
    tiles: tuple[tuple[int, int], ...]
    """In register order: the first line of each tile, and where along the lines it starts."""
    run: int
    """Elements of a tile in one lane."""
    bits: int
    lines_are_columns: bool

    @property
    def registers(self) -> int:
        return len(self.tiles) * self.run * self.bits // max(32, self.bits)

    def places(self) -> list[tuple[int, int]]:
        """The row and column of every element: by register, then lane, then from the low bits."""
        packed = max(1, 32 // self.bits)
        places = [
            (line + lane // 4, start + lane % 4 * self.run + first + part)
            for line, start in self.tiles
            for first in range(0, self.run, packed)
            for lane in range(LANES)
            for part in range(packed)
        ]
        return [(b, a) for a, b in places] if self.lines_are_columns else places


def fragment(shape: Shape, role: str, bits: int) -> Fragment:
    """Of the operand `a`, `b`, `c` or `d`."""
    m, n, k = shape
    swapped = n == 32  # the hardware computes the transposed product
    if role in "cd":
        lines, length = (n, m) if swapped else (m, n)
        tiles = [(line, start) for start in range(0, length, 8) for line in range(0, lines, 8)]
        return Fragment(tuple(tiles), 2, bits, swapped)
    run, lines = max(1, 32 // bits), m if role == "a" else n
    band = min(lines, 16) if (role == "a") != swapped else 8
    tiles = [
        (line, start)
        for first in range(0, lines, band)
        for start in range(0, k, 4 * run)
        for line in range(first, first + band, 8)
    ]
    return Fragment(tuple(tiles), run, bits, role == "b")


def wmma_registers(shape: Shape, role: str, element: Type) -> int:
    """An f16 factor has eight at every shape: its fragment, over and over."""
    return 8 if element == F16 and role in "ab" else fragment(shape, role, element.bits).registers


def quad_pair_places(role: str, layout: str | None, bits: int) -> list[tuple[int, int, int]]:
    """`places` for `mma.m8n8k4` on f16, where each eight lanes make a product of their own. The
    number of that product comes first."""

    def place(lane: int, element: int) -> tuple[int, int]:
        low, high = lane % 4, lane // 16 * 4
        if role in "cd" and bits == 32:
            return high + (lane & 1) + (element & 2), (element & 5) + (lane & 2)
        if role in "cd" or (role, layout) == ("a", "row"):
            return high + low, element
        if role == "a":
            return high + element, low
        return (low, high + element) if layout == "row" else (element, high + low)

    packed = 32 // bits
    return [
        (lane // 4 % 4, *place(lane, first + part))
        for first in range(0, 8 if role in "cd" else 4, packed)
        for lane in range(LANES)
        for part in range(packed)
    ]
