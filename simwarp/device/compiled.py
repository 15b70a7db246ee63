"""The encoded forms of a program, each made once."""

from __future__ import annotations

import gc
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from simwarp.engine.encode import Encoded, encode
from simwarp.ir import Arg, Effect, Failure, Operand, Program, Space, Width
from simwarp.passes import Recipe, prepare

_forms: weakref.WeakKeyDictionary[Program, dict[Any, Encoded]] = weakref.WeakKeyDictionary()
_written: weakref.WeakKeyDictionary[Encoded, set[int]] = weakref.WeakKeyDictionary()
_KEEPS_POINTER = {"mov": slice(1), "add": slice(2), "mad.wide": slice(2, 3), "mad.lo": slice(2, 3)}
"""The inputs that a pointer passes through."""
_COMMUTING = ("add", "min", "max", "and", "or", "xor")


_compiler = threading.RLock()


@contextmanager
def compiling() -> Iterator[None]:
    """One thread compiles at a time. It makes many objects and little garbage, so the collector,
    which can double the time, is paused."""
    with _compiler:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_enabled:
                gc.enable()


def encoded_form(
    program: Program, recipe: Recipe, warp_size: int, concurrent: bool = False
) -> Encoded:
    key = recipe, warp_size, concurrent
    with compiling():
        forms = _forms.setdefault(program, {})
        if key not in forms:
            forms[key] = encode(prepare(program, recipe), warp_size, concurrent)
        return forms[key]


def blocks_are_independent(encoded: Encoded) -> bool:
    """Whether the order of the blocks cannot show in a kernel that has no race."""
    updates = set()
    for instruction in encoded.flat.instructions:
        form = instruction.opcode
        if form.effect is Effect.HOST and not isinstance(instruction.detail, Failure):
            return False
        if form.name.startswith("cp.reduce"):
            return False
        if form.space in (Space.SHARED, Space.LOCAL):
            continue
        if form.effect is Effect.ATOMIC:
            mode, type = form.modifiers["mode"], form.modifiers["type"]
            if form.outputs or mode not in _COMMUTING or not type.is_integer:
                return False
            updates.add((mode, type.bits, type.is_signed and mode in ("min", "max")))
        elif form.family == "clock" or (form.polls and form.effect is Effect.LOAD):
            return False
    return len(updates) <= 1  # an add and a max on one cell would not commute


def written_parameters(encoded: Encoded) -> set[int]:
    """The offsets of the pointer parameters that some store or atomic takes its address from."""
    if encoded not in _written:
        sources = defaultdict[Operand, list[Operand]](list)
        pending: list[Operand] = []
        for i in encoded.flat.instructions:
            if i.opcode.effect in (Effect.STORE, Effect.ATOMIC):
                pending += i.inputs[:1] if i.opcode.space in (Space.GLOBAL, Space.GENERIC) else ()
            elif i.opcode.family in _KEEPS_POINTER and i.outputs[0].width is Width.DOUBLE:
                sources[i.outputs[0]] += i.inputs[_KEEPS_POINTER[i.opcode.family]]
        found = set[Operand]()
        while pending:
            if (operand := pending.pop()) not in found:
                found.add(operand)
                pending += sources[operand]
        _written[encoded] = {operand.offset for operand in found if isinstance(operand, Arg)}
    return _written[encoded]
