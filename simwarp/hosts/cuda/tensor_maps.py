"""The driver's tensor maps, by the rules of `TensorMap`."""

from __future__ import annotations

import ml_dtypes  # noqa: F401 (gives NumPy the name bfloat16)

from simwarp.device.tensor_map import SWIZZLES, tensor_map_fields
from simwarp.diagnostics.errors import LaunchError
from simwarp.engine.async_state import MAX_RANK
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.standin.declarations import enumerator
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import Failure, NotServed, api

_PTX_TYPES = (0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 11, 12)
"""By the driver's number."""
_LONGEST_STEP = 8


def _check_served(enum: str, value: int, served: int) -> None:
    name = enumerator(enum, value)
    require(name, f"{value} is no {enum}")
    if value >= served:
        raise NotServed(f"{name} is not implemented")


def _check_addresses(result: Pointer, address: int) -> None:
    require(result.address % 64 == 0, "the map's own address is not a multiple of 64")
    require(address % 16 == 0, "the tensor's address is not a multiple of 16")


@api("cuTensorMapEncodeTiled")
def encode(
    cuda: Context,
    result: Pointer,
    element: int,
    rank: int,
    address: int,
    shape: Pointer,
    strides: Pointer,
    box: Pointer,
    steps: Pointer,
    interleave: int,
    swizzle: int,
    promotion: int,
    fill: int,
) -> None:
    _check_served("CUtensorMapDataType", element, len(_PTX_TYPES))
    _check_served("CUtensorMapInterleave", interleave, 1)
    _check_served("CUtensorMapSwizzle", swizzle, len(SWIZZLES))
    _check_served("CUtensorMapFloatOOBfill", fill, 2)
    _check_addresses(result, address)
    require(1 <= rank <= MAX_RANK, f"the rank is {rank}, and not 1 to {MAX_RANK}")
    require(all(1 <= step <= _LONGEST_STEP for step in steps.several(rank)), "a step is not 1 to 8")
    layout = shape.several(rank)[::-1], strides.several(rank - 1)[::-1], box.several(rank)[::-1]
    try:
        fields = tensor_map_fields(
            _PTX_TYPES[element], *layout, SWIZZLES[swizzle], "nan" if fill else "zero"
        )
    except LaunchError as error:
        raise Failure(Error.INVALID_VALUE, str(error)) from None
    fields.global_address = address
    for axis, step in list(enumerate(steps.several(rank)))[1:]:  # a row's step is passed over
        fields.element_stride[axis] = step
    cuda.process.write(result.address, bytes(fields))


@api("cuTensorMapReplaceAddress")
def replace_address(cuda: Context, result: Pointer, address: int) -> None:
    _check_addresses(result, address)
    result.to("uint64_t").set(address)
