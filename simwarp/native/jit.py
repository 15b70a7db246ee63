"""Compiles annotated Python functions with Numba, all into one LLVM module.

`numba.njit` optimises and assembles each function with all that it calls, over and over, and once
more for each literal argument. Here each is lowered once, to the signature in its annotations.

Every integer is signed and 64 bits wide, lane masks too. There are no arrays, exceptions or
recursion: see `primitives` for what there is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, get_type_hints

import attrs
import llvmlite.binding
from llvmlite import ir as llvm
from numba.core import compiler, config, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from simwarp.native.pointers import I64, numba_type

F = TypeVar("F", bound=Callable[..., Any])

_signatures: dict[Any, Any] = {}
_hints: dict[Any, str] = {}


@attrs.define
class _Unit:
    library: Any
    lowered: dict[Any, Any] = attrs.Factory(dict)


_building: list[_Unit] = []


def builtin(function: Any, signature_of: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Makes a Python function callable from jitted code, where `emit` writes its LLVM code."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: Any, keywords: Any) -> Any:
            signature = signature_of(*args)
            fits = not keywords and len(args) == len(signature.args)
            if fits and all(map(self.context.can_convert, args, signature.args)):
                return signature
            return None

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(emit)


def signature_from_hints(function: Any) -> Any:
    hints = {name: numba_type(hint) for name, hint in get_type_hints(function).items()}
    return hints.pop("return")(*hints.values())


def jitted(function: F) -> F:
    """Marks a function as native code. It cannot be called from Python: see `entry_points`."""
    signature = _signatures[function] = signature_from_hints(function)
    builtin(function, lambda *_: signature, lambda c, b, _, args: _call(c, b, function, args))
    return function


def inlined(function: F) -> F:
    """`jitted`, and always copied into its callers."""
    _hints[function] = "alwaysinline"
    return jitted(function)


def rare(function: F) -> F:
    """`jitted`, and kept out of its callers, which keeps them small and quick to compile."""
    _hints[function] = "noinline"
    return jitted(function)


def _lower(function: Any) -> Any:
    unit, signature = _building[-1], _signatures[function]
    if function not in unit.lowered:
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.no_rewrites = True
        flags.error_model = "numpy"
        flags.boundscheck = False
        unit.lowered[function] = compiler.compile_extra(
            cpu_target.typing_context,
            cpu_target.target_context,
            function,
            signature.args,
            signature.return_type,
            flags,
            {},
            unit.library,
        ).fndesc
    return unit.lowered[function]


def _call(context: Any, builder: Any, function: Any, args: Any) -> Any:
    signature, convention = _signatures[function], context.call_conv
    callee = context.declare_function(builder.module, _lower(function))
    hint = (_hints[function],) if function in _hints else None
    _, result = convention.call_function(
        builder, callee, signature.return_type, signature.args, args, attrs=hint
    )
    return result


@contextmanager
def _default_settings() -> Iterator[None]:
    """A project's settings are for its own functions. The cache's key knows nothing of them."""
    config.reload_config()  # or the compiler would, and undo what follows
    _ = cpu_target.target_context  # which is made once, and serves the project too
    defaults = {
        "BOUNDSCHECK": None,
        "DEBUGINFO_DEFAULT": 0,
        "DEBUG_JIT": 0,
        "DEBUG_NRT": 0,
        "DISABLE_JIT": 0,
        "EXTEND_VARIABLE_LIFETIMES": 0,
        "JIT_COVERAGE": 0,
        "LOOP_VECTORIZE": 1,
        "OPT": config._OptLevel(3),
        "SLP_VECTORIZE": 0,
    }
    theirs = {name: value for name, value in vars(config).items() if name in defaults}
    vars(config).update(defaults)
    try:
        yield
    finally:
        vars(config).update(theirs)


def build_module(exports: Mapping[str, Any]) -> Any:
    """An unoptimised module that has these functions under these symbols, callable from C."""
    with global_compiler_lock, _default_settings():
        context = cpu_target.target_context
        library = context.codegen().create_library("simwarp")
        wrappers = library.create_ir_module("exports")
        _building.append(_Unit(library))
        try:
            for symbol, function in exports.items():
                signature = _signatures[function]
                kind = llvm.FunctionType(I64, [I64] * len(signature.args))
                wrapper = llvm.Function(wrappers, kind, symbol)
                builder = llvm.IRBuilder(wrapper.append_basic_block())
                result = _call(context, builder, function, wrapper.args)
                returns = signature.return_type != types.none
                builder.ret(builder.zext(result, I64) if returns else I64(0))
        finally:
            _building.pop()
        library.add_ir_module(wrappers)
        module = llvmlite.binding.parse_assembly(library.get_llvm_str())
        for helper in set(library._linking_libraries):  # Numba's own, such as `min`
            module.link_in(llvmlite.binding.parse_assembly(_shareable(helper)))
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in exports:
            value.linkage = "internal"
    return module


def _shareable(library: Any) -> str:
    return str(library._get_module_for_linking())
