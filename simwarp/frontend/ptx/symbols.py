"""What the names inside a function stand for."""

from __future__ import annotations

from collections.abc import Iterable

import attrs

from simwarp.frontend.ptx.declarations import B128
from simwarp.frontend.ptx.syntax import Declaration, Targets
from simwarp.ir import Block, Reg, Type, Variable, Width
from simwarp.ir.types import B64

MAX_PARAMETER_BYTES = 32764


class Refusal(Exception):
    """A statement is wrong or not implemented. It is listed with the kernel's other problems."""


@attrs.frozen
class Register:
    """A `.reg`. A vector has a cell for each element, and a b128 has two."""

    type: Type
    cells: tuple[Reg, ...]

    @staticmethod
    def declared(declaration: Declaration, name: str) -> Register:
        if declaration.shape:
            raise Refusal("a register cannot be an array")
        type, count = (B64, 2) if declaration.type is B128 else (declaration.type, 1)
        cells = (Reg(type.width, name) for _ in range(count * declaration.vector))
        return Register(type, tuple(cells))


@attrs.define(eq=False)
class Slot:
    """A `.param` of a call or of a device function, held in registers."""

    declaration: Declaration
    cells: tuple[Reg, ...]
    copy: Variable | None = None
    """In local memory, once its address has been taken."""

    @staticmethod
    def declared(declaration: Declaration) -> Slot:
        return Slot(declaration, tuple(Reg(w, declaration.name) for w in cell_widths(declaration)))

    @property
    def cell_size(self) -> int:
        return self.cells[0].width // 8


def cell_widths(declaration: Declaration) -> tuple[Width, ...]:
    """The registers that pass a parameter. Only its size decides, so both sides of a call agree."""
    if declaration.space == "reg":
        return tuple(cell.width for cell in Register.declared(declaration, "").cells)
    size = declaration.size
    if not 0 < size <= MAX_PARAMETER_BYTES:
        raise Refusal(f"a parameter must have 1 to {MAX_PARAMETER_BYTES} bytes, not {size}")
    return (Width.DOUBLE,) if size == 8 else (Width.WORD,) * -(-size // 4)


@attrs.frozen
class KernelParameter:
    declaration: Declaration
    offset: int


def lay_out(declarations: Iterable[Declaration], end: int) -> tuple[list[KernelParameter], int]:
    """Places a kernel's parameters in its buffer from `end` on, and gives the size of that."""
    placed = []
    for declaration in declarations:
        end += -end % declaration.align
        placed.append(KernelParameter(declaration, end))
        end += declaration.size
    return placed, end


Symbol = Register | Slot | KernelParameter | Variable | Block | Targets


class Namespace:
    """The names of one pair of braces."""

    def __init__(self, parent: Namespace | None = None) -> None:
        self.parent = parent
        self._symbols: dict[str, Symbol] = {}
        self._ranges: dict[str, Declaration] = {}

    def define(self, name: str, symbol: Symbol) -> None:
        if self._symbols.setdefault(name, symbol) is not symbol:
            raise Refusal(f"{name} is defined twice")

    def define_range(self, declaration: Declaration) -> None:
        """Registers such as `%r<100>` are made when they are used, so the count costs nothing."""
        self._ranges[declaration.name] = declaration

    def find(self, name: str) -> Symbol | None:
        namespace: Namespace | None = self
        while namespace is not None:
            if symbol := namespace._symbols.get(name) or namespace._from_range(name):
                return symbol
            namespace = namespace.parent
        return None

    def _from_range(self, name: str) -> Register | None:
        for cut in range(max(len(name.rstrip("0123456789")), len(name) - 20), len(name)):
            declaration = self._ranges.get(name[:cut])
            if declaration and int(name[cut:]) < (declaration.count or 0):
                register = self._symbols[name] = Register.declared(declaration, name)
                return register
        return None
