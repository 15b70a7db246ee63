"""What `cuda.jit` makes of a function."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
import operator
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from types import FunctionType, MethodType
from typing import Any

import attrs
import numpy as np

from simwarp.device.binding import Binding
from simwarp.device.clusters import ClusterRules
from simwarp.device.compiled import compiling
from simwarp.device.kernel import Kernel
from simwarp.device.options import current_options
from simwarp.device.shape import dimensions
from simwarp.diagnostics.errors import CompileError, LaunchError, SimwarpError, without_our_frames
from simwarp.diagnostics.source import NOWHERE
from simwarp.diagnostics.waiting import waiting
from simwarp.engine.occupancy import most_registers, resident_blocks
from simwarp.frontend.python import types
from simwarp.frontend.python.arguments import (
    Form,
    Packer,
    Unpacker,
    UnsupportedArgument,
    form_of,
    type_of,
)
from simwarp.frontend.python.compiler import Compiler, Jitted, best_signature
from simwarp.frontend.python.context import MAX_STEPS
from simwarp.frontend.python.finishing import finish, static_shared_bytes
from simwarp.frontend.python.syntax import Source
from simwarp.frontend.python.types import Signature
from simwarp.frontend.python.values import Value
from simwarp.ir import Arg, Program
from simwarp.passes import Recipe, prepare
from simwarp.targets import Target

_FORALL_LIMIT = 1024
_RECURSION_LIMIT = 5000


@contextlib.contextmanager
def _room_to_recurse() -> Iterator[None]:
    """A chain of a few hundred `elif`s is deeper than Python's usual limit lets the compiler go."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


@functools.cache
def _also(ours: type[SimwarpError], theirs: type[Exception]) -> Any:
    """An error of ours that code written for Numba catches too."""

    def initialise(self: SimwarpError, *args: Any) -> None:
        Exception.__init__(self, *args)

    def reduce(self: SimwarpError) -> tuple[Any, ...]:
        return ours, self.args, vars(self)

    members = {"__module__": ours.__module__, "__init__": initialise, "__reduce__": reduce}
    return type(ours.__name__, (ours, theirs), members)


def _as_typing_error(error: SimwarpError) -> SimwarpError:
    """Nobody can be catching Numba's `TypingError` unless Numba has been imported."""
    ours = CompileError if isinstance(error, CompileError) else LaunchError
    theirs = getattr(sys.modules.get("numba.core.errors"), "TypingError", None)
    converted: SimwarpError = (_also(ours, theirs) if theirs else ours)(*error.args)
    vars(converted).update(vars(error))
    return converted


@attrs.define(eq=False)
class Overload:
    """A kernel for one set of argument types."""

    signature: Signature
    cooperative: bool = False
    _shared: int = 0
    _frozen: dict[Hashable, Any] = attrs.field(factory=dict, repr=False)

    def max_cooperative_grid_blocks(self, blockdim: Any, dynsmemsize: int = 0) -> int:
        """How many blocks can be resident at once on the current target."""
        target = current_target()
        threads = math.prod(blockdim) if isinstance(blockdim, tuple | list) else blockdim
        return target.multiprocessors * resident_blocks(target, threads, self._shared + dynsmemsize)


class _Overloads(dict[Any, Overload]):
    """Found by Numba's types as well as by ours."""

    def __missing__(self, key: Any) -> Overload:
        found = self.get(types.as_signature(key).args)
        if found is None:
            raise KeyError(key)
        return found


def current_target() -> Target:
    return current_options().target


class PythonKernel(Jitted, Kernel):
    """A kernel or a device function. It is compiled when it meets new types of arguments."""

    _opts_in = False
    _copies_host_arrays = True

    def __init__(
        self,
        function: FunctionType,
        signatures: Sequence[Signature] = (),
        device: bool = False,
        debug: bool = False,
        fmad: bool = True,
        max_threads: int | None = None,
        source: Source | None = None,
        inline: bool = False,
        cluster_dims: Any = None,
    ) -> None:
        Jitted.__init__(self, function, list(signatures), source or Source.of(function), inline)
        functools.update_wrapper(self, function, updated=())
        self.name: str = function.__name__
        self.overloads = _Overloads()
        self._device, self._debug, self._fmad = device, debug, fmad
        self._max_threads, self._reads_status = max_threads, debug
        self._cluster_dims = cluster_dims
        self._programs: dict[Hashable, tuple[Program, bool]] = {}
        self._signature = inspect.signature(function, follow_wrapped=False)
        parameters = self._signature.parameters.values()
        self._names = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]

    def __repr__(self) -> str:
        return f"<{'device function' if self._device else 'kernel'} {self.name}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        module = sys.modules.get(self.__module__)
        if self.__module__ != "__main__" and getattr(module, self.name, None) is self:
            return str(self.name)
        # The state comes after the object, so that a function can refer to itself.
        options = self._device, self._debug, self._fmad, self._max_threads
        state = (
            self.py_func,
            self._declared,
            *options,
            self._source,
            self._inline,
            self._cluster_dims,
        )
        return object.__new__, (PythonKernel,), state

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        PythonKernel.__init__(self, *state)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        """A device function can be a method. A kernel in a class stays a plain attribute."""
        return MethodType(self, instance) if self._device and instance is not None else self

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        if self._device:
            raise LaunchError(f"{self.name} is a device function: only a kernel can call it")
        raise _also(LaunchError, ValueError)(
            f"launch configuration was not specified: write {self.name}[grid, block](...)"
        )

    @property
    def signatures(self) -> list[tuple[Any, ...]]:
        return list(self.overloads)

    def forall(
        self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0
    ) -> Callable[..., Any]:
        """A launcher with at least `ntasks` threads in one dimension."""
        if operator.index(ntasks) < 0:
            raise _also(LaunchError, ValueError)(
                f"Can't create ForAll with negative task count: {ntasks}"
            )
        threads = tpb or self._fullest_block(sharedmem)
        if not ntasks:
            return lambda *args: None
        launcher: Callable[..., Any] = self[-(-ntasks // threads), threads, stream, sharedmem]
        return launcher

    def _fullest_block(self, shared_bytes: int) -> int:
        """The largest block of those that fill a multiprocessor best, as the driver suggests."""
        options = current_options()
        target, registers = options.target, options.registers
        most = min(self._max_threads or _FORALL_LIMIT, target.max_threads_per_block, _FORALL_LIMIT)
        sizes = [most, *reversed(range(target.warp_size, most, target.warp_size))]
        if registers and target.timing:
            warps = {size: -(-size // target.warp_size) for size in sizes}
            sizes = [n for n in sizes if most_registers(target, warps[n]) >= registers] or sizes
        return max(sizes, key=lambda n: n * resident_blocks(target, n, shared_bytes, registers))

    def configure(
        self, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: int = 0
    ) -> Callable[..., Any]:
        launcher: Callable[..., Any] = self[griddim, blockdim, stream, sharedmem]
        return launcher

    def get_shared_mem_per_block(self, signature: Any = None) -> int | dict[Any, int]:
        """The bytes of static shared memory."""
        if signature is None:
            return {key: overload._shared for key, overload in self.overloads.items()}
        return self.overloads[types.as_signature(signature).args]._shared

    @without_our_frames
    def specialize(self, *args: Any) -> PythonKernel:
        """Compiles for these arguments now."""
        self._bind(args, current_target())
        return self

    @without_our_frames
    def compile(self, signature: Any) -> Overload:
        """Compiles for these types now, so that errors show early and globals are frozen."""
        declared = types.as_signature(signature)
        self._compiled(tuple(map(form_of, declared.args)), current_target())
        return self.overloads[declared.args]

    def inspect_asm(self, signature: Any = None) -> str | dict[Any, str]:
        """The instructions that simwarp runs, which are spelled as in PTX but are not NVIDIA's."""
        if signature is None:
            return {key: str(self.inspect_asm(key)) for key in self.overloads}
        forms = tuple(map(form_of, types.as_signature(signature).args))
        return prepare(self._compiled(forms, current_target())[0], Recipe()).listing()

    def _bind(self, args: Sequence[Any], target: Target) -> Binding:
        if self._device:
            raise _also(LaunchError, RuntimeError)(
                f"Cannot compile a device function as a kernel: {self.name}"
            )
        names = self._names
        if len(args) != len(names):
            args = self._completed(args)
            names = names + [f"*[{place}]" for place in range(len(args) - len(names))]
        packer = Packer()
        try:
            forms = tuple(map(packer.pack, names, args))
        except UnsupportedArgument as error:
            raise _as_typing_error(error) from None
        program, cooperative = self._compiled(forms, target)
        if cooperative:
            packer.pack("the counter of grid syncs", np.zeros((), np.uint64))
        rules = self.cluster_rules
        if self._cluster_dims is not None:
            rules = ClusterRules(
                dimensions("cluster_dims", self._cluster_dims, target.max_grid, target)
            )
        return Binding(
            program,
            packer.parameters,
            packer.pointers,
            cluster_rules=rules,
            max_threads=self._max_threads,
            cooperative=cooperative,
        )

    def _completed(self, args: Sequence[Any]) -> tuple[Any, ...]:
        try:
            bound = self._signature.bind(*args)
        except TypeError as error:
            raise _also(LaunchError, TypeError)(f"{self.name}{self._signature}: {error}") from None
        bound.apply_defaults()
        return bound.args

    def _compiled(self, forms: tuple[Form, ...], target: Target) -> tuple[Program, bool]:
        found = self._programs.get((forms, target))
        if found is not None:
            return found
        with compiling(), _room_to_recurse(), waiting(f"compiling {self.name}"):
            compiler = Compiler(self.name, target, self._debug, {})
            try:
                return self._programs.setdefault((forms, target), self._compile(compiler, forms))
            except CompileError as error:
                problem = compiler.locate(error)
            except RecursionError:
                problem = compiler.locate(CompileError("this code is nested too deeply"))
            except OverflowError:
                message = f"the kernel passes {MAX_STEPS} instructions once inlined and unrolled"
                problem = compiler.locate(CompileError(message))
        raise _as_typing_error(problem)

    def _compile(self, compiler: Compiler, forms: tuple[Form, ...]) -> tuple[Program, bool]:
        frame = compiler.frame_for(self.py_func, self._source)
        frame.is_kernel = True
        compiler.builder.span = attrs.evolve(frame.source.span(frame.definition), end_column=0)
        unpacker = Unpacker(compiler)
        names = self._names + [f"*[{place}]" for place in range(len(forms) - len(self._names))]
        values: tuple[Value, ...] = tuple(map(unpacker.unpack, names, forms))
        compiler.grid_counter = Arg(unpacker.offset, 8)
        signature = Signature(types.void, tuple(map(type_of, forms)))
        if self._declared:
            signature = self._chosen_signature(values, signature)
            values = tuple(map(compiler.as_declared, values, signature.args))
        overload = self.overloads.get(signature.args) or Overload(signature)
        compiler.frozen = overload._frozen
        compiler.inline(frame, compiler.bound(frame, {}, values, {}))
        if (end := compiler.builder.block).span is NOWHERE and end.instructions:
            end.span = end.instructions[-1].span  # for the exit
        overload.cooperative = compiler.cooperative
        self.overloads[signature.args] = overload
        program = Program(compiler.builder.function, fmad=self._fmad, unroll=True)
        overload._shared = static_shared_bytes(finish(program))
        return program, compiler.cooperative

    def _chosen_signature(self, values: tuple[Value, ...], given: Signature) -> Signature:
        signature = best_signature(self._declared, values)
        if signature is None:
            offered = " or ".join(_spelled(declared.args) for declared in self._declared)
            raise _also(LaunchError, TypeError)(
                f"{self.name} is declared for {offered}, but was given {_spelled(given.args)}"
            )
        return signature


def _spelled(declared: Any) -> str:
    if isinstance(declared, tuple):
        return f"({', '.join(map(_spelled, declared))})"
    return declared.__name__ if isinstance(declared, type) else str(declared)
