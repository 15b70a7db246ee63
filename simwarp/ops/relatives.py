"""The forms that a pass may put in the place of another, and when it may."""

from __future__ import annotations

from contextlib import suppress
from functools import cache

from simwarp.ir import Opcode, Space
from simwarp.ops.table import UnknownOpcode, opcode

_FLOATS = ("f16", "f16x2", "bf16", "bf16x2", "f32", "f32x2", "f64")


def _renamed(form: Opcode, mnemonic: str) -> Opcode:
    return opcode(f"{mnemonic}.{form.name.partition('.')[2]}")


@cache
def as_reduction(atomic: Opcode) -> Opcode | None:
    """The same update with no result. An exchange has none."""
    try:
        return _renamed(atomic, "red")
    except UnknownOpcode:
        return None


@cache
def in_space(access: Opcode, space: Space, reaches_peers: bool = False) -> Opcode | None:
    """The same generic load, store or atomic, for addresses in one space."""
    name = "shared::cluster" if reaches_peers and space is Space.SHARED else space.name.lower()
    words = access.name.split(".")
    for place in range(1, len(words)):
        with suppress(UnknownOpcode):
            return opcode(".".join([*words[:place], name, *words[place:]]))
    return None


def is_loose(arithmetic: Opcode) -> bool:
    """Floating-point, in one type, and with no rounding suffix: it may be fused."""
    return (
        arithmetic.outputs[0].name in _FLOATS
        and arithmetic.modifiers.get("rounding") is None
        and arithmetic.inputs[0] == arithmetic.outputs[0]
    )


def flushes(arithmetic: Opcode) -> bool:
    """Whether it takes subnormals for zeros."""
    return bool(arithmetic.modifiers.get("ftz"))


def saturates(arithmetic: Opcode) -> bool:
    return bool(arithmetic.modifiers.get("sat"))


def fused(total: Opcode) -> Opcode:
    """The multiply-add that ends as this loose sum or difference does."""
    return _renamed(total, "fma.rn")


def factors_of(quotient: Opcode) -> Opcode:
    """What gives the two numbers whose product is this approximate quotient."""
    return _renamed(quotient, "factors")
