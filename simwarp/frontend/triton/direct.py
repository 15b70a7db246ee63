"""`simwarp.launch` of a Triton kernel: Triton's own launch, on any array, with simwarp's errors.

It runs copies of the user's function and autotuner, so that theirs stay fit for a GPU.
"""

from __future__ import annotations

import copy
import inspect
import weakref
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from typing import Any

import attrs
import numpy as np
import triton
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.errors import OutOfResources
from triton.runtime.jit import JITFunction
from triton.tools.tensor_descriptor import TensorDescriptor

from simwarp.device.array_arguments import as_array
from simwarp.device.device_array import reachable
from simwarp.device.options import current_device, current_options
from simwarp.device.report import Report
from simwarp.device.tensor_map import TensorMap
from simwarp.diagnostics.errors import LaunchError, SimwarpError
from simwarp.engine.address_map import Pointer, map_arguments
from simwarp.frontend.triton.descriptors import as_descriptor
from simwarp.frontend.triton.driver import Driver, driving
from simwarp.frontend.triton.errors import compile_error
from simwarp.frontend.triton.tuning import Benchmarker

_tuned: weakref.WeakKeyDictionary[Any, dict[Any, Any]] = weakref.WeakKeyDictionary()
"""For an autotuner, its cache for each target and choice of configs. Estimates, which check no
candidate, have their own."""


class _Reporting(Driver):
    def __init__(self, shared_bytes: int) -> None:
        self._shared_bytes = shared_bytes
        self.report: Report | None = None

    def launch(self, kernel: Any, grid: Any, args: Any, stream: Any, _: int = 0) -> Report:
        self.report = super().launch(kernel, grid, args, stream, self._shared_bytes)
        return self.report

    def _estimated_milliseconds(self, call: Callable[[], Any]) -> float:
        """An estimate does not move the device's clock."""
        call()
        return self.report.timing.microseconds / 1000 if self.report and self.report.timing else 0

    def get_benchmarker(self) -> Benchmarker:
        estimating = current_options().estimating
        return Benchmarker(self._estimated_milliseconds) if estimating else Benchmarker()


def launch(kernel: Any, grid: Any, block: Any, args: Sequence[Any], shared_bytes: int) -> Report:
    """Arguments come in the function's order. A last dict gives others, and options, by name."""
    function, positional = _innermost(kernel), list(args)
    name, names = function.__name__, function.arg_names
    named = dict(positional.pop()) if positional and isinstance(positional[-1], Mapping) else {}
    if len(positional) > len(names):
        raise LaunchError(f"{_usage(function)}, but {len(positional)} arguments were given")
    if twice := named.keys() & names[: len(positional)]:
        raise LaunchError(f"{name}: {min(twice)} is given twice")
    lanes = current_options().target.warp_size
    if block is not None and named.setdefault("num_warps", _warps(block)) != _warps(block):
        raise LaunchError(f"{name}: the block is not {lanes} * num_warps; pass None for it")
    driver = _Reporting(shared_bytes)
    with driving(driver):
        try:
            _own(kernel).run(*positional, grid=grid, warmup=False, **named)
        except OutOfResources as error:
            raise LaunchError(f"{name}: {error}") from None
        except CompileTimeAssertionFailure as error:
            raise compile_error(function, error) from None
    if driver.report is None:
        raise LaunchError(f"{name} was not launched: a hook of Triton's held it back")
    return driver.report


def _innermost(kernel: Any) -> Any:
    while isinstance(kernel, Autotuner | Heuristics):
        kernel = kernel.fn
    if not isinstance(kernel, JITFunction):
        hint = ": unset TRITON_INTERPRET" * ("Interpreted" in type(kernel).__name__)
        raise LaunchError(f"a {type(kernel).__name__} is not a @triton.jit kernel{hint}")
    return kernel


def _usage(function: Any) -> str:
    return f"{function.__name__} takes {', '.join(function.arg_names) or 'nothing'}"


def _warps(block: Any) -> int:
    threads, *rest = np.atleast_1d(block).tolist() or [0]
    lanes = current_options().target.warp_size
    if threads < lanes or threads not in [1 << n for n in range(11)] or set(rest) - {1}:
        raise LaunchError(
            f"a Triton block is None or {lanes} * num_warps, a power of two to 1024, not {block!r}"
        )
    return int(threads) // lanes


def _own(kernel: Any) -> Any:
    if isinstance(kernel, JITFunction):
        if not hasattr(kernel, "_simwarp"):
            kernel._simwarp = _Function(kernel)
        return kernel._simwarp
    own = copy.copy(kernel)
    own.fn = _own(kernel.fn)
    return _Tuner(kernel, own) if isinstance(kernel, Autotuner) else own


@attrs.frozen
class _Tuner:
    """The caller may give what the configs set. Then only those that agree are tried."""

    original: Any
    fn: Any

    def run(self, *args: Any, **named: Any) -> Any:
        original, own = self.original, self.fn
        given = dict(zip(own.arg_names, args)) | named
        fixed = {key: given[key] for c in own.configs for key in c.all_kwargs() if key in given}
        if fixed:
            agreeing = [c for c in own.configs if fixed.items() <= c.all_kwargs().items()]
            own.configs = agreeing or [_overridden(own.configs[0], fixed)]
            args = args[: len([*takewhile(lambda name: name not in fixed, own.arg_names)])]
            passed = {*fixed, *own.arg_names[: len(args)]}
            named = {key: value for key, value in given.items() if key not in passed}
        choice = current_options().target, repr(fixed), current_options().estimating
        own.cache = _tuned.setdefault(original, {}).setdefault(choice, {})
        vars(own).pop("do_bench", None)
        if not original.user_defined_pre_hook:
            own.pre_hook = lambda values, **how: original.pre_hook(_as_tensors(values), **how)
        if not original.user_defined_post_hook:
            own.post_hook = lambda values, **how: original.post_hook(_as_tensors(values), **how)
        compiled = own.run(*args, **named)
        original.best_config = own.best_config
        return compiled


def _overridden(config: Any, values: dict[str, Any]) -> Any:
    config = copy.copy(config)
    options = {key: value for key, value in values.items() if key in vars(config)}
    config.kwargs = config.kwargs | {key: values[key] for key in values.keys() - options.keys()}
    vars(config).update(options)
    return config


class _Function:
    """A copy of a `JITFunction`, which keeps what has been compiled."""

    def __init__(self, original: Any) -> None:
        self.fn = own = copy.copy(original)
        self._pack, self._compile = own._pack_args, own._do_compile
        own._pack_args, own._do_compile = self._pack_args, self._do_compile
        own.device_caches = defaultdict(self._create_binder)

    def run(self, *args: Any, grid: Any, **named: Any) -> Any:
        function = self.fn
        for name, parameter in list(function.signature.parameters.items())[len(args) :]:
            if name not in named and parameter.default is inspect.Parameter.empty:
                raise LaunchError(f"{_usage(function)}, but {name} was not given")
        for (name, _), (value, scope) in function.used_global_vals.items():
            if scope.get(name) != value:
                changed = f"the global {name} changed since it was compiled"
                raise LaunchError(f"{function.__name__}: {changed}")

        def programs(bound: dict[str, Any]) -> Any:
            given = grid(named | bound) if callable(grid) else grid
            sizes = given if np.ndim(given) else (given,)
            if not 1 <= len(sizes) <= 3:
                raise LaunchError(f"grid must have one to three dimensions, not {given!r}")
            return sizes

        return function.run(*args, grid=programs, **named)

    def _create_binder(self) -> tuple[Any, ...]:
        *others, binder = self.fn.create_binder()

        def bind(*args: Any, **named: Any) -> tuple[Any, ...]:
            tensors: list[_Tensor] = []
            given = dict(zip(self.fn.arg_names, args)) | named
            given = {name: _for_triton(name, value, tensors) for name, value in given.items()}
            _, addresses = map_arguments([t.pointer for t in tensors], current_device().memory)
            for tensor, address in zip(tensors, addresses):
                tensor.address = address
            try:
                bound, *rest = binder(**given)
            except (TypeError, OverflowError) as error:
                message = f"{self.fn.__name__}: Triton cannot take an argument: {error}"
                raise LaunchError(message) from None
            return {name: _as_given(value) for name, value in bound.items()}, *rest

        return *others, bind

    def _pack_args(self, *arguments: Any) -> Any:
        try:
            return self._pack(*arguments)
        except (AssertionError, KeyError, TypeError, ValueError) as error:
            raise LaunchError(f"{self.fn.__name__}: {error.args[0]}") from None

    def _do_compile(self, *arguments: Any) -> Any:
        try:
            return self._compile(*arguments)
        except (SimwarpError, OSError, CompileTimeAssertionFailure):  # the last is for the tuner
            raise
        except Exception as error:  # its passes raise many kinds
            raise compile_error(self.fn, error) from None


@attrs.define(eq=False)
class _Tensor:
    """An array, with the methods of a tensor that Triton calls."""

    value: Any
    dtype: str
    pointer: Pointer
    address: int = 0

    def data_ptr(self) -> int:
        """The simulated address, so that Triton assumes just the alignment that there will be."""
        return self.address

    def ptr_range(self) -> int:
        """The bytes from its first element on. AMD's back end uses buffer instructions for few
        enough, and they cannot reach back."""
        array = self.pointer.array
        low, high = np.lib.array_utils.byte_bounds(array)
        return high - low if low == array.ctypes.data else 1 << 63

    def zero_(self) -> None:
        if current_options().estimating:
            return
        on_device = reachable(self.value)
        (self.pointer.array if on_device is None else on_device)[...] = 0

    def clone(self) -> Any:
        return self.pointer.array.copy()

    def copy_(self, kept: Any) -> None:
        self.pointer.array[...] = kept


def _as_tensors(values: dict[str, Any]) -> dict[str, Any]:
    return {name: _for_triton(name, value, []) for name, value in values.items()}


def _like(original: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    return type(original)(*items) if hasattr(original, "_fields") else tuple(items)


def _for_triton(name: str, value: Any, tensors: list[_Tensor]) -> Any:
    if isinstance(value, tuple):
        return _like(value, [_for_triton(name, item, tensors) for item in value])
    if isinstance(value, TensorMap):
        return as_descriptor(value, _for_triton(name, value.array, tensors))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list):
        raise LaunchError(f"{name} is a list: pass a NumPy array or a tuple")
    if (found := as_array(value)) is None:
        return value
    dtype = str(found[0].dtype)
    if dtype not in triton._utils.type_canonicalisation_dict:
        raise LaunchError(f"{name} is an array of {dtype}, which Triton has no type for")
    tensors.append(_Tensor(value, dtype, Pointer(0, name, *found)))
    return tensors[-1]


def _as_given(value: Any) -> Any:
    if isinstance(value, tuple):
        return _like(value, [*map(_as_given, value)])
    if isinstance(value, TensorDescriptor) and isinstance(value.base, _Tensor):
        value.base = value.base.value
    return value.value if isinstance(value, _Tensor) else value
