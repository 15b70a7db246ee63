"""Compiles calls: by inlining, or for recursion as real calls."""

from __future__ import annotations

import inspect
from collections.abc import Hashable
from functools import lru_cache, partial
from types import BuiltinFunctionType, FunctionType, MethodType, MethodWrapperType
from typing import Any

import attrs
import numpy as np

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import builtins, complex_maths, maths, merging, numba_functions, types
from simwarp.frontend.python.casts import convert, unwrap
from simwarp.frontend.python.constants import capture, on_host
from simwarp.frontend.python.context import Context, Unreachable
from simwarp.frontend.python.expressions import Closure, is_ours
from simwarp.frontend.python.intrinsic import Intrinsic, implementation
from simwarp.frontend.python.promotion import Conversion, conversion
from simwarp.frontend.python.statements import Frame
from simwarp.frontend.python.syntax import Definition, Source
from simwarp.frontend.python.types import ArrayType, Number, Signature
from simwarp.frontend.python.values import (
    Array,
    Complex,
    Conflict,
    Host,
    Method,
    Scalar,
    Tuple,
    Value,
    is_constant,
)
from simwarp.ir import AddressOf, Function, Imm, Instruction, Reg
from simwarp.ir.builder import Builder
from simwarp.ops import opcode
from simwarp.targets import Target

__all__ = [
    "Compiler",
    "Jitted",
    "complex_maths",
    "maths",
]  # importing these two registers their functions

MAX_INLINE_DEPTH = 40
_RECURSION_ROUNDS = 6
_LONGEST_TYPES = 100_000
"""In characters. A tuple that doubles at each call would take for ever to reach the depth limit."""
_SAME_TYPES = "a recursive function must come back to the same argument types"


class Jitted:
    """A function that `cuda.jit` has marked as device code."""

    def __init__(
        self, function: FunctionType, signatures: list[Signature], source: Source, inline: bool
    ) -> None:
        self._inline = inline
        self.py_func = function
        self._declared = signatures
        self._source = source


@attrs.define
class _Routine:
    """A recursive function, compiled for one shape of arguments."""

    function: Function
    result: Value | None = None


@lru_cache(maxsize=1024)
def _python_signature(definition: Definition) -> inspect.Signature:
    """With `...` for each default."""
    arguments, Parameter = definition.args, inspect.Parameter
    plain = [(arg, Parameter.POSITIONAL_ONLY) for arg in arguments.posonlyargs]
    either = [(arg, Parameter.POSITIONAL_OR_KEYWORD) for arg in arguments.args]
    required = len(plain) + len(either) - len(arguments.defaults)
    parameters = [
        Parameter(arg.arg, kind, default=Parameter.empty if place < required else ...)
        for place, (arg, kind) in enumerate([*plain, *either])
    ]
    if arguments.vararg:
        parameters.append(Parameter(arguments.vararg.arg, Parameter.VAR_POSITIONAL))
    parameters += [
        Parameter(arg.arg, Parameter.KEYWORD_ONLY, default=... if default else Parameter.empty)
        for arg, default in zip(arguments.kwonlyargs, arguments.kw_defaults)
    ]
    if arguments.kwarg:
        raise CompileError("a device function cannot take **keywords")
    return inspect.Signature(parameters)


def _defaults(function: FunctionType) -> dict[str, Any]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    positional = zip(reversed(names), reversed(function.__defaults__ or ()))
    return dict(positional) | (function.__kwdefaults__ or {})


def _is_method(function: FunctionType) -> bool:
    return "." in function.__qualname__.rpartition("<locals>.")[2]


def mismatch(value: Value, declared: Any) -> int | None:
    """How badly a value fits a declared type, from 0 for exactly; None if it does not."""
    if isinstance(declared, Number):
        if isinstance(value, Host) and isinstance(value.object, int):
            return conversion(types.int64, declared)
        if not isinstance(value, Scalar | Complex):
            return None
        step = conversion(value.type, declared)
        return None if step is None else 100**step.value - 1
    if isinstance(declared, tuple):
        if not isinstance(value, Tuple) or len(value.items) != len(declared):
            return None
        parts = list(map(mismatch, value.items, declared))
        return None if None in parts else sum(part or 0 for part in parts)
    if isinstance(declared, np.dtype):
        declared = ArrayType(declared, 0, "A")
    if isinstance(declared, ArrayType) and isinstance(value, Array):
        laid_out = declared.layout in ("A", value.layout) or (
            value.ndim < 2 and value.layout != "A"
        )
        fits = laid_out and (value.dtype, value.ndim) == (declared.dtype, declared.ndim)
        return Conversion.EXACT if fits else None
    is_vector = isinstance(value, Tuple) and value.kind is declared
    return 0 if is_vector or (declared is types.void and value.type_name == "None") else None


def best_signature(signatures: list[Signature], args: tuple[Value, ...]) -> Signature | None:
    costs = [mismatch(Tuple(args), signature.args) for signature in signatures]
    fitting = [(cost, place) for place, cost in enumerate(costs) if cost is not None]
    return signatures[min(fitting)[1]] if fitting else None


class Compiler(Context):
    def __init__(self, name: str, target: Target, debug: bool, frozen: dict[Hashable, Any]) -> None:
        super().__init__(name, target, debug, frozen)
        self._inlining: list[Hashable] = []
        self._routines: dict[Hashable, _Routine] = {}

    def call(self, callee: Any, /, *args: Any, **kwargs: Any) -> Value:
        positional = tuple(capture(self, arg) for arg in args)
        named = {name: capture(self, arg) for name, arg in kwargs.items()}
        if isinstance(callee, Method):
            return self.call(callee.function, callee.receiver, *positional, **named)
        if isinstance(callee, Closure):
            parent = callee.parent
            frame = Frame(self, parent.function, parent.source, callee.definition, parent)
            return self._enter(frame, self.bound(frame, callee.defaults, positional, named))
        if isinstance(callee, Value) and not isinstance(callee, Host):
            raise CompileError(f"{callee.described} cannot be called")
        function = callee.object if isinstance(callee, Host) else callee
        return self._call_object(implementation(function) or function, positional, named)

    def _call_object(self, callee: Any, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
        if isinstance(callee, Intrinsic):
            return capture(self, callee.apply(self, args, kwargs))
        if isinstance(callee, Jitted):
            return self._call_function(callee.py_func, args, kwargs, callee, callee._inline)
        if constructed := builtins.construct(self, callee, args, kwargs):
            return constructed
        if isinstance(callee, partial):
            return self.call(callee.func, *callee.args, *args, **(callee.keywords | kwargs))
        name = getattr(callee, "__name__", type(callee).__name__)
        if special := numba_functions.counterpart(callee):
            return self.call(special, *args, **kwargs)
        if jitted := numba_functions.jitted_function(callee):
            inline = callee.targetoptions.get("inline", "never") != "never"
            return self._call_function(jitted, args, kwargs, inline=inline)
        if isinstance(callee, FunctionType):
            if not is_ours(callee) and (overload := numba_functions.overload(callee, args, kwargs)):
                return self._call_function(overload, args, kwargs)
            if not is_ours(callee) and not _is_method(callee):
                raise CompileError(
                    f"{name} is a plain Python function: decorate it with @cuda.jit(device=True)"
                )
            return self._inline_or_run(callee, callee, args, args, kwargs)
        method = callee if isinstance(callee, MethodType) else getattr(callee, "__call__", None)  # noqa: B004
        if not callable(callee):
            raise CompileError(f"a {type(callee).__name__} cannot be called")
        if isinstance(method, MethodType) and not isinstance(callee, type):
            with_self = (capture(self, method.__self__), *args)
            return self._inline_or_run(method.__func__, callee, with_self, args, kwargs)
        is_method = isinstance(callee, BuiltinFunctionType | MethodWrapperType) and not (
            callee.__self__ is None or inspect.ismodule(callee.__self__)
        )
        is_class = isinstance(callee, type) and callee not in (list, dict, set, np.ndarray)
        if (is_method or is_class) and all(map(is_constant, [*args, *kwargs.values()])):
            return on_host(self, callee, *args, **kwargs)
        module = getattr(callee, "__module__", None)
        prefix = f"{module}." if module and module != "builtins" else ""
        raise CompileError(f"{prefix}{name}() is not supported in a kernel")

    def _inline_or_run(
        self,
        function: Any,
        on_the_host: Any,
        args: tuple[Value, ...],
        host_args: tuple[Value, ...],
        kwargs: dict[str, Value],
    ) -> Value:
        """A method that is no kernel code can still be run now, if it is given only constants."""
        restore = self.checkpoint()
        try:
            if not isinstance(function, FunctionType):
                return self.call(function, *args, **kwargs)
            return self._call_function(function, args, kwargs)
        except CompileError as error:
            if not all(map(is_constant, [*args, *kwargs.values()])):
                raise
            self.locate(error)
            restore()
            try:
                return on_host(self, on_the_host, *host_args, **kwargs)
            except CompileError:
                raise error from None

    def frame_for(self, function: FunctionType, source: Source | None = None) -> Frame:
        found = source or self.once(function.__code__, partial(Source.of, function))
        key = function.__code__, found
        return Frame(self, function, *self.once(key, partial(found.definition, function)))

    def bound(
        self,
        frame: Frame,
        defaults: dict[str, Any],
        args: tuple[Value, ...],
        kwargs: dict[str, Value],
    ) -> dict[str, Value]:
        try:
            bound = _python_signature(frame.definition).bind(*args, **kwargs)
        except TypeError as error:
            raise CompileError(f"{frame.name}(): {error}") from None
        bound.apply_defaults()
        return {
            name: capture(self, defaults[name] if value is ... else value, name)
            for name, value in bound.arguments.items()
        }

    def _call_function(
        self,
        function: FunctionType,
        args: tuple[Value, ...],
        kwargs: dict[str, Value],
        jitted: Jitted | None = None,
        inline: bool = False,
    ) -> Value:
        """`inline`: Numba would put the body in its caller before it typed either."""
        frame = self.frame_for(function, jitted._source if jitted else None)
        frame.is_function = frame.is_users and not inline
        frame.returns_only_arguments = jitted is not None and not _is_method(function)
        variables = self.bound(frame, _defaults(function), args, kwargs)
        if not jitted or not jitted._declared:
            return self._enter(frame, variables)
        given = tuple(unwrap(self, value) for value in variables.values())
        signature = best_signature(jitted._declared, given)
        if signature is None:
            names = ", ".join(value.type_name for value in given)
            raise CompileError(f"no signature of {function.__name__} takes ({names})")
        converted = dict(zip(variables, map(self.as_declared, given, signature.args)))
        result = self._enter(frame, converted)
        if signature.return_type is None:
            return result
        result = unwrap(self, result)
        if mismatch(result, signature.return_type) is None:
            raise CompileError(
                f"{function.__name__} returns {result.type_name}, "
                f"but its signature says {signature.return_type}"
            )
        return self.as_declared(result, signature.return_type)

    def as_declared(self, value: Value, declared: Any) -> Value:
        if isinstance(declared, tuple) and isinstance(value, Tuple):
            return Tuple(tuple(map(self.as_declared, value.items, declared)), value.kind)
        return convert(self, value, declared) if isinstance(declared, Number) else value

    def _enter(self, frame: Frame, variables: dict[str, Value]) -> Value:
        kinds = [id(x.object) if isinstance(x, Host) else x.type_name for x in variables.values()]
        frame.identity = frame.function, frame.definition, *kinds
        if sum(len(kind) for kind in kinds if isinstance(kind, str)) > _LONGEST_TYPES:
            raise CompileError(f"the arguments of {frame.name} are too large; {_SAME_TYPES}")
        if frame.identity in self._inlining:
            return self._call_routine(frame, variables)
        return self.inline(frame, variables)

    def inline(self, frame: Frame, variables: dict[str, Value]) -> Value:
        if len(self._inlining) >= MAX_INLINE_DEPTH:
            raise CompileError(f"calls are nested more than {MAX_INLINE_DEPTH} deep; {_SAME_TYPES}")
        outer = self.variables, self.loop_depth, self.deferred
        self.variables, self.loop_depth, self.deferred = dict(variables), 0, None
        self._inlining.append(frame.identity)
        call_site = self.builder.span
        frame.call_site = None if frame.is_kernel else call_site
        try:
            return self._run_in_scope(frame) if frame.is_function else frame.run()
        except CompileError as error:
            if self.locate(error).span != call_site and not frame.is_kernel:
                error.add_note(f"called from {call_site}\n{call_site.excerpt()}")
            raise
        finally:
            self._inlining.pop()
            self.variables, self.loop_depth, self.deferred = outer

    def _run_in_scope(self, frame: Frame) -> Value:
        """Its local arrays are undefined afresh at each call, but not each time round a loop."""
        entry, place = self.builder.block, len(self.builder.block.instructions)
        span = self.builder.span
        self.scopes.append({})
        try:
            return frame.run()
        finally:
            entry.instructions[place:place] = [
                Instruction(opcode("unset.local"), (), (AddressOf(array), Imm(array.size)), span)
                for array in self.scopes.pop()
            ]

    def _call_routine(self, frame: Frame, variables: dict[str, Value]) -> Value:
        if frame.parent:
            raise CompileError("a function defined inside a kernel cannot be recursive")
        arguments = Tuple(tuple(variables.values()))
        shape = merging.generalise(merging.outliving(arguments))
        key = frame.function, merging.fingerprint(shape)
        if key not in self._routines:
            self._routines[key] = _Routine(Function(frame.function.__name__))
            self._outline(frame, list(variables), shape, self._routines[key])
        routine = self._routines[key]
        if routine.result is None:
            raise Unreachable  # the other paths decide the type, and then this is compiled again
        inputs = [operand for _, operand in merging.pair_up(self, shape, arguments)]
        result = merging.allocate(routine.result)
        self.emit("call", *inputs, outputs=_registers(result), detail=routine.function)
        return result

    def _outline(self, frame: Frame, names: list[str], shape: Value, routine: _Routine) -> None:
        outer, known = (self.builder, self.path), dict(self._routines)
        try:
            for _ in range(_RECURSION_ROUNDS):
                self._routines = dict(known)
                if self._outline_once(frame, names, shape, routine):
                    return
            raise CompileError(
                f"Return type of recursive function does not converge: {frame.function.__name__}"
            )
        except CompileError as error:
            self._routines = {key: kept for key, kept in known.items() if kept is not routine}
            raise self.locate(error) from None
        finally:
            self.builder, self.path = outer

    def _outline_once(
        self, frame: Frame, names: list[str], shape: Value, routine: _Routine
    ) -> bool:
        span, function = self.builder.span, routine.function
        function.blocks.clear()
        self.builder, self.path = Builder(function), (function,)
        self.builder.span = span
        parameters = merging.allocate(shape)
        assert isinstance(parameters, Tuple)
        function.parameters = _registers(parameters)
        try:
            value = self.inline(frame, dict(zip(names, parameters.items)))
        except Unreachable:
            raise CompileError(f"cannot type infer runaway recursion in {function.name}") from None
        old = routine.result
        routine.result = merging.generalise(merging.join(old or value, value))
        if old is None or merging.fingerprint(old) != merging.fingerprint(routine.result):
            return False
        if isinstance(old, Conflict):
            return False
        result = merging.allocate(old)
        merging.assign(self, [(result, value)])
        function.results = _registers(result)
        return True


def _registers(value: Value) -> tuple[Reg, ...]:
    return tuple(leaf.operand for leaf in merging.leaves(value) if isinstance(leaf.operand, Reg))
