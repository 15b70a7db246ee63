"""`@triton.jit` kernels, compiled to PTX by Triton itself. That needs no GPU."""

from __future__ import annotations

import inspect
import linecache
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import ml_dtypes
import numpy as np
import triton
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompilationError, make_backend
from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.jit import (
    JITCallable,
    JITFunction,
    create_function_from_signature,
    get_jit_fn_file_line,
)

from simwarp.device.array_arguments import as_array
from simwarp.device.binding import AsWritten, Binding
from simwarp.device.kernel import Kernel
from simwarp.device.options import current_device
from simwarp.diagnostics.errors import CompileError, LaunchError
from simwarp.diagnostics.source import Span, remember_source
from simwarp.engine.address_map import Pointer, map_arguments
from simwarp.frontend import masked_loads
from simwarp.frontend.module import Module
from simwarp.frontend.ptx.arguments import Packed
from simwarp.ir import Program
from simwarp.targets import Target
from simwarp.targets.features import feature_refusal
from simwarp.toolchains import Compiled

PLANNED_FOR = GPUTarget("cuda", 89, 32)
"""Chooses layouts and pipelines: `mma.sync` and `cp.async`, not `wgmma` and tensor maps."""
LOWERED_FOR = GPUTarget("cuda", 90, 32)
"""Chooses instructions, so that conversions and bfloat16 round as they do on an H100."""
_SCRATCH_POINTERS = (None, None)
"""Triton appends two. They serve tensor maps and its profiler."""
_SCALARS: dict[str, Any] = {
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **dict.fromkeys(("i1", "u1"), "bool"),
    "bf16": ml_dtypes.bfloat16,
}


def as_kernel(function: Any, block: Any = None) -> TritonKernel:
    """`block` is 32 threads for each of `num_warps`; None leaves that to Triton."""
    if block is None:
        return TritonKernel(function, None)
    threads, *rest = np.atleast_1d(block).tolist() or [0]
    if threads not in [32 << power for power in range(6)] or any(size != 1 for size in rest):
        raise LaunchError(
            f"a Triton block is None or 32 * num_warps, a power of two to 1024, not {block!r}"
        )
    return TritonKernel(function, int(threads) // 32)


_JIT_OPTIONS = (
    "version",
    "do_not_specialize",
    "do_not_specialize_on_alignment",
    "debug",
    "noinline",
)


def reduce_jitted(value: Any) -> Any:
    """Triton's functions hold a lock, and read their source from a file. One goes by its name if it
    can, and otherwise with the text of that file."""
    if not isinstance(value, JITCallable):
        return None
    home, name = sys.modules.get(value.__module__), value.__name__
    if value.__module__ != "__main__" and getattr(home, name, None) is value:
        return name
    given = {option: getattr(value, option) for option in _JIT_OPTIONS if hasattr(value, option)}
    file = value.fn.__code__.co_filename
    return _jitted, (type(value), value.fn, given, file, "".join(linecache.getlines(file)))


def _jitted(kind: Any, function: Any, given: dict[str, Any], file: str, text: str) -> Any:
    function.__code__ = function.__code__.replace(co_filename=file)  # cloudpickle may drop it
    if "".join(linecache.getlines(file)) != text:
        remember_source(file, text)
    return kind(function, **given)


@attrs.define(eq=False)
class _Tensor:
    """An array, as Triton's specialization and the PTX front end each want to see it."""

    value: Any
    dtype: str
    pointer: Pointer
    address: int = 0

    def data_ptr(self) -> int:
        """The simulated address, so that Triton assumes just the alignment that there will be."""
        return self.address

    def __simwarp_parameter__(self) -> Packed:
        return bytes(8), [(0, self.value)]


@attrs.frozen
class _Scalar:
    data: bytes

    def __simwarp_parameter__(self) -> Packed:
        return self.data, ()


class _Compiled(NamedTuple):
    kernel: Kernel
    shared_bytes: int


class _Specializations:
    """What has been compiled of one function. It lives as long as the function does."""

    def __init__(self, function: Any) -> None:
        self.backend = make_backend(PLANNED_FOR)
        self.binder = create_function_from_signature(
            function.signature, function.params, self.backend
        )
        self.compiled: dict[str, _Compiled] = {}
        self.for_checking: dict[Program, Program | None] = {}


class TritonKernel(Kernel):
    """Arguments come in the function's order. A last dict gives others, and options, by name."""

    def __init__(self, function: Any, num_warps: int | None) -> None:
        self._num_warps, self._wrappers = num_warps, []
        while isinstance(function, Autotuner | Heuristics):
            self._wrappers.append(function)
            function = function.fn
        if not isinstance(function, JITFunction):
            hint = ": unset TRITON_INTERPRET" * ("Interpreted" in type(function).__name__)
            raise LaunchError(f"a {type(function).__name__} is not a @triton.jit kernel{hint}")
        if function.is_gluon():
            raise CompileError("Gluon kernels are not supported")
        self._function, self.name = function, function.__name__

    def _grid(self, grid: Any, args: Sequence[Any]) -> Any:
        return grid(self._named(args)) if callable(grid) else grid

    def _named(self, args: Sequence[Any]) -> dict[str, Any]:
        """The arguments, with those that autotuning and heuristics add, and the options."""
        function, positional = self._function, list(args)
        named = dict(positional.pop()) if positional and isinstance(positional[-1], Mapping) else {}
        if len(positional) > len(function.arg_names):
            raise LaunchError(f"{self._usage()}, but {len(positional)} arguments were given")
        given = dict(zip(function.arg_names, positional))
        if twice := given.keys() & named.keys():
            raise LaunchError(f"{self.name}: {min(twice)} is given twice")
        given |= named
        if self._num_warps and given.setdefault("num_warps", self._num_warps) != self._num_warps:
            raise LaunchError(f"{self.name}: the block is not 32 * num_warps; pass None for it")
        for wrapper in self._wrappers:
            if isinstance(wrapper, Autotuner):
                given = wrapper.configs[0].all_kwargs() | given
                if wrapper.configs[0].pre_hook is not None:
                    raise LaunchError(f"{self.name}: a Config's pre_hook is not supported")
            else:
                for name, heuristic in wrapper.values.items():
                    given[name] = given[name] if name in given else heuristic(given)
        for name, parameter in function.signature.parameters.items():
            if given.setdefault(name, parameter.default) is inspect.Parameter.empty:
                raise LaunchError(f"{self._usage()}, but {name} was not given")
        return given

    def _usage(self) -> str:
        return f"{self.name} takes {', '.join(self._function.arg_names) or 'nothing'}"

    def _bind(self, args: Sequence[Any], target: Target) -> Binding:
        if reason := feature_refusal("ptx", target):
            raise CompileError(f"{self.name} is a Triton kernel, and {reason}")
        function = self._function
        if not hasattr(function, "_simwarp"):
            function._simwarp = _Specializations(function)
        known: _Specializations = function._simwarp
        tensors: list[_Tensor] = []
        named = {key: _for_triton(key, v, tensors) for key, v in self._named(args).items()}
        _, addresses = map_arguments([t.pointer for t in tensors], current_device().memory)
        for tensor, address in zip(tensors, addresses):
            tensor.address = address
        try:
            values, specialization, options = known.binder(**named)
        except (TypeError, OverflowError) as error:
            raise LaunchError(f"{self.name}: Triton cannot take an argument: {error}") from None
        _ = function.cache_key  # finds the globals that it uses
        for (name, _), (value, scope) in function.used_global_vals.items():
            if scope.get(name) != value:
                raise LaunchError(f"{self.name}: the global {name} changed since it was compiled")
        key = triton.runtime.jit.compute_cache_key({}, specialization, options)
        if key not in known.compiled:
            known.compiled[key] = self._compile(known.backend, values, specialization, options)
        kernel, shared_bytes = known.compiled[key]

        parameters = [
            leaf
            for (name, value), (type, _) in zip(values.items(), specialization)
            for leaf in _parameters(name, type, value)
        ]
        binding = kernel._bind([*(value for _, value in parameters), *_SCRATCH_POINTERS], target)
        names = [name for name, value in parameters if isinstance(value, _Tensor)]
        pointers = [attrs.evolve(p, name=name) for p, name in zip(binding.pointers, names)]
        if binding.program not in known.for_checking:
            known.for_checking[binding.program] = masked_loads.for_checking(binding.program)
        if checked := known.for_checking[binding.program]:
            binding = attrs.evolve(binding, as_written=lambda: AsWritten(checked))
        return attrs.evolve(binding, pointers=pointers, shared_bytes=shared_bytes)

    def _compile(
        self, backend: Any, values: dict[str, Any], specialization: Any, given: dict[str, Any]
    ) -> _Compiled:
        function = self._function
        given = {"debug": bool(function.debug or triton.knobs.runtime.debug), **given}
        if given.get("num_ctas", 1) != 1:
            raise CompileError("num_ctas: thread-block clusters are not supported")
        try:
            options, *signature = function._pack_args(backend, given, values, specialization, given)
        except (AssertionError, KeyError, TypeError, ValueError) as error:
            raise LaunchError(f"{self.name}: {error.args[0]}") from None
        try:
            ptx, metadata = _to_ptx(backend, ASTSource(function, *signature), options)
        except Exception as error:  # its passes raise many kinds
            raise _compile_error(function, error) from None
        module = Module(
            Compiled(ptx),
            f"{self.name}-{zlib.crc32(ptx.encode()):08x}.ptx",
            options.enable_fp_fusion,
        )
        return _Compiled(module[metadata["name"]], metadata["shared"])


def _to_ptx(backend: Any, source: Any, options: Any) -> tuple[str, dict[str, Any]]:
    """`triton.compile` without ptxas, which refuses a path with accents, and without its cache,
    which would give a kernel the file name of its twin."""
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    helpers = backend.get_codegen_implementation(options), backend.get_module_map()
    code, metadata = source.make_ir(PLANNED_FOR, options, *helpers, context), dict(vars(options))
    code = backend.make_ttir(code, metadata, options, PLANNED_FOR.arch)
    tags = masked_loads.find_tags(code)
    code = backend.make_ttgir(code, metadata, options, PLANNED_FOR.arch)
    code.set_attr("ttg.target", ir.builder(context).get_string_attr(f"cuda:{LOWERED_FOR.arch}"))
    for stage in (backend.make_llir, backend.make_ptx):
        code = stage(code, metadata, options, LOWERED_FOR.arch)
    return masked_loads.tag_columns(code, tags), metadata


def _for_triton(name: str, value: Any, tensors: list[_Tensor]) -> Any:
    if isinstance(value, tuple):
        items = [_for_triton(name, item, tensors) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list):
        raise LaunchError(f"{name} is a list: pass a NumPy array or a tuple")
    if (found := as_array(value)) is None:
        return value
    array, memory = found
    dtype = str(array.dtype)
    if dtype not in triton._utils.type_canonicalisation_dict:
        raise LaunchError(f"{name} is an array of {dtype}, which Triton has no type for")
    tensors.append(_Tensor(value, dtype, Pointer(0, name, array, memory)))
    return tensors[-1]


def _parameters(name: str, type: Any, value: Any) -> Iterator[tuple[str, _Tensor | _Scalar]]:
    """What the PTX kernel takes for one argument: tuples are flattened, constants left out."""
    if isinstance(type, tuple):
        for place, item in enumerate(zip(type, value)):
            yield from _parameters(f"{name}[{place}]", *item)
    elif type == "constexpr":
        return
    elif type.startswith("*") and isinstance(value, _Tensor):
        yield name, value
    elif type in _SCALARS and isinstance(value, int | float):
        try:
            with np.errstate(over="ignore"):
                yield name, _Scalar(np.array(value, _SCALARS[type]).tobytes())
        except (OverflowError, ValueError):
            raise LaunchError(f"{name} is an {type}, which cannot hold {value}") from None
    else:
        raise LaunchError(f"{name} ({type}) cannot take a {value.__class__.__name__}")


def _functions(kernel: Any) -> list[Any]:
    """The kernel, and the jitted functions that it names, directly or not."""
    found = [kernel]
    for function in found:
        names = inspect.getclosurevars(function.fn)
        for value in (*names.globals.values(), *names.nonlocals.values()):
            if isinstance(value, JITFunction) and not any(value is other for other in found):
                found.append(value)
    return found


def _compile_error(kernel: Any, error: BaseException) -> CompileError:
    """Triton counts lines from the `def`, and gives a chain of errors with one for each call."""
    functions = {function.src: function for function in _functions(kernel)}
    span, message = Span(*get_jit_fn_file_line(kernel)), ""
    cause: BaseException | None = error
    while cause is not None:
        if not isinstance(cause, CompilationError):
            message = str(cause) or message
        else:
            message, node = cause.error_message or message, cause.node
            if cause.src in functions and hasattr(node, "lineno"):
                function = functions[cause.src]
                file, first = get_jit_fn_file_line(function)
                indent = len(function.raw_src[0]) - len(function.raw_src[0].lstrip())
                span = Span(file, first + node.lineno - 1, indent + node.col_offset + 1)
        cause = cause.__cause__
    return CompileError(f"Triton cannot compile this: {message or type(error).__name__}", span)
