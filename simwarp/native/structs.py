"""C structures that Python, jitted code and generated code all read, each declared once.

A field is `int` (64 bits), `Int32`, `float`, a pointer (a `Struct` or array class, quoted if it is
defined later), or `Annotated[pointer class, n]` for n elements held in place. In jitted code a
pointer can be indexed as in C and is false when null. In Python it reads as an address: see `view`.
"""

import ctypes
import inspect
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeVar, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

Int32 = Annotated[int, ctypes.c_int32]


class PointerClass(type):
    """Lets Numba recognise the array classes."""


class Array(metaclass=PointerClass):
    """A pointer to integers. Jitted code sees each as 64 bits, and cuts what it stores."""

    element: ClassVar[Any]

    if TYPE_CHECKING:

        def __getitem__(self, index: int) -> int: ...
        def __setitem__(self, index: int, value: int) -> None: ...


class Bytes(Array):
    element = ctypes.c_uint8


class UInt16s(Array):
    element = ctypes.c_uint16


class Int32s(Array):
    element = ctypes.c_int32


class UInt32s(Array):
    element = ctypes.c_uint32


class Int64s(Array):
    element = ctypes.c_int64


class Floats(metaclass=PointerClass):
    """A pointer to doubles."""

    element = ctypes.c_double

    if TYPE_CHECKING:

        def __getitem__(self, index: int) -> float: ...
        def __setitem__(self, index: int, value: float) -> None: ...


def _ctype(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        base, detail = get_args(annotation)
        return getattr(base, "element", base) * detail if isinstance(detail, int) else detail
    return ctypes.c_double if annotation is float else ctypes.c_int64


if TYPE_CHECKING:
    from _ctypes import _PyCStructType
else:
    _PyCStructType = type(ctypes.Structure)


class StructClass(_PyCStructType):
    def __init__(cls, *args: Any) -> None:
        super().__init__(*args)
        if fields := inspect.get_annotations(cls):
            cls._fields_ = [(name, _ctype(annotation)) for name, annotation in fields.items()]


class Struct(ctypes.Structure, metaclass=StructClass):
    def fill(self, **fields: Any) -> Self:
        """Sets fields. An array or structure is pointed at, and lives as long as this does."""
        for name, value in fields.items():
            if isinstance(value, np.ndarray | Struct):
                vars(self)[f"_{name}"] = value
                value = address_of(value)
            getattr(type(self), name).__set__(self, value)
        return self

    if TYPE_CHECKING:

        def __getitem__(self, index: int) -> Self: ...


S = TypeVar("S", bound=Struct)


def address_of(value: "Struct | NDArray[Any]") -> int:
    if isinstance(value, np.ndarray):
        # PyArray_DATA, whose place NumPy's ABI fixes. `value.ctypes` takes ten times as long.
        return ctypes.c_size_t.from_address(id(value) + object.__basicsize__).value
    return ctypes.addressof(value)


def view(kind: type[S], pointer: Any, index: int = 0) -> S:
    """In Python, the structure that a pointer field points at."""
    return kind.from_address(pointer + index * ctypes.sizeof(kind))


def view_array(dtype: Any, pointer: Any, count: int) -> NDArray[Any]:
    """In Python, the elements that a pointer field points at. Nothing is copied."""
    size = np.dtype(dtype).itemsize * count
    return np.frombuffer((ctypes.c_char * size).from_address(pointer), dtype)


def aligned_bytes(size: int) -> NDArray[np.uint8]:
    """Zeros that start on a cache line."""
    spare = np.zeros(size + 64, np.uint8)
    start = -address_of(spare) % 64
    return spare[start : start + size]
