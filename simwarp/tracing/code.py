"""What a trace keeps of the program and its memory, as plain data that outlives the launch."""

from __future__ import annotations

import importlib
import math
from typing import Any, Literal

import attrs
import numpy as np

from simwarp.ir.effects import Does
from simwarp.ops import opcode

Action = Literal[
    "", "load", "store", "atomic", "copy", "shuffle", "warp", "branch", "barrier", "note"
]


def dtype_named(name: str) -> np.dtype[Any]:
    """A packed pair, such as "float16x2", adds an axis to an array: the low half comes first."""
    if name.endswith("x2"):
        return np.dtype((dtype_named(name.removesuffix("x2")), (2,)))
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # teaches NumPy the name
    return np.dtype(name)


@attrs.frozen
class Operand:
    name: str
    """As in the listing, such as `%r3`."""
    dtype: str
    """How its bits are shown."""
    width: int
    """Bits a lane in the log: 1, 32 or 64."""

    def row_bytes(self, lanes: int) -> int:
        return 8 if self.width == 1 else self.width // 8 * lanes


@attrs.frozen
class Instruction:
    """An instruction, and the source line that it comes from."""

    opcode: str
    text: str
    file: str
    line: int
    action: Action
    guarded: bool
    outputs: tuple[Operand, ...]
    inputs: tuple[Operand, ...]
    variable: str = ""
    """What a note assigns."""
    window: int = 0
    """For an access, what makes its address generic."""
    offset: int = 0
    size: int = 0

    @property
    def does(self) -> Does:
        return opcode(self.opcode).does


@attrs.frozen
class Array:
    """An argument or a variable in memory."""

    name: str
    space: str
    start: int
    """Generic address."""
    size: int
    dtype: str
    shape: tuple[int, ...]
    """Empty unless the elements lie back to back."""
    order: Literal["C", "F"]
    rank: int = 0
    """Each block of a cluster has an entry for each shared variable."""

    @property
    def item_size(self) -> int:
        return dtype_named(self.dtype).itemsize

    def element(self, offset: int) -> str:
        """Names the element that holds a byte."""
        index = offset // self.item_size
        if len(self.shape) > 1 and 0 <= index < math.prod(self.shape):
            return f"{self.name}{[int(i) for i in np.unravel_index(index, self.shape, self.order)]}"
        return f"{self.name}[{index}]"
