"""The types of values in a kernel, and the ways users spell them."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import Any

import attrs
import numpy as np

from simwarp.diagnostics.errors import CompileError
from simwarp.ir import TYPES, Type

DType = np.dtype[Any]


class _Spelled:
    """Numba's notation: `float32[:, ::1]` is an array, and `float32(int32)` a signature."""

    name: str

    @property
    def dtype(self) -> DType:
        raise CompileError(f"there are no values of the type {self}")

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return named_type, (self.name,)

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> ArrayType:
        steps = [axis.step for axis in (axes if isinstance(axes, tuple) else (axes,))]
        layout = "C" if steps[-1:] == [1] else "F" if steps[:1] == [1] else "A"
        return ArrayType(self.dtype, len(steps), layout)

    def __call__(self, *args: Any) -> Any:
        if all(isinstance(arg, _Spelled | ArrayType) for arg in args):
            return Signature(self, args)
        return self.dtype.type(*args)


@attrs.frozen(eq=False, repr=False, getstate_setstate=False)
class Number(_Spelled):
    name: str
    bits: int
    kind: str
    """NumPy's letter, or "p" for a pair of 16-bit floats in one word."""
    ir: Type
    """Of the value; for a complex number, of each part."""
    low: int = 0
    high: int = 0

    @cached_property
    def dtype(self) -> DType:
        if self.kind == "p":
            return _fields(self.name, self.part, "xy")
        if self.name == "bfloat16":
            import ml_dtypes  # noqa: F401  (it is slow to load, and teaches NumPy the name)
        return np.dtype(self.name)

    @property
    def is_integer(self) -> bool:
        return self.kind in "iu"

    @property
    def part(self) -> Number:
        """The type of each half of a complex number or a pair."""
        if self.kind == "p":
            return NUMBERS["float16" if self.name == "half2" else "bfloat16"]
        return NUMBERS[f"float{self.bits // 2}"] if self.kind == "c" else self


@attrs.frozen(eq=False, repr=False, getstate_setstate=False)
class Vector(_Spelled):
    """One of CUDA's short vectors, such as `float32x4`."""

    name: str
    part: Number
    _fields: tuple[str, ...]

    @cached_property
    def dtype(self) -> DType:
        return _fields(self.name, self.part, "".join(self._fields))


@attrs.frozen(eq=False, repr=False, getstate_setstate=False)
class Void(_Spelled):
    name: str


@attrs.frozen
class ArrayType:
    dtype: DType
    ndim: int
    layout: str
    """C, F, or A for any strides."""

    def __str__(self) -> str:
        return f"array({element_type(self.dtype) or self.dtype}, {self.ndim}d, {self.layout})"


@attrs.frozen
class Signature:
    return_type: Any
    """None if it is to be inferred."""
    args: tuple[Any, ...]


def _fields(name: str, part: Number, axes: str) -> DType:
    # The names keep these apart from a user's records, which are references and not values.
    return np.dtype([(f"{name}_{axis}", part.dtype) for axis in axes])


def _integer(name: str) -> Number:
    dtype, limits = np.dtype(name), np.iinfo(name)
    ir = TYPES[f"{'s' if dtype.kind == 'i' else 'u'}{limits.bits}"]
    return Number(name, limits.bits, dtype.kind, ir, int(limits.min), int(limits.max))


void = Void("void")
boolean = Number("bool", 8, "b", TYPES["pred"], 0, 1)
SIGNED = int8, int16, int32, int64 = tuple(_integer(f"int{8 << n}") for n in range(4))
UNSIGNED = uint8, uint16, uint32, uint64 = tuple(_integer(f"uint{8 << n}") for n in range(4))
float16 = Number("float16", 16, "f", TYPES["f16"])
bfloat16 = Number("bfloat16", 16, "f", TYPES["bf16"])
float32 = Number("float32", 32, "f", TYPES["f32"])
float64 = Number("float64", 64, "f", TYPES["f64"])
complex64 = Number("complex64", 64, "c", TYPES["f32"])
complex128 = Number("complex128", 128, "c", TYPES["f64"])
half2 = Number("half2", 32, "p", TYPES["f16x2"])
bfloat16x2 = Number("bfloat16x2", 32, "p", TYPES["bf16x2"])

INTEGERS = SIGNED + UNSIGNED
REALS = (float32, float64)
HALVES = (float16, bfloat16)
COMPLEXES = (complex64, complex128)
PAIRS = (half2, bfloat16x2)
NUMBERS = {type.name: type for type in (boolean, *INTEGERS, *REALS, *HALVES, *COMPLEXES, *PAIRS)}
VECTORS = {
    name: Vector(name, part, tuple("xyzw"[:count]))
    for part in INTEGERS + REALS
    for count in range(1, 5)
    for name in [f"{part}x{count}"]
}

SPELLINGS: dict[str, Any] = {
    **NUMBERS,
    **{f"{type.kind}{type.bits // 8}": type for type in (*INTEGERS, *REALS, *COMPLEXES, float16)},
    **dict.fromkeys(("void", "none"), void),
    **dict.fromkeys(("boolean", "bool_", "b1"), boolean),
    **dict.fromkeys(("intp", "int_", "long_", "longlong"), int64),
    **dict.fromkeys(("uintp", "uint", "ulong", "ulonglong"), uint64),
    "byte": uint8,
    "char": int8,
    "uchar": uint8,
    "short": int16,
    "ushort": uint16,
    "intc": int32,
    "uintc": uint32,
    "double": float64,
    "UniTuple": lambda type, count: (type,) * count,
    "Tuple": tuple,
    "Array": lambda type, ndim, layout: ArrayType(type.dtype, ndim, layout),
}
"""The names that a signature in a string may use."""


def named_type(name: str) -> Any:
    return VECTORS.get(name) or SPELLINGS[name]


@lru_cache(maxsize=256)
def element_type(dtype: DType) -> Number | Vector | None:
    """What an element of such an array is read as; None for a record."""
    name = dtype.names[0].removesuffix("_x") if dtype.names else dtype.name
    found = NUMBERS.get(name) or VECTORS.get(name)
    return found if found and found.dtype == dtype else None


def is_supported(dtype: DType) -> bool:
    """A record may have any fields, as long as the kernel leaves the strange ones alone."""
    return element_type(dtype) is not None or (dtype.names is not None and not dtype.hasobject)


def _is_numba_type(spelling: Any) -> bool:
    return any(
        base.__name__ == "Type" and base.__module__.startswith("numba.")
        for base in type(spelling).__mro__
    )


def as_number_type(spelling: Any) -> Number | None:
    """The type that one of ours, Numba's or NumPy's scalar types stands for."""
    if isinstance(spelling, Number):
        return spelling
    if isinstance(spelling, type) and issubclass(spelling, np.generic):
        return NUMBERS.get(spelling.__name__) or NUMBERS.get(np.dtype(spelling).name)
    return NUMBERS.get(spelling.name) if _is_numba_type(spelling) else None


def as_dtype(spelling: Any) -> DType:
    """The element type that a type, a dtype or a string names."""
    known = spelling if isinstance(spelling, Vector) else as_number_type(spelling)
    if isinstance(spelling, str):
        known = NUMBERS.get(spelling)
    if known is not None:
        return known.dtype
    if _is_numba_type(spelling) and not hasattr(spelling, "fields"):
        raise CompileError(f"arrays of the Numba type {spelling} are not supported")
    try:
        dtype: DType = np.dtype(spelling)
    except (TypeError, ValueError):
        raise CompileError(f"Invalid NumPy dtype specified: {spelling!r}") from None
    if not is_supported(dtype):
        raise CompileError(f"arrays of {dtype} are not supported")
    return dtype


def _declared(spelling: Any) -> Any:
    """A Number, an ArrayType, a record's dtype, void, or a tuple of these."""
    if isinstance(spelling, _Spelled | ArrayType):
        return spelling
    if isinstance(spelling, tuple):
        return tuple(map(_declared, spelling))
    if number := as_number_type(spelling):
        return number
    if _is_numba_type(spelling):
        if spelling.name == "none":
            return void
        if hasattr(spelling, "layout"):
            return ArrayType(as_dtype(spelling.dtype), spelling.ndim, spelling.layout)
        if hasattr(spelling, "types"):
            return _declared(tuple(spelling.types))
        if hasattr(spelling, "fields"):
            return as_dtype(spelling)
    raise CompileError(f"the type {spelling!r} is not supported in a signature")


def as_signature(spelling: Any) -> Signature:
    """From a string, a tuple of argument types, or a signature of ours or Numba's."""
    if isinstance(spelling, str):
        try:
            spelling = eval(spelling, {"__builtins__": {}}, SPELLINGS)
        except Exception as error:
            raise CompileError(f"cannot read the signature {spelling!r}: {error}") from None
    if hasattr(spelling, "return_type"):
        result = spelling.return_type
        return Signature(result if result is None else _declared(result), _declared(spelling.args))
    return Signature(None, _declared(spelling if isinstance(spelling, tuple) else (spelling,)))
