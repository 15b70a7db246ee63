"""The encoded forms of a program, each made once."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.waiting import waiting
from simwarp.engine.encode import Encoded, encode
from simwarp.ir import Effect, Failure, Instruction, Program, Space
from simwarp.ir.effects import Access, AsyncCopy, Atomic, Clock, Update
from simwarp.native.collector import collector_paused
from simwarp.native.locks import ProcessLock
from simwarp.passes import Recipe, prepare

_forms: weakref.WeakKeyDictionary[Program, dict[Any, Encoded | CompileError]] = (
    weakref.WeakKeyDictionary()
)
_independent: weakref.WeakKeyDictionary[Encoded, bool] = weakref.WeakKeyDictionary()
_concurrent: weakref.WeakKeyDictionary[Encoded, Encoded | None] = weakref.WeakKeyDictionary()
_compiler = ProcessLock()


@contextmanager
def compiling() -> Iterator[None]:
    """One thread compiles at a time."""
    with _compiler, collector_paused():
        yield


def encoded_form(program: Program, recipe: Recipe, warp_size: int) -> Encoded:
    key = recipe, warp_size
    if isinstance(known := _forms.get(program, {}).get(key), Encoded):
        return known
    with compiling():
        forms = _forms.setdefault(program, {})
        if key not in forms:
            try:
                with waiting(f"preparing {program.kernel.name}"):
                    forms[key] = encode(prepare(program, recipe), warp_size)
            except CompileError as error:  # a launch may go on with another form, again and again
                forms[key] = copy.copy(error)
                raise
        if isinstance(known := forms[key], CompileError):
            raise copy.copy(known)  # a traceback would keep the program alive
        return known


def concurrent_form(encoded: Encoded) -> Encoded:
    """For several host threads at once, which only global atomics notice."""
    with compiling():
        if encoded not in _concurrent:
            forms = (instruction.opcode for instruction in encoded.flat.instructions)
            differs = any(f.effect is Effect.ATOMIC and f.space is not Space.SHARED for f in forms)
            _concurrent[encoded] = (
                encode(encoded.flat, encoded.warp_size, True) if differs else None
            )
        return _concurrent[encoded] or encoded


def _commute(instructions: Iterable[Instruction]) -> bool:
    updates = set()
    for instruction in instructions:
        form, does = instruction.opcode, instruction.opcode.does
        if form.effect is Effect.HOST and not isinstance(instruction.detail, Failure):
            return False
        if isinstance(does, Clock) or (isinstance(does, AsyncCopy) and does.reduces):
            return False
        if not isinstance(does, Access) or form.space in (Space.SHARED, Space.LOCAL):
            continue
        if form.polls:
            return False
        if isinstance(does, Atomic):
            type, compares = form.element, does.update in (Update.MIN, Update.MAX)
            if not (does.update.commutes and type.is_integer):
                return False
            updates.add((does.update, type.bits, type.is_signed and compares))
    return len(updates) <= 1  # an add and a max on one cell would not commute


def blocks_are_independent(encoded: Encoded) -> bool:
    """Whether the order of the blocks cannot show in a kernel that has no race."""
    if encoded not in _independent:
        _independent[encoded] = _commute(encoded.flat.instructions)
    return _independent[encoded]
