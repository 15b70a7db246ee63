"""What the passes tell the table of steps, in each instruction's `detail`."""

from __future__ import annotations

from typing import Any

import attrs

from simwarp.ir import Instruction


@attrs.frozen(eq=False)
class Entry:
    """Of the marker that starts a function."""

    registers: int
    prologue: int
    """Machine instructions that fetch the parameters and indices."""


@attrs.frozen(eq=False)
class Predicate:
    """Of the marker, guarded as they are, before the instructions of one side of a branch."""

    counts: bool
    """False for the second side, so that the branch counts once."""


@attrs.frozen
class Marks:
    folded: bool = False
    """It is part of another machine instruction."""
    merged_size: int = 0
    """For an access that stands for its neighbours too, their bytes together. The others are
    folded, and come straight after a load or before a store."""
    uniform: bool = False
    """Its address, or its condition, is the same in every lane."""
    indexed: bool = False
    """Numba would first wrap its index, in case that is negative."""
    moves: int = 0
    """For an access to an array that is kept in registers, the instructions that replace it."""
    leads: bool = False
    follows: bool = False
    """These two are for a store with another straight after it, or before it, from its base."""
    has_constants: bool = False
    """An earlier instruction of its block has put its constants in registers."""
    under: Predicate | None = None


_NONE = Marks()


def marks_of(instruction: Instruction) -> Marks:
    return instruction.detail if isinstance(instruction.detail, Marks) else _NONE


def mark(instruction: Instruction, **marks: Any) -> None:
    if instruction.detail is None or isinstance(instruction.detail, Marks):
        instruction.detail = attrs.evolve(marks_of(instruction), **marks)


def merged_count(instruction: Instruction) -> int:
    """The accesses that this one stands for, with itself."""
    size = marks_of(instruction).merged_size
    return size // instruction.opcode.access_size if size else 1
