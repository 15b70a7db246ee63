"""`ElementwiseKernel` and `ReductionKernel`: the program's statements, in a kernel around them.

The kernel takes packed arrays, so an argument that is broadcast or strided goes as a copy.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from string import Template
from typing import Any, NamedTuple

import numpy as np

from simwarp.diagnostics.errors import SimwarpError, without_our_frames
from simwarp.hosts.cupy.arrays import apply, ndarray
from simwarp.hosts.cupy.creation import asarray
from simwarp.hosts.cupy.raw import RawKernel

_BLOCK = 128
_REDUCTION_BLOCK = 512
"""CuPy's, which sets the order of a sum."""
_INTEGERS = {"int8": "signed char", "int16": "short", "int32": "int", "int64": "long long"}
_C_TYPES = {
    **_INTEGERS,
    **{f"u{name}": f"unsigned {own.removeprefix('signed ')}" for name, own in _INTEGERS.items()},
    "bool": "bool",
    "float32": "float",
    "float64": "double",
}
_RAW = """template <class T, int N = 1> struct _Raw {
  static const int ndim = N;
  T* data;
  long long count, extents[N + !N];
  __device__ T& operator[](long long index) const { return data[index]; }
  template <class I> __device__ T& operator[](const I (&place)[N + !N]) const {
    long long index = 0;
    for (int axis = 0; axis < N; axis++) index = index * extents[axis] + place[axis];
    return data[index];
  }
  __device__ const long long* shape() const { return extents; }
  __device__ long long size() const { return count; }
};
"""
_REDUCTION = Template("""#define REDUCE(a, b) ($reduce)
#define POST_MAP(a) ($post_map)
__shared__ __align__(16) char _room[$block * sizeof(_type_reduce)];
_type_reduce* _part = (_type_reduce*)_room + threadIdx.x;
const long long _i = _thread / _lanes, _lane = _thread % _lanes, _results = _count / _lanes;
[[maybe_unused]] const _Raw<char> _out_ind{0, _results}, _in_ind{0, _results * _each};
_type_reduce _s = _type_reduce($identity);
for (long long _J = _lane; _i < _results && _J < _each; _J += _lanes) { _INPUTS
  _type_reduce _a = static_cast<_type_reduce>($map);
  _s = REDUCE(_s, _a);
}
for (int _half = _lanes / 2; _half; _half /= 2) {
  if (_lane >= _half && _lane < 2 * _half) *_part = _s;
  __syncthreads();
  if (_lane < _half) {
    _type_reduce _b = _part[_half];
    _s = REDUCE(_s, _b);
  }
}
if (_i < _results && !_lane) { _OUTPUTS
  POST_MAP(_s);
}""")


class _Parameter(NamedTuple):
    name: str
    type: str
    """A dtype's name, or one letter that stands for the type of an argument."""
    is_raw: bool


def _parameters(text: str) -> list[_Parameter]:
    listed = [each.split() for each in text.split(",") if each.strip()]
    if any(len(words) < 2 or words[:-2] not in ([], ["raw"]) for words in listed):
        raise ValueError(f"Syntax error: {text}")
    return [_Parameter(words[-1], words[-2], len(words) > 2) for words in listed]


def _c_type(dtype: np.dtype[Any]) -> str:
    if dtype.name not in _C_TYPES:
        raise SimwarpError(
            f"{dtype} in an ElementwiseKernel or a ReductionKernel is not implemented"
        )
    return _C_TYPES[dtype.name]


_compiled = lru_cache(256)(RawKernel)


class _Generated:
    _block = _BLOCK

    def __init__(
        self, inputs: str, outputs: str, name: str, preamble: str, options: Sequence[str]
    ) -> None:
        self._inputs, self._outputs = _parameters(inputs), _parameters(outputs)
        self._all = self._inputs + self._outputs
        self.name, self.preamble, self.options = name, preamble, tuple(options)
        self.nin, self.nout = len(self._inputs), len(self._outputs)

    def _types(self, args: Sequence[Any]) -> dict[str, np.dtype[Any]]:
        """By each name that the parameters use. An array's type prevails over a number's."""
        if len(args) not in (self.nin, self.nin + self.nout):
            raise TypeError(f"Wrong number of arguments for {self.name!r}: {len(args)} given")
        types = {each.type: np.dtype(each.type) for each in self._all if len(each.type) > 1}
        for parameter, value in sorted(zip(self._all, args), key=lambda p: not _is_array(p[1])):
            if not _is_array(value) and not np.isscalar(value):
                raise TypeError(f"Unsupported type {type(value)}")
            wanted = types.setdefault(parameter.type, np.result_type(value))
            if _is_array(value) and value.dtype != wanted:
                raise TypeError(f"Type is mismatched. {parameter.name} {value.dtype} {wanted}")
        if unknown := {each.type for each in self._all} - types.keys():
            raise TypeError(f"no argument gives the type {unknown.pop()}")
        return types

    def _launch(
        self, types: dict[str, Any], args: list[Any], count: int, places: tuple[str, str], body: str
    ) -> None:
        """`body` has `_INPUTS` and `_OUTPUTS` where they are named, at the indices in `places`. It
        runs in at least `count` threads."""
        declared, values, named = ["long long _count"], [count], ["", ""]
        for number, (parameter, value) in enumerate(zip(self._all, args)):
            is_output, name = number >= self.nin, parameter.name
            type = "const " * (not is_output) + _c_type(types[parameter.type])
            if not _is_array(value):
                declared.append(f"{type} {name}")
                values.append(types[parameter.type].type(value))
                continue
            numbers = [value.size, *value.shape] * parameter.is_raw
            sizes = [f"_size{place}_{name}" for place in range(len(numbers))]
            declared += [f"{type}* _data_{name}", *(f"long long {each}" for each in sizes)]
            values += [value, *numbers]
            element = f"{type}& {name} = _data_{name}[{places[is_output]}]; "
            whole = f"_Raw<{type}, {value.ndim}> {name}{{_data_{name}, {', '.join(sizes)}}}; "
            named[is_output] += "[[maybe_unused]] " + (whole if parameter.is_raw else element)
        letters = [f"typedef {_c_type(t)} {name};\n" for name, t in types.items() if len(name) == 1]
        source = (
            f"{_RAW}{''.join(letters)}{self.preamble}\n"
            f'extern "C" __global__ void {self.name}({", ".join(declared)}) {{\n'
            "long long _thread = blockIdx.x * (long long)blockDim.x + threadIdx.x;\n"
            f"{body.replace('_INPUTS', named[0]).replace('_OUTPUTS', named[1])}\n}}\n"
        )
        if count:
            kernel = _compiled(source, self.name, self.options)
            kernel((-(-count // self._block),), (self._block,), values)

    def _finish(self, outputs: Sequence[ndarray], packed: Sequence[ndarray]) -> Any:
        for output, written in zip(outputs, packed):
            if written is not output:
                output[...] = written
        return outputs[0] if self.nout == 1 else tuple(outputs)


def _is_array(value: Any) -> bool:
    return isinstance(value, ndarray)


def _packed(parameter: _Parameter, value: Any, shape: tuple[int, ...], axes: Any = None) -> Any:
    if not _is_array(value):
        return value
    if not parameter.is_raw and (value.shape != shape or axes):
        value = apply(np.broadcast_to, (value, shape)).transpose(axes or range(len(shape)))
    return asarray(value, order="C")


def _shapes(parameters: Sequence[_Parameter], args: Sequence[Any]) -> list[tuple[int, ...]]:
    return [
        value.shape for each, value in zip(parameters, args) if _is_array(value) and not each.is_raw
    ]


class ElementwiseKernel(_Generated):
    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        *,
        options: Sequence[str] = (),
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        super().__init__(in_params, out_params, name, preamble, options)
        self._no_return, self._return_tuple = no_return, return_tuple
        self._body = (
            "long long i = _thread;\nif (i >= _count) return;\n"
            "[[maybe_unused]] const _Raw<char> _ind{0, _count};\n"
            f"_INPUTS _OUTPUTS\n{loop_prep};\n"
            f"do {{\n{operation};\n}} while (0);\n{after_loop};"
        )

    @without_our_frames
    def __call__(self, *args: Any, size: int | None = None, block_size: int = _BLOCK) -> Any:
        types, shapes = self._types(args), _shapes(self._all, args)
        if (size is None) == (not shapes):
            raise ValueError("give `size` if, and only if, all the arrays are raw")
        shape = np.broadcast_shapes(*shapes) if size is None else (size,)
        outputs = args[self.nin :] or [ndarray(shape, types[each.type]) for each in self._outputs]
        if any(each != shape for each in _shapes(self._outputs, outputs)):
            raise ValueError("Out shape is mismatched")
        packed = [_packed(*each, shape) for each in zip(self._all, [*args[: self.nin], *outputs])]
        self._launch(types, packed, math.prod(shape), ("i", "i"), self._body)
        result = self._finish(outputs, packed[self.nin :])
        return None if self._no_return else tuple(outputs) if self._return_tuple else result


class ReductionKernel(_Generated):
    """As in CuPy, up to a block of threads take turns at a result's elements, and a tree joins
    their parts."""

    _block = _REDUCTION_BLOCK

    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: str | None,
        name: str = "reduce_kernel",
        reduce_type: str | None = None,
        reduce_dims: bool = True,
        preamble: str = "",
        options: Sequence[str] = (),
    ) -> None:
        super().__init__(in_params, out_params, name, preamble, options)
        self._reduce_type = reduce_type
        self._body = _REDUCTION.substitute(
            map=map_expr,
            reduce=reduce_expr,
            post_map=post_map_expr,
            identity="" if identity is None else identity,
            block=self._block,
        )
        self._all += [_Parameter(name, "int64", False) for name in ("_each", "_lanes")]

    @without_our_frames
    def __call__(
        self, *args: Any, out: Any = None, axis: Any = None, keepdims: bool = False
    ) -> Any:
        inputs, outputs = args[: self.nin], args[self.nin :] or ([] if out is None else [out])
        types = self._types([*inputs, *outputs])
        shape = np.broadcast_shapes(*_shapes(self._inputs, inputs))
        every = range(len(shape))
        reduced = np.lib.array_utils.normalize_axis_tuple(
            every if axis is None else axis, len(shape)
        )
        kept = [each for each in every if each not in reduced]
        result = tuple(shape[n] if n in kept else 1 for n in every if keepdims or n in kept)
        outputs = outputs or [ndarray(result, types[each.type]) for each in self._outputs]
        if any(each.shape != result for each in outputs):
            raise ValueError("Out shape is mismatched")
        packed = [_packed(*each, shape, [*kept, *reduced]) for each in zip(self._inputs, inputs)]
        written = [asarray(each, order="C") for each in outputs]
        summed = self._reduce_type or _c_type(types[self._outputs[0].type])
        body = f"typedef {summed} _type_reduce;\n{self._body}"
        each = math.prod(shape[n] for n in reduced)
        lanes = min(1 << max(each - 1, 0).bit_length(), self._block)
        values, places = [*packed, *written, each, lanes], ("_i * _each + _J", "_i")
        self._launch(types, values, math.prod(result) * lanes, places, body)
        return self._finish(outputs, written)
