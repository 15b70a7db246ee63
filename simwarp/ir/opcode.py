"""What passes and front ends know about an instruction. The table is in `simwarp.ops`."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import Any

import attrs

from simwarp.ir.addresses import Space
from simwarp.ir.types import Type


class Effect(enum.Enum):
    """How an instruction is executed, and so what a pass may do with it."""

    PURE = enum.auto()
    """Each lane's outputs depend on that lane's inputs alone."""
    CROSS_LANE = enum.auto()
    """Reads other lanes, or the active mask, without waiting for anyone."""
    COLLECTIVE = enum.auto()
    """The last input is a member mask, and the members wait for each other."""
    LOAD = enum.auto()
    STORE = enum.auto()
    ATOMIC = enum.auto()
    """For these three the first input is the address: a WORD register, or 64 bits."""
    BARRIER = enum.auto()
    FENCE = enum.auto()
    ROUTINE = enum.auto()
    """Runs a jitted function that has the whole engine state in reach."""
    HOST = enum.auto()
    """Runs Python: the instruction's `detail` is a `HostCall`."""
    CALL = enum.auto()
    NOTE = enum.auto()
    """Does nothing, but keeps its inputs alive for a watcher."""
    CONTROL = enum.auto()
    """Made by the encoder from the ends of blocks."""


class Unit(enum.Enum):
    """The kind of hardware that executes an instruction."""

    NONE = enum.auto()
    INT = enum.auto()
    INT_MULTIPLY = enum.auto()
    FLOAT = enum.auto()
    DOUBLE = enum.auto()
    HALF = enum.auto()
    SPECIAL = enum.auto()
    CONVERT = enum.auto()
    WARP = enum.auto()
    MEMORY = enum.auto()
    TENSOR = enum.auto()
    CONTROL = enum.auto()


@attrs.frozen(eq=False)
class Opcode:
    """One form of an instruction, such as `add.rn.f32`. There is one object for each form."""

    name: str
    family: str
    """The fixed words that start the name, such as `mul.hi`."""
    effect: Effect
    unit: Unit
    outputs: tuple[Type, ...]
    inputs: tuple[Type, ...]
    variadic: bool
    """Takes any operands: `outputs` and `inputs` are empty."""
    modifiers: Mapping[str, Any]
    """By the names in the definition's pattern: a bool, a `Type`, a word or None."""
    polls: bool
    """A loop around it may be waiting for another thread."""
    definition: Any = attrs.field(repr=False)

    def __str__(self) -> str:
        return self.name

    @property
    def space(self) -> Space:
        """The memory that it addresses."""
        return Space[(self.modifiers.get("space") or "generic").upper()]

    @property
    def access_size(self) -> int:
        """Bytes that one lane of a load, store or atomic touches."""
        size: int = self.modifiers["type"].size
        return size * int((self.modifiers.get("vector") or "v1")[1:])
