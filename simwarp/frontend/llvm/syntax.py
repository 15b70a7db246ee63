"""LLVM IR as it is written: what the parser makes and lowering reads."""

from __future__ import annotations

import attrs

from simwarp.frontend.llvm.types import VOID, Type


@attrs.frozen
class Local:
    name: str


@attrs.frozen
class Global:
    name: str


@attrs.frozen
class Assembly:
    text: str
    constraints: str


@attrs.frozen
class Typed:
    """An operand. A number is its bits, and None stands for zeros, `undef` and `poison` alike."""

    type: Type
    value: Local | Global | Assembly | Statement | tuple[Typed, ...] | bytes | int | None
    align: int = 0
    """What an argument of a call says of the memory that it points to."""


@attrs.define(eq=False)
class Statement:
    """An instruction, or a constant expression."""

    opcode: str
    result: str | None = None
    type: Type = VOID
    """The one that it names beside its operands', such as what a cast or a load gives."""
    operands: list[Typed] = attrs.Factory(list)
    """A call's first is what it calls."""
    words: list[str] = attrs.Factory(list)
    """Flags, predicates and orderings."""
    labels: list[str] = attrs.Factory(list)
    indices: list[int] = attrs.Factory(list)
    align: int = 0
    scope: str = ""
    location: str | None = None
    """The metadata that gives its place in the source."""


@attrs.frozen
class Argument:
    name: str
    type: Type
    by_reference: Type | None = None
    """What it points to, if that is the value which is passed."""
    align: int = 0


@attrs.frozen(eq=False)
class Routine:
    """A kernel or a function that has a body, which is parsed when it is needed."""

    name: str
    is_kernel: bool
    result: Type
    arguments: tuple[Argument, ...]
    is_variadic: bool
    max_threads: int | None
    subprogram: str | None
    lines: range


@attrs.frozen(eq=False)
class Body:
    blocks: dict[str, list[Statement]]
    declared: dict[str, str]
    """For the address of each variable of the source, its metadata."""


@attrs.frozen(eq=False)
class Definition:
    """A variable of the module."""

    name: str
    space: int
    initial: Typed
    align: int
    is_external: bool
    is_private: bool
    """The compiler's own, such as a string. Its name differs from form to form."""
    description: str | None = None
    """Its metadata."""
