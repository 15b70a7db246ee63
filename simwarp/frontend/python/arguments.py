"""How a launch's arguments become a kernel's parameters.

A kernel is compiled for the *forms* of its arguments: their types, and the few facts about their
values that let it compute indices in 32 bits.
"""

from __future__ import annotations

import enum
import struct
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from simwarp.device.array_arguments import ArgHint, as_array
from simwarp.device.tensor_map import TensorMap
from simwarp.diagnostics.errors import LaunchError
from simwarp.engine.address_map import Pointer
from simwarp.frontend.python import types
from simwarp.frontend.python.casts import truth
from simwarp.frontend.python.constants import alignment_of, capture, layout_of, number_type
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.expressions import is_ours
from simwarp.frontend.python.types import ArrayType, DType, Number, int64
from simwarp.frontend.python.values import (
    LARGE,
    SMALL,
    Array,
    Complex,
    Scalar,
    Tuple,
    Value,
    constant,
)
from simwarp.ir import Arg, Space

_SLOT = 8
"""Every number takes this many bytes of the parameter buffer."""
_INT64 = struct.Struct("<q")
_FLOAT64 = struct.Struct("<d")


class UnsupportedArgument(LaunchError):
    """Numba could not give it a type."""


class NumberForm(NamedTuple):
    type: Number
    small: bool = False


class ArrayForm(NamedTuple):
    dtype: DType
    ndim: int
    layout: str
    small: bool = True
    alignment: int = 16
    read_only: bool = False


class TupleForm(NamedTuple):
    items: tuple[Form, ...]
    kind: Any = None


class ConstantForm(NamedTuple):
    type: type
    value: Hashable
    end: int = 0
    """Where its bytes in the parameters end, if it has any."""


Form = NumberForm | ArrayForm | TupleForm | ConstantForm


def type_of(form: Form) -> Any:
    """The form without what Numba's types leave out."""
    match form:
        case NumberForm():
            return form.type
        case ArrayForm():
            return ArrayType(form.dtype, form.ndim, form.layout)
        case TupleForm():
            return tuple(map(type_of, form.items))
    return form.type


def form_of(declared: Any) -> Form:
    """A form that a declared type allows."""
    if isinstance(declared, tuple):
        return TupleForm(tuple(map(form_of, declared)))
    if isinstance(declared, ArrayType):
        return ArrayForm(declared.dtype, declared.ndim, declared.layout)
    if isinstance(declared, np.dtype):
        return ArrayForm(declared, 0, "C")
    return NumberForm(declared) if isinstance(declared, Number) else ConstantForm(type(None), None)


class Packer:
    """Lays out one launch's arguments."""

    def __init__(self) -> None:
        self.parameters = bytearray()
        self.pointers: list[Pointer] = []

    def pack(self, name: str, value: Any) -> Form:
        if type(value) is int and int64.low <= value <= int64.high:
            self.parameters += _INT64.pack(value)
            return NumberForm(int64, 0 <= value < SMALL)
        if type(value) is float:
            self.parameters += _FLOAT64.pack(value)
            return NumberForm(types.float64)
        if isinstance(value, np.void):  # a record, which the kernel may change
            return self._array(name, np.asarray(value), None)
        try:
            found = as_array(value)
        except LaunchError as error:
            raise LaunchError(f"argument {name}: {error}") from None
        if found is not None:
            return self._array(name, *found)
        if isinstance(value, ArgHint):
            return self.pack(name, value.value)
        if number := number_type(value):
            return self._number(value, number)
        if isinstance(value, tuple):
            items = tuple(self.pack(f"{name}[{place}]", item) for place, item in enumerate(value))
            return TupleForm(items, type(value) if hasattr(value, "_fields") else None)
        if isinstance(value, TensorMap):
            return self._tensor_map(name, value)
        is_constant = value is None or isinstance(value, enum.Enum | str | type | np.dtype)
        is_code = is_ours(type(value)) or hasattr(value, "py_func") or types.as_number_type(value)
        if (is_constant or is_code) and isinstance(value, Hashable):
            return ConstantForm(type(value), value)
        what = (
            f"{value}, which needs over 64 bits"
            if isinstance(value, int)
            else f"a {type(value).__name__}"
        )
        cure = ": pass a NumPy array or a tuple" if isinstance(value, list) else ""
        raise UnsupportedArgument(f"argument {name} is {what}, which a kernel cannot take{cure}")

    def _tensor_map(self, name: str, value: TensorMap) -> Form:
        self.parameters += bytes(-len(self.parameters) % 64)
        start, memory = len(self.parameters), as_array(value.array)
        assert memory is not None
        self.pointers.append(Pointer(start, name, *memory, copied=True))
        self.parameters += value.__simwarp_parameter__()[0]
        return ConstantForm(TensorMap, value._placed(start), len(self.parameters))

    def _number(self, value: Any, type: Number) -> Form:
        if type.kind in "biu":
            self.parameters += (int(value) % (1 << 64)).to_bytes(_SLOT, "little")
            return NumberForm(type, type.is_integer and 0 <= int(value) < SMALL)
        for part in (value.real, value.imag) if type.kind == "c" else (value,):
            self.parameters += np.array(part, type.part.dtype).tobytes().ljust(_SLOT, b"\0")
        return NumberForm(type)

    def _array(self, name: str, array: Any, allocation: Any) -> Form:
        dtype, numbers = array.dtype, array.shape + array.strides
        if not dtype.isnative:
            raise LaunchError(
                f"argument {name} has the byte order of another machine ({dtype.str}): "
                "convert it with .astype(x.dtype.newbyteorder('='))"
            )
        if not types.is_supported(dtype):
            raise UnsupportedArgument(f"argument {name}: Unsupported array dtype: {dtype}")
        if type(array) is not np.ndarray and hasattr(array, "mask"):
            raise UnsupportedArgument(f"argument {name} is a masked array: pass its .data")
        self.pointers.append(Pointer(len(self.parameters), name, array, allocation, copied=True))
        self.parameters += struct.pack(f"<8x{len(numbers)}q", *numbers)
        small = not numbers or (max(numbers) < SMALL and min(numbers) > -SMALL)
        read_only = not array.flags.writeable
        return ArrayForm(dtype, array.ndim, layout_of(array), small, alignment_of(array), read_only)


class Unpacker:
    """The values that a kernel sees in the buffer that `Packer` fills."""

    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self.offset = 0

    def _slot(self, type: Number, bounds: tuple[int, int] | None = None) -> Scalar:
        value = Scalar(type, Arg(0, 0), *(bounds or (type.low, type.high)))
        value.operand = Arg(self.offset, value.width // 8)
        self.offset += _SLOT
        return value

    def unpack(self, name: str, form: Form) -> Value:
        match form:
            case ConstantForm():
                self.offset = form.end or self.offset
                return capture(self.ctx, form.value)
            case TupleForm():
                items = (self.unpack(f"{name}[{n}]", item) for n, item in enumerate(form.items))
                return Tuple(tuple(items), form.kind)
            case ArrayForm():
                return self._array(name, form)
        type = form.type
        if type is types.boolean:
            return truth(self.ctx, self._slot(types.uint32))
        if type.kind == "c":
            return Complex(type, self._slot(type.part), self._slot(type.part))
        return self._slot(type, (0, min(type.high, SMALL - 1)) if form.small else None)

    def _array(self, name: str, form: ArrayForm) -> Array:
        most = (SMALL if form.small else LARGE) - 1
        base = self._slot(types.uint64)
        shape = tuple(self._slot(int64, (0, most)) for _ in range(form.ndim))
        strides = [self._slot(int64, (-most, most)) for _ in range(form.ndim)]
        if strides and form.layout != "A":
            strides[-1 if form.layout == "C" else 0] = constant(form.dtype.itemsize)
        return Array(
            name,
            form.dtype,
            Space.GLOBAL,
            base,
            shape,
            tuple(strides),
            form.layout,
            form.alignment,
            form.read_only,
        )
