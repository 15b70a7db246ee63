"""The host's description of a tensor, and of the box that one copy moves."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.device.array_arguments import as_array
from simwarp.diagnostics.errors import LaunchError
from simwarp.engine.async_state import ELEMENT_TYPES, MAX_RANK, TensorMapFields
from simwarp.ir.addresses import PARAM_ADDRESS
from simwarp.native.structs import address_of

SWIZZLES = (0, 32, 64, 128)
_MOST_BOX = 256


def swizzled(offset: Any, swizzle: Any) -> Any:
    """Where a swizzle of 0, 32, 64 or 128 bytes puts a byte of a tile that is aligned to 1,024.
    It works on the host too."""
    if swizzle not in SWIZZLES:
        raise ValueError("a swizzle is 0, 32, 64 or 128 bytes")
    return offset ^ (((offset >> 7) & max(swizzle // 16 - 1, 0)) << 4)


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise LaunchError(f"TensorMap: {rule}")


def _extents(box: Any) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, box))
    except TypeError:
        raise LaunchError(f"TensorMap: the box is a tuple of integers, not {box!r}") from None


@attrs.frozen
class PlacedTensorMap:
    """What a Python kernel sees of a `TensorMap` argument. All of it is constant."""

    address: int
    dtype: np.dtype[Any]
    box: tuple[int, ...]
    swizzle: int

    @property
    def box_bytes(self) -> int:
        """What an mbarrier counts for one box."""
        return math.prod(self.box) * self.dtype.itemsize


@attrs.frozen(eq=False)
class TensorMap:
    """What `cuTensorMapEncodeTiled` makes. Pass it to a kernel as an argument.

    `box` is in the order of `array.shape`, so (rows, columns), whereas the coordinates of a copy go
    innermost first, as in PTX. `swizzle` is 0, 32, 64 or 128 bytes. Elements outside the array are
    loaded as `fill`.
    """

    array: Any = attrs.field(repr=False)
    box: tuple[int, ...] = attrs.field(converter=_extents)
    swizzle: int = attrs.field(default=0, kw_only=True)
    fill: Literal["zero", "nan"] = attrs.field(default="zero", kw_only=True)

    def __attrs_post_init__(self) -> None:
        found = as_array(self.array)
        if found is None:
            raise LaunchError(
                f"TensorMap: it describes an array, not a {type(self.array).__name__}"
            )
        array, allocation = found
        self._check_tensor(array)
        if allocation is not None:  # a host array gets an aligned address at each launch
            offset = address_of(array) - allocation.host
            _require(offset % 16 == 0, f"the view starts at byte {offset}, not a multiple of 16")
        self._check_box(array)

    def _check_tensor(self, array: NDArray[Any]) -> None:
        dtype = array.dtype
        is_number = dtype.kind in "biuf" or dtype.type.__module__ == "ml_dtypes"
        _require(
            is_number and dtype.isnative and dtype.itemsize in (1, 2, 4, 8),
            f"elements are numbers of 1, 2, 4 or 8 bytes, not {dtype}",
        )
        _require(1 <= array.ndim <= MAX_RANK, f"the array has {array.ndim} dimensions, not 1 to 5")
        _require(
            all(1 <= extent <= 1 << 32 for extent in array.shape),
            f"each dimension is from 1 to 2**32, but the shape is {array.shape}",
        )
        _require(
            array.strides[-1] == dtype.itemsize or array.shape[-1] == 1,
            "the elements of a row must be adjacent: pass np.ascontiguousarray(x)",
        )
        for stride in array.strides[:-1]:
            _require(
                stride % 16 == 0 and 0 <= stride < 1 << 40,
                f"a stride is a multiple of 16 bytes below 2**40, not {stride}: pad the rows",
            )
        _require(self.fill in ("zero", "nan"), f"fill is 'zero' or 'nan', not {self.fill!r}")
        _require(
            self.fill == "zero" or (dtype.name in ELEMENT_TYPES and "float" in dtype.name),
            f"a fill of NaN needs floats of 16 bits or more, not {dtype}",
        )

    def _check_box(self, array: NDArray[Any]) -> None:
        box, swizzle = self.box, self.swizzle
        _require(len(box) == array.ndim, f"the box {box} must have {array.ndim} dimensions")
        _require(
            all(1 <= extent <= _MOST_BOX for extent in box),
            f"each side of the box is from 1 to {_MOST_BOX}, but it is {box}",
        )
        width = box[-1] * array.itemsize
        _require(width % 16 == 0, f"a row of the box is a multiple of 16 bytes, not {width}")
        _require(swizzle in SWIZZLES, f"swizzle is 0, 32, 64 or 128 bytes, not {swizzle!r}")
        _require(
            not swizzle or width <= swizzle,
            f"a row of the box has {width} bytes, more than the swizzle's {swizzle}",
        )

    @property
    def elements(self) -> NDArray[Any]:
        """The array's memory, as a NumPy array."""
        found = as_array(self.array)
        assert found is not None
        return found[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the array's elements."""
        return self.elements.dtype

    def _placed(self, offset: int) -> PlacedTensorMap:
        """At this offset in the parameters, which is a multiple of 64."""
        return PlacedTensorMap(PARAM_ADDRESS + offset, self.dtype, self.box, self.swizzle)

    def __simwarp_parameter__(self) -> tuple[bytes, list[tuple[int, Any]]]:
        array = self.elements
        name = self.dtype.name if self.dtype.name in ELEMENT_TYPES else f"uint{8 * array.itemsize}"
        fields = TensorMapFields(
            global_stride=array.strides[-2::-1],
            global_dim=array.shape[::-1],
            box_dim=self.box[::-1],
            element_stride=(1,) * array.ndim,
            rank=array.ndim - 1,
            elemtype=ELEMENT_TYPES.index(name),
            swizzle_mode=SWIZZLES.index(self.swizzle),
            fill_mode=self.fill == "nan",
        )
        return bytes(fields), [(0, self.array)]


def tensor_map_fields(
    elemtype: int,
    shape: Sequence[int],
    strides: Sequence[int],
    box: Sequence[int],
    swizzle: int,
    fill: Literal["zero", "nan"],
) -> TensorMapFields:
    """Of a tensor that is known only by its layout, and so with no address. The innermost
    dimension is last, and has no stride."""
    one = np.empty(1, ELEMENT_TYPES[elemtype])
    try:
        bits = one.view(f"u{one.itemsize}")
        never_read = np.lib.stride_tricks.as_strided(bits, shape, [*strides, one.itemsize])
    except (OverflowError, ValueError) as error:
        raise LaunchError(str(error)) from None
    described = TensorMap(never_read.view(one.dtype), box, swizzle=swizzle, fill=fill)
    fields = TensorMapFields.from_buffer_copy(described.__simwarp_parameter__()[0])
    fields.elemtype = elemtype
    return fields
