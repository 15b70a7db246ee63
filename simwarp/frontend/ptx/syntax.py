"""PTX as it is written: what the parser makes and lowering reads."""

from __future__ import annotations

import attrs

from simwarp.diagnostics.source import Span
from simwarp.ir import Type


@attrs.frozen
class Name:
    """A register, variable, function or label. `_` discards a result."""

    text: str
    offset: int = 0
    prefix: str = ""
    """`!` before a predicate, or `-` before the operand of a video instruction."""
    generic: bool = False
    """In an initializer: the generic address is meant."""
    byte: int | None = None
    """In an initializer: only this byte of the address is meant."""


@attrs.frozen
class Single:
    """A float written as the 32 bits of an f32, which may be a NaN with a payload."""

    bits: int


@attrs.frozen
class Vector:
    """`{a, b}`"""

    items: tuple[Node, ...]


@attrs.frozen
class Pair:
    """`value|predicate`"""

    items: tuple[Node, Node]


@attrs.frozen
class Group:
    """`(a, b)`, in a call."""

    items: tuple[Node, ...]


@attrs.frozen
class Address:
    """`[base+offset]`, or `[base, {x, y}]` for a tensor map or a texture."""

    base: Name | None
    offset: int = 0
    rest: tuple[Node, ...] = ()


Scalar = Name | Single | int | float
Node = Scalar | Vector | Pair | Group | Address


@attrs.frozen
class Statement:
    """An instruction."""

    words: tuple[str, ...]
    """Its spelling, cut at the dots."""
    operands: tuple[Node, ...]
    guard: Name | None
    position: int
    """In the text of the module."""
    source: Span | None
    """The user's line, if `.loc` gives one."""
    line: Span | None = None
    """The line that `.loc` names, which may be a library's."""

    @property
    def spelling(self) -> str:
        return ".".join(self.words)


@attrs.frozen(eq=False)
class Declaration:
    """A register, a range of registers, a parameter or a variable."""

    name: str
    space: str
    type: Type
    position: int
    vector: int = 1
    align: int = 1
    shape: tuple[int, ...] = ()
    """The first extent is 0 if it was left open."""
    count: int | None = None
    """N, in `%r<N>`."""
    extern: bool = False
    pointer: bool = False
    initial: tuple[tuple[int, Scalar], ...] = ()
    """The number of each initialized element, and its value."""

    @property
    def size(self) -> int:
        size = self.type.size * self.vector
        for extent in self.shape:
            size *= extent
        return size


@attrs.frozen(eq=False)
class Routine:
    """A kernel or a function. Its body is parsed when it is needed."""

    name: str
    is_kernel: bool
    results: tuple[Declaration, ...]
    parameters: tuple[Declaration, ...]
    directives: dict[str, tuple[int, ...]]
    """Such as `maxntid`, with their numbers."""
    position: int
    body: int | None
    """The position of its opening brace; None if it is only declared."""
    statements: int = 0


@attrs.frozen(eq=False)
class Label:
    name: str


@attrs.frozen
class Targets:
    """A named list of the labels or functions that an indirect branch or call may reach."""

    name: str
    items: tuple[str, ...] | None
    """None for a prototype, which any function of the right shape satisfies."""


@attrs.frozen(eq=False)
class Scope:
    """`{ ... }`"""

    items: list[Statement | Declaration | Label | Targets | Scope]
    rolled: list[Label] = attrs.Factory(list)
    """Those before a `.pragma "nounroll"`."""
