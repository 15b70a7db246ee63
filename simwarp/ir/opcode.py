"""What passes and front ends know about an instruction. The table is in `simwarp.ops`."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs

from simwarp.ir.addresses import Space
from simwarp.ir.effects import Access, CrossLane, Does, Effect
from simwarp.ir.operations import Op
from simwarp.ir.types import Type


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
    """For people. Code asks `does`."""
    does: Does
    unit: Unit
    type: Type | None
    """The type that it works on, if its name gives one."""
    outputs: tuple[Type, ...]
    inputs: tuple[Type, ...]
    variadic: bool
    """Takes any operands: `outputs` and `inputs` are empty."""
    modifiers: Mapping[str, Any]
    """For the op table alone. By the names in the pattern: a bool, a `Type`, a word or None."""
    definition: Any = attrs.field(repr=False)

    def __str__(self) -> str:
        return self.name

    @cached_property
    def effect(self) -> Effect:
        return self.does.effect

    @cached_property
    def op(self) -> Op | None:
        return self.does.op

    @cached_property
    def polls(self) -> bool:
        return self.does.polls

    @cached_property
    def reads_inactive(self) -> bool:
        return isinstance(self.does, CrossLane) and self.does.reads_inactive

    @cached_property
    def space(self) -> Space:
        """The memory that its first address is in."""
        return next((address.space for address in self.does.addresses), Space.GENERIC)

    @cached_property
    def access(self) -> Access:
        """`does`, of a load, store or atomic."""
        assert isinstance(self.does, Access), self
        return self.does

    @cached_property
    def element(self) -> Type:
        """`type`, of a load, store or atomic."""
        assert self.type, self
        return self.type

    @cached_property
    def access_size(self) -> int:
        """Bytes that one lane of a load, store or atomic touches."""
        return self.element.size * self.access.elements
