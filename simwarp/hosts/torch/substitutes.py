"""Operators that the CPU runs in another way, where it lacks the GPU's or is far slower at it."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_map_only

from simwarp.hosts.torch.rules import tensors_in

_SUMS = {
    *("matmul", "mm", "bmm", "addmm", "baddbmm", "linear", "einsum"),
    *(f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in "123"),
    *("layer_norm", "group_norm", "rms_norm", "batch_norm", "instance_norm"),
    *("embedding", "nll_loss_nd", "cross_entropy_loss"),
}
"""A GPU makes their sums, and those of their gradients, in float32. For 16-bit floats, the CPU
either does not, or is fifty times slower."""
_RUNNING_STATISTICS = slice(3, 5)


def _widened(tensor: Any) -> Any:
    return tensor.float() if tensor.is_floating_point() else tensor


def _sums_its_gradient(table: Any, *options: Any, sparse: bool = False, **_: Any) -> bool:
    """For an embedding, whose third option is `sparse`."""
    return table.requires_grad and torch.is_grad_enabled() and not (sparse or any(options[2:]))


def _in_float32(function: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    floats = [each for each in tensors_in([*args, *kwargs.values()]) if each.is_floating_point()]
    kinds = {each.dtype for each in floats}
    if kinds not in ({torch.half}, {torch.bfloat16}) or kwargs.get("out") is not None:
        return function(*args, **kwargs)
    if name == "embedding" and not _sums_its_gradient(floats[0], *args[2:], **kwargs):
        return function(*args, **kwargs)
    result_type = kwargs.pop("out_dtype", None) or kinds.pop()
    if args and isinstance(args[-1], torch.dtype):
        args, result_type = args[:-1], args[-1]
    wide, kwargs = tree_map_only(torch.Tensor, _widened, (args, kwargs))
    result = function(*wide, **kwargs)
    if name in ("batch_norm", "instance_norm"):
        for own, updated in zip(args[_RUNNING_STATISTICS], wide[_RUNNING_STATISTICS]):
            if own is not None:
                own.data.copy_(updated)
    return result.to(result_type)


def _by_any_kernel(function: Any, *args: Any, **kwargs: Any) -> Any:
    """The program may have allowed only kernels that a GPU has."""
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]):
        return function(*args, **kwargs)


def for_device(function: Any, name: str) -> Any:
    if name == "scaled_dot_product_attention":
        return partial(_by_any_kernel, function)
    return partial(_in_float32, function, name) if name in _SUMS else function
