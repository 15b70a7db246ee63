"""Triton's tensor descriptors that are made on the host."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from triton.tools.tensor_descriptor import TensorDescriptor

from simwarp.device.tensor_map import SWIZZLES, TensorMap, tensor_map_fields
from simwarp.diagnostics.errors import LaunchError
from simwarp.engine.async_state import TensorMapFields
from simwarp.ops.codes import TFLOAT32


def as_descriptor(given: TensorMap, base: Any) -> Any:
    """Triton's own class takes only PyTorch's tensors, so its tests are passed over."""
    descriptor, array = object.__new__(TensorDescriptor), given.elements
    strides = [stride // array.itemsize for stride in array.strides]
    vars(descriptor).update(base=base, shape=[*array.shape], strides=strides)
    vars(descriptor).update(block_shape=[*given.box], padding=given.fill)
    return descriptor


def tensor_map_of(name: str, given: Any, planned: Mapping[str, Any]) -> TensorMapFields:
    """With no address. The compiler has `planned` its box, swizzle and type."""
    rounds = getattr(given, "round_f32_to_tf32", False)
    try:
        return tensor_map_fields(
            TFLOAT32 if rounds else planned["elem_type"],
            given.shape,
            [stride * planned["elem_size"] for stride in given.strides[:-1]],
            planned["block_size"],
            SWIZZLES[planned["swizzle"]],
            given.padding,
        )
    except LaunchError as error:
        raise LaunchError(f"{name}: {error}") from None
