"""One operation of jitted code at a time: Numba types it, and writes its LLVM code.

The contexts are our own and hold Numba's scalar operations alone. So they are quick to make, and a
project's settings and extensions of Numba do not reach them.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from numba.core import base, callconv, types, typing


class Value(NamedTuple):
    type: Any
    code: Any


class Unsupported(Exception):
    """Something that jitted code cannot do."""


NOTHING = Value(types.none, None)


class _Typing(typing.BaseContext):  # type: ignore[misc]
    def install_registry(self, registry: Any) -> None:
        """Without the attributes of Numba's own types, which would load all the rest of it."""
        wanted = typing.templates.Registry()
        wanted.functions, wanted.globals = registry.functions, registry.globals
        wanted.attributes = [a for a in registry.attributes if a.__module__.startswith("simwarp.")]
        super().install_registry(wanted)


class _Context(base.BaseContext):  # type: ignore[misc]
    error_model = callconv.NumpyErrorModel(None)  # which never raises

    def add_linking_libs(self, libraries: Sequence[Any]) -> None:
        if libraries:
            raise Unsupported("Numba has this operation only as a function of its own")


@cache
def _target() -> Any:
    for scalars in ("builtins", "numbers"):
        importlib.import_module(f"numba.cpython.{scalars}")
    context = _Context(_Typing(), "cpu")
    context.refresh()
    return context


@cache
def llvm_type(kind: Any) -> Any:
    return _target().get_value_type(kind)


def constant(value: Any) -> Value:
    """A number, or the class of a structure or array."""
    if isinstance(value, type):
        return Value(typing.typeof.typeof(value), None)
    if isinstance(value, bool):
        return Value(types.boolean, llvm_type(types.boolean)(value))
    if isinstance(value, int) and -(1 << 63) <= value < 1 << 63:
        return Value(types.int64, llvm_type(types.int64)(int(value)))
    if isinstance(value, float):
        return Value(types.float64, llvm_type(types.float64)(value))
    raise Unsupported(f"{value!r} is no signed 64-bit integer, float or structure")


@cache
def common_type(one: Any, other: Any) -> Any:
    """None if there is none."""
    return _target().typing_context.unify_pairs(one, other)


def cast(builder: Any, value: Value, kind: Any) -> Any:
    if value.type is kind:
        return value.code
    if not _target().typing_context.can_convert(value.type, kind):
        raise Unsupported(f"{value.type} is no {kind}")
    return _target().cast(builder, value.code, value.type, kind)


def cast_all(builder: Any, values: Sequence[Value], kinds: Sequence[Any]) -> list[Any]:
    if len(values) != len(kinds):
        raise Unsupported(f"{len(values)} arguments are given for {len(kinds)}")
    return [cast(builder, value, kind) for value, kind in zip(values, kinds)]


@cache
def _implementation(function: Any, *kinds: Any) -> tuple[Any, Callable[..., Any]]:
    context = _target()
    callee = context.typing_context.resolve_value_type(function)
    signature = context.typing_context.resolve_function_type(callee, kinds, {})
    return signature, context.get_function(callee, signature)


def apply(builder: Any, function: Any, *operands: Value) -> Value:
    """Calls a function of `operator`."""
    signature, emit = _implementation(function, *(operand.type for operand in operands))
    result = Value(
        signature.return_type, emit(builder, cast_all(builder, operands, signature.args))
    )
    if isinstance(result.type, types.Integer):
        return Value(types.int64, cast(builder, result, types.int64))
    return result


@cache
def _field(kind: Any, name: str) -> tuple[Any, Callable[..., Any]]:
    """Its type, and what reads it."""
    if found := _target().typing_context.resolve_getattr(kind, name):
        return found, _target().get_getattr(kind, name)
    raise Unsupported(f"{kind} has no field {name}")


def get_field(builder: Any, owner: Value, name: str) -> Value:
    kind, emit = _field(owner.type, name)
    return Value(kind, emit(_target(), builder, owner.type, owner.code, name))


def set_field(builder: Any, owner: Value, name: str, value: Value) -> None:
    kind, _ = _field(owner.type, name)
    emit = _target().get_setattr(name, types.none(owner.type, kind))
    emit(builder, (owner.code, cast(builder, value, kind)))
