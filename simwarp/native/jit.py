"""Compiles annotated Python functions with Numba, all into one LLVM module.

`numba.njit` optimises and assembles each function with all that it calls, over and over, and once
more for each literal argument. Here each is lowered once, to the signature in its annotations.

Every integer is signed and 64 bits wide, lane masks too. There are no arrays, tuples, exceptions or
closures: see `statements`, `expressions` and `primitives` for what there is.
"""

from __future__ import annotations

import ast
import tokenize
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar, get_type_hints

import attrs
import llvmlite.binding
from llvmlite import ir as llvm
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock

from simwarp.native.operations import NOTHING, Unsupported, Value, cast, cast_all, llvm_type
from simwarp.native.pointers import I64, numba_type
from simwarp.native.statements import lower

F = TypeVar("F", bound=Callable[..., Any])


@attrs.frozen
class _Definition:
    syntax: ast.FunctionDef
    hints: tuple[str, ...]


_definitions: dict[Any, _Definition] = {}
_builtins: dict[Any, tuple[Callable[..., Any], Callable[..., Any]]] = {}


def builtin(function: Any, signature_of: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Makes a Python function callable from jitted code, where `emit(builder, signature,
    arguments)` writes its LLVM code."""
    _builtins[function] = signature_of, emit


@cache
def signature_from_hints(function: Any) -> Any:
    hints = {name: numba_type(hint) for name, hint in get_type_hints(function).items()}
    return hints.pop("return")(*hints.values())


@cache
def _functions_in(path: str) -> dict[str, ast.FunctionDef]:
    with tokenize.open(path) as file:
        statements = ast.parse(file.read()).body
    return {each.name: each for each in statements if isinstance(each, ast.FunctionDef)}


def _define(function: F, *hints: str) -> F:
    syntax = _functions_in(function.__code__.co_filename)[function.__name__]
    _definitions[function] = _Definition(syntax, hints)
    return function


def jitted(function: F) -> F:
    """Marks a function as native code. It cannot be called from Python: see `entry_points`."""
    return _define(function)


def inlined(function: F) -> F:
    """`jitted`, and always copied into its callers."""
    return _define(function, "alwaysinline")


def rare(function: F) -> F:
    """`jitted`, and kept out of its callers, which keeps them small and quick to compile."""
    return _define(function, "noinline")


def _lowered(module: Any, function: Any) -> Any:
    symbol = f"{function.__module__}.{function.__name__}"
    if symbol not in module.globals:
        definition, signature = _definitions[function], signature_from_hints(function)
        returns = signature.return_type
        result = llvm.VoidType() if returns == types.none else llvm_type(returns)
        into = llvm.Function(
            module, llvm.FunctionType(result, map(llvm_type, signature.args)), symbol
        )
        into.linkage = "internal"
        for hint in ("nounwind", *definition.hints):
            into.attributes.add(hint)
        lower(into, function, definition.syntax, signature, _call)
    return module.globals[symbol]


def _call(builder: Any, function: Any, arguments: Sequence[Value]) -> Value:
    if function in _definitions:
        signature = signature_from_hints(function)
        given = cast_all(builder, arguments, signature.args)
        result = builder.call(_lowered(builder.module, function), given)
    elif function in _builtins:
        signature_of, emit = _builtins[function]
        signature = signature_of(*(argument.type for argument in arguments))
        result = emit(builder, signature, cast_all(builder, arguments, signature.args))
    elif function in (int, float, bool):
        kind = numba_type(function)
        return Value(kind, *cast_all(builder, arguments, [kind]))
    else:
        raise Unsupported(f"jitted code cannot call {function}")
    return NOTHING if signature.return_type == types.none else Value(signature.return_type, result)


def _export(module: Any, symbol: str, function: Any) -> None:
    kinds = signature_from_hints(function).args
    wrapper = llvm.Function(module, llvm.FunctionType(I64, [I64] * len(kinds)), symbol)
    wrapper.attributes.add("nounwind")
    builder = llvm.IRBuilder(wrapper.append_basic_block())
    words = [types.int64 if kind == types.boolean else kind for kind in kinds]
    result = _call(builder, function, [*map(Value, words, wrapper.args)])
    if result.type == types.boolean:
        builder.ret(cast(builder, result, types.int64))
    else:
        builder.ret(I64(0) if result is NOTHING else result.code)


def build_module(exports: Mapping[str, Any]) -> Any:
    """An unoptimised module that has these functions under these symbols, callable from C."""
    module = llvm.Module()
    with global_compiler_lock:
        for symbol, function in exports.items():
            _export(module, symbol, function)
    return llvmlite.binding.parse_assembly(str(module))
