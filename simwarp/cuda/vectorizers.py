"""`vectorize` and `guvectorize` with `target="cuda"`. Numba looks for its two builders here."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from simwarp.cuda.compiler import jit
from simwarp.cuda.devicearray import as_cuda_array, auto_device, is_cuda_array
from simwarp.cuda.threads import grid
from simwarp.device.device_array import DeviceArray, device_array, to_device
from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python.extending import Context, Tuple, Value, intrinsic
from simwarp.frontend.python.indexing import get_item
from simwarp.frontend.python.types import ArrayType, as_signature, void

_SCALARS = int, float, complex, np.number
_Shape = tuple[int, ...]
_Types = tuple[np.dtype[Any], ...]


@intrinsic
def _rows(ctx: Context, arrays: Tuple, index: Value) -> Value:
    return Tuple(tuple(get_item(ctx, array, index) for array in arrays.items))


@jit
def _store_results(function: Any, arrays: Any, out: Any) -> None:
    if grid(1) < len(out):
        out[grid(1)] = function(*_rows(arrays, grid(1)))


@jit
def _call_on_rows(function: Any, arrays: Any) -> None:
    if grid(1) < len(arrays[0]):
        function(*_rows(arrays, grid(1)))


def _result_type(function: Any, arguments: tuple[Any, ...]) -> Any:
    found = []

    @intrinsic
    def note(ctx: Context, result: Any) -> Any:
        found.append(result.type)
        return result

    def call(values: Any) -> None:
        note(function(*values))

    jit(call).compile((arguments,))
    return found[-1]


def _operand(value: Any) -> Any:
    return as_cuda_array(value) if is_cuda_array(value) else np.asarray(value)


def _broadcast(array: DeviceArray, shape: _Shape) -> DeviceArray:
    strides = np.broadcast_to(array._array, shape).strides
    return array._viewing(np.lib.stride_tricks.as_strided(array._array, shape, strides))


def _reshaped(array: DeviceArray, shape: _Shape) -> DeviceArray | None:
    """A view with the elements in the same order, if there is one."""
    view = array._array.reshape(shape)
    is_view = np.may_share_memory(view, array._array) or not view.size
    return array._viewing(view) if is_view else None


class _Single(np.ndarray[Any, np.dtype[Any]]):
    """Numba gives one element for scalars. It converts to a number, as before NumPy 2.4."""

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())


class _Builder:
    def __init__(self, func: Any, **options: Any) -> None:
        given = {*options.pop("targetoptions", ()), *(name for name in options if options[name])}
        if unknown := given - {"identity", "nopython"}:
            raise TypeError(f"a ufunc on the GPU has no option {', '.join(sorted(unknown))}")
        self._function, self.__name__, self.__doc__ = func, func.__name__, func.__doc__
        self._compiled: dict[_Types, tuple[tuple[Any, ...], Any]] = {}
        """By the inputs' types: the declared type of each input and output, and the function."""

    def disable_compile(self) -> None:
        pass

    def build_ufunc(self) -> Any:
        return self

    def _refusal(self, types: _Types, reason: str) -> TypeError:
        return TypeError(f"{self.__name__} was given ({', '.join(map(str, types))}): {reason}")


class CUDAVectorize(_Builder):
    """Applies a function of numbers to each element."""

    def add(self, sig: Any) -> None:
        signature, function = as_signature(sig), jit(sig, device=True)(self._function)
        result = signature.return_type or _result_type(function, signature.args)
        types = tuple(each.dtype for each in signature.args)
        self._compiled[types] = (*signature.args, result), function

    def _chosen(self, args: Sequence[Any], given: _Types) -> _Types:
        """Arrays must match exactly. Scalars adapt, where that leaves one signature."""
        if given in self._compiled:
            return given
        is_scalar = [isinstance(arg, _SCALARS) for arg in args]
        fitting = [
            types
            for types in self._compiled
            if len(types) == len(args)
            and all(free or mine == its for free, mine, its in zip(is_scalar, given, types))
        ]
        if len(fitting) > 1:
            raise self._refusal(given, "ambiguous signature. Give the scalars NumPy types")
        if not fitting:
            raise self._refusal(given, "No matching version. Arrays must have the exact types")
        return fitting[0]

    def __call__(self, *args: Any, out: Any = None, stream: Any = 0) -> Any:
        operands = list(map(_operand, args))
        types = self._chosen(args, tuple(each.dtype for each in operands))
        declared, function = self._compiled[types]
        shape = np.broadcast_shapes(*(each.shape for each in operands))
        of_scalars = not shape and any(isinstance(arg, _SCALARS) for arg in args)
        shape = (1,) if of_scalars else shape
        flat, inputs = (math.prod(shape),), []
        for arg, operand, dtype in zip(args, operands, types):
            typed = operand if operand.dtype == dtype else np.array(arg, dtype)
            whole = _broadcast(to_device(typed, stream), shape)
            if (view := _reshaped(whole, flat)) is None:
                view = device_array(flat, dtype)
                view.reshape(shape).setitem(..., whole, stream)
            inputs.append(view)
        given = None if out is None else _operand(out)
        if given is not None and given.size != flat[0]:
            raise ValueError(f"output shape mismatch: {given.shape} for {shape}")
        in_place = _reshaped(given, flat) if isinstance(given, DeviceArray) else None
        result = device_array(flat, declared[-1].dtype) if in_place is None else in_place
        _store_results.forall(flat[0], stream=stream)(function, tuple(inputs), result)
        if given is None:
            if any(isinstance(each, DeviceArray) for each in operands):
                return result.reshape(shape)
            return result.reshape(shape).copy_to_host().view(_Single if of_scalars else np.ndarray)
        if not isinstance(given, DeviceArray):
            given[...] = result.copy_to_host(np.empty(flat, given.dtype)).reshape(given.shape)
        elif in_place is None:
            given.setitem(..., result.reshape(given.shape), stream)
        return out if given is out or not isinstance(given, DeviceArray) else given

    def reduce(self, arg: Any, stream: Any = 0) -> Any:
        """Folds by halves, as Numba does. So it overwrites a device array."""
        if arg.ndim != 1 or not len(arg):
            raise TypeError("Reduction on an empty array, or on one that is not 1D")
        values, left_over = auto_device(arg, stream)[0], []
        while len(values) > 1:
            half, odd = divmod(len(values), 2)
            left_over += [values[-1:]] * odd
            values = self(values[:half], values[half : 2 * half], out=values[:half], stream=stream)
        for last in reversed(left_over):
            self(values, last, out=values, stream=stream)
        return values.getitem(0, stream)


def _core_axes(side: str) -> list[list[str]]:
    return [re.findall(r"\w+", axes) for axes in re.findall(r"\((.*?)\)", side)]


class CUDAGUFuncVectorize(_Builder):
    """Applies a device function along the leading axes of its arguments."""

    def __init__(self, func: Callable[..., Any], sig: str, **options: Any) -> None:
        super().__init__(func, **options)
        self._inputs, self._outputs = map(_core_axes, sig.partition("->")[::2])
        if unknown := set().union(*self._outputs).difference(*self._inputs):
            raise NameError(f"undefined output symbols: {','.join(sorted(unknown))}")

    def add(self, sig: Any) -> None:
        signature = as_signature(sig)
        if signature.return_type not in (None, void):
            raise TypeError(f"guvectorized functions cannot return values: signature {sig} does")
        if len(signature.args) != len(self._inputs) + len(self._outputs):
            raise CompileError(f"the signature {sig} does not fit {self.__name__}")
        types = tuple(each.dtype for each in signature.args[: len(self._inputs)])
        self._compiled[types] = signature.args, jit(sig, device=True)(self._function)

    def _chosen(self, inputs: Sequence[Any]) -> _Types:
        """Without an exact match, Numba takes the first whose types are no wider than given."""
        given = tuple(each.dtype for each in inputs)
        narrower = (types for types in self._compiled if all(map(np.can_cast, types, given)))
        types = given if given in self._compiled else next(narrower, None)
        if types is None:
            raise self._refusal(given, "no matching signature")
        if any(isinstance(x, DeviceArray) and x.dtype != dtype for x, dtype in zip(inputs, types)):
            raise self._refusal(given, "a device array does not support .astype()")
        return types

    def _shapes(self, inputs: Sequence[Any]) -> tuple[_Shape, list[_Shape]]:
        """The leading axes, and the trailing ones of each input and output."""
        extents: dict[str, int] = {}
        for given, axes in zip(inputs, self._inputs):
            core = given.shape[given.ndim - len(axes) :] if given.ndim >= len(axes) else None
            if core is None or any(extents.setdefault(x, n) != n for x, n in zip(axes, core)):
                raise ValueError(f"the shape {given.shape} does not fit ({', '.join(axes)})")
        outer = [x.shape[: x.ndim - len(axes)] for x, axes in zip(inputs, self._inputs)]
        leading = max(outer, key=lambda shape: math.prod(shape) or math.inf)
        if any(shape not in (leading, (), (1,)) for shape in outer):
            raise ValueError(f"outer dimension mismatch: {', '.join(map(str, outer))}")
        cores = [tuple(extents[axis] for axis in axes) for axes in self._inputs + self._outputs]
        return leading, cores

    def __call__(self, *args: Any, out: Any = None, stream: Any = 0) -> Any:
        count = len(self._inputs)
        if out is not None and len(args) > count:
            raise ValueError("cannot specify argument 'out' as both positional and keyword")
        given = [*args[count:], *(out if isinstance(out, tuple) else () if out is None else [out])]
        if len(args) < count or len(given) not in (0, len(self._outputs)):
            raise TypeError(
                f"{self.__name__} takes {count} inputs and {len(self._outputs)} outputs"
            )
        inputs, outputs = list(map(_operand, args[:count])), list(map(_operand, given))
        on_device = any(isinstance(each, DeviceArray) for each in inputs + outputs)
        declared, function = self._compiled[self._chosen(inputs)]
        leading, cores = self._shapes(inputs)
        arrays = [
            x if isinstance(x, DeviceArray) else to_device(np.asarray(x, t.dtype, "C"), stream)
            for x, t in zip(inputs, declared)
        ]
        for output, type, core in zip(
            outputs or [None] * len(self._outputs), declared[count:], cores[count:]
        ):
            if output is not None and output.shape != leading + core:
                raise ValueError(f"output shape mismatch: {output.shape} for {leading + core}")
            if output is not None and output.dtype != type.dtype:
                raise TypeError(f"incompatible dtype: {type.dtype} vs. {output.dtype}")
            if output is None or not on_device:
                output = device_array(leading + core, type.dtype, stream=stream)
            is_host = isinstance(output, np.ndarray)
            arrays.append(to_device(np.asarray(output, order="C"), stream) if is_host else output)
        rows = math.prod(leading)
        stacks = map(_stack, arrays, declared, cores, [rows] * len(arrays))
        _call_on_rows.forall(rows, stream=stream)(function, tuple(stacks))
        results: list[Any] = arrays[count:]
        for output, result in zip(outputs, results):
            if isinstance(output, np.ndarray):
                output[...] = result.copy_to_host()
        results = outputs or [each if on_device else each.copy_to_host() for each in results]
        return results[0] if len(results) == 1 else tuple(results)


def _stack(array: DeviceArray, declared: Any, core: _Shape, rows: int) -> DeviceArray:
    """A view with one leading axis. A scalar that is declared as an array has one element."""
    core = core or (1,) * isinstance(declared, ArrayType)
    view = _reshaped(array, (1 if array.size == math.prod(core) else rows, *core))
    if view is None:
        raise NotImplementedError("joining this device array's leading axes would need a copy")
    return view if len(view) == rows else _broadcast(view, (rows, *core))


def _decorator(builder: Any, signatures: Any, *layout: str, **options: Any) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        ufunc = builder(function, *layout, **options)
        for signature in signatures if isinstance(signatures, list) else [signatures]:
            ufunc.add(signature)
        return ufunc

    return decorate


def vectorize(signatures: Any, target: str = "cuda", **options: Any) -> Callable[[Any], Any]:
    """Makes a function of numbers work on arrays, element by element."""
    return _decorator(CUDAVectorize, signatures, **options)


def guvectorize(
    signatures: Any, layout: str, target: str = "cuda", **options: Any
) -> Callable[[Any], Any]:
    """Makes a function of arrays with a layout such as `(n),(n)->()` work on stacks of them."""
    return _decorator(CUDAGUFuncVectorize, signatures, layout, **options)
