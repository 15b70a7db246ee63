"""Operators that the CPU runs in another way, where it lacks the GPU's or is far slower at it."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_map_only

from simwarp.hosts.torch.rules import tensors_in

_PRODUCTS = {
    *("matmul", "mm", "bmm", "addmm", "baddbmm", "linear", "einsum"),
    *("conv1d", "conv2d", "conv3d"),
}


def _in_float32(function: Any, *args: Any, **kwargs: Any) -> Any:
    """A GPU sums 16-bit products in float32. Most CPUs are fifty times faster so, too."""
    kinds = {tensor.dtype for tensor in tensors_in([*args, *kwargs.values()])}
    if kinds not in ({torch.half}, {torch.bfloat16}) or kwargs.get("out") is not None:
        return function(*args, **kwargs)
    result_type = kwargs.pop("out_dtype", None) or kinds.pop()
    if args and isinstance(args[-1], torch.dtype):
        args, result_type = args[:-1], args[-1]
    args, kwargs = tree_map_only(torch.Tensor, torch.Tensor.float, (args, kwargs))
    return function(*args, **kwargs).to(result_type)


def _by_any_kernel(function: Any, *args: Any, **kwargs: Any) -> Any:
    """The program may have allowed only kernels that a GPU has."""
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]):
        return function(*args, **kwargs)


def for_device(function: Any, name: str) -> Any:
    if name == "scaled_dot_product_attention":
        return partial(_by_any_kernel, function)
    return partial(_in_float32, function) if name in _PRODUCTS else function
