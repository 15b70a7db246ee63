"""`vectorize` and `guvectorize` with `target="cuda"`. Numba looks for its two builders here."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from simwarp.cuda.compiler import jit
from simwarp.cuda.devicearray import as_cuda_array, is_cuda_array
from simwarp.cuda.reduction import Reduce
from simwarp.cuda.threads import grid
from simwarp.device.device_array import DeviceArray, device_array, to_device
from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python.extending import Context, Tuple, Value, intrinsic
from simwarp.frontend.python.indexing import get_item
from simwarp.frontend.python.types import ArrayType, Signature, as_signature


@intrinsic
def _rows(ctx: Context, arrays: Tuple, index: Value) -> Value:
    return Tuple(tuple(get_item(ctx, array, index) for array in arrays.items))


@jit
def _store_results(function: Any, count: int, arrays: Any) -> None:
    if grid(1) < count:
        arrays[-1][grid(1)] = function(*_rows(arrays[:-1], grid(1)))


@jit
def _call_on_rows(function: Any, count: int, arrays: Any) -> None:
    if grid(1) < count:
        function(*_rows(arrays, grid(1)))


def _core_axes(side: str) -> list[list[str]]:
    return [re.findall(r"\w+", axes) for axes in re.findall(r"\((.*?)\)", side)]


class CUDAGUFuncVectorize:
    """Applies a device function along the leading axes of its arguments, which are broadcast."""

    _kernel = _call_on_rows

    def __init__(self, func: Callable[..., Any], sig: str, **options: Any) -> None:
        self._function, self.__name__, self.__doc__ = func, func.__name__, func.__doc__
        self._inputs, self._outputs = map(_core_axes, sig.partition("->")[::2])
        self._compiled: list[tuple[tuple[Any, ...], Any]] = []

    def _types(self, signature: Signature) -> tuple[Any, ...]:
        return signature.args

    def add(self, sig: Any) -> None:
        declared = self._types(as_signature(sig))
        if len(declared) != len(self._inputs) + len(self._outputs) or None in declared:
            raise CompileError(f"the signature {sig} does not fit {self.__name__}")
        self._compiled.append((declared, jit(sig, device=True)(self._function)))

    def disable_compile(self) -> None:
        pass

    def build_ufunc(self) -> CUDAGUFuncVectorize:
        return self

    def _chosen(self, inputs: Sequence[Any]) -> tuple[tuple[Any, ...], Any]:
        """The first signature that the arrays fit exactly, or else safely. Scalars adapt."""
        for casting in ("no", "safe"):
            for declared, function in self._compiled:
                rules: list[Any] = [casting if given.ndim else "same_kind" for given in inputs]
                if all(
                    map(np.can_cast, (x.dtype for x in inputs), (t.dtype for t in declared), rules)
                ):
                    return declared, function
        names = ", ".join(str(given.dtype) for given in inputs)
        raise TypeError(f"no signature of {self.__name__} takes ({names})")

    def _shapes(self, inputs: Sequence[Any]) -> tuple[tuple[int, ...], list[tuple[int, ...]]]:
        """The broadcast leading axes, and the trailing ones of each input and output."""
        extents: dict[str, int] = {}
        for given, axes in zip(inputs, self._inputs):
            core = given.shape[given.ndim - len(axes) :] if given.ndim >= len(axes) else None
            if core is None or any(extents.setdefault(x, n) != n for x, n in zip(axes, core)):
                raise ValueError(f"the shape {given.shape} does not fit ({', '.join(axes)})")
        leading = (x.shape[: x.ndim - len(axes)] for x, axes in zip(inputs, self._inputs))
        cores = [tuple(extents[axis] for axis in axes) for axes in self._inputs + self._outputs]
        return np.broadcast_shapes(*leading), cores

    def __call__(self, *args: Any, out: Any = None, stream: Any = 0) -> Any:
        count = len(self._inputs)
        given = [*args[count:], *(out if isinstance(out, tuple) else () if out is None else [out])]
        if len(args) < count or len(given) not in (0, len(self._outputs)):
            raise TypeError(
                f"{self.__name__} takes {count} inputs and {len(self._outputs)} outputs"
            )
        inputs = [as_cuda_array(x) if is_cuda_array(x) else np.asarray(x) for x in args[:count]]
        declared, function = self._chosen(inputs)
        leading, cores = self._shapes(inputs)
        rows, arrays = math.prod(leading), []
        for value, type, core in zip(
            [*inputs, *(given or [None] * len(self._outputs))], declared, cores
        ):
            shape = rows, *(core or (1,) * isinstance(type, ArrayType))
            if value is None:
                arrays.append(device_array(shape, type.dtype))
            else:
                whole = np.broadcast_to(np.asarray(value, type.dtype), leading + core)
                arrays.append(to_device(whole.reshape(shape)))
        self._kernel.forall(rows)(function, rows, tuple(arrays))
        results: list[Any] = [
            x.reshape(leading + core) for x, core in zip(arrays[count:], cores[count:])
        ]
        for destination, result in zip(given, results):
            destination[...] = result
        if not given and not any(isinstance(value, DeviceArray) for value in inputs):
            results = [result.copy_to_host()[()] for result in results]
        results = given or results
        return results[0] if len(results) == 1 else tuple(results)


class CUDAVectorize(CUDAGUFuncVectorize):
    """Applies a function of numbers to each element."""

    _kernel = _store_results

    def __init__(self, func: Callable[..., Any], **options: Any) -> None:
        super().__init__(func, "()" * func.__code__.co_argcount + "->()")

    def _types(self, signature: Signature) -> tuple[Any, ...]:
        return *signature.args, signature.return_type

    def reduce(self, arg: Any, stream: Any = 0) -> Any:
        values = to_device(arg)
        return Reduce(self._function)(values[1:], init=values[0])


def _decorator(builder: Any, signatures: Any, *layout: str) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        ufunc = builder(function, *layout)
        for signature in signatures if isinstance(signatures, list) else [signatures]:
            ufunc.add(signature)
        return ufunc

    return decorate


def vectorize(signatures: Any, target: str = "cuda") -> Callable[[Any], Any]:
    """Makes a function of numbers work on arrays, element by element."""
    return _decorator(CUDAVectorize, signatures)


def guvectorize(signatures: Any, layout: str, target: str = "cuda") -> Callable[[Any], Any]:
    """Makes a function of arrays with a layout such as `(n),(n)->()` work on stacks of them."""
    return _decorator(CUDAGUFuncVectorize, signatures, layout)
