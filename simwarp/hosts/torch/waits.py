"""The operators that make the host wait for the stream, as `set_sync_debug_mode` shows on a GPU."""

from __future__ import annotations

from typing import Any

import torch

from simwarp.hosts.torch.mixing import INDEXING, is_a_count
from simwarp.hosts.torch.placement import is_on_device
from simwarp.hosts.torch.rules import tensors_in

_ALWAYS = {
    *("item", "tolist", "__bool__", "__int__", "__float__", "__complex__", "__index__"),
    *("_local_scalar_dense", "is_nonzero", "equal", "allclose", "nonzero", "argwhere"),
    *("masked_select", "_unique2", "unique_dim", "unique_consecutive", "bincount", "histc"),
    *("one_hot", "to_sparse", "to_sparse_csr", "inverse", "cholesky", "svd"),
    *(f"linalg_{name}" for name in ("inv", "solve", "svd", "cholesky", "eig", "eigh", "lstsq")),
    *("tensor", "new_tensor", "as_tensor", "asarray"),
}
"""For a result, its size or its status, or for a copy from pageable memory."""
_TAKE_SIZES = {
    *("zeros", "ones", "empty", "full", "arange", "new_zeros", "new_empty", "rand", "randn"),
    *("view", "reshape", "narrow", "expand", "repeat", "select", "topk", "split_with_sizes"),
}


def _indexing_waits(name: str, tensor: Any, index: Any, *value: Any) -> bool:
    parts = index if isinstance(index, tuple) else (index,)
    ends = [end for part in parts if type(part) is slice for end in (part.start, part.stop)]
    picks = list(tensors_in(parts))
    if any(type(part) is list for part in parts) or any(map(is_on_device, tensors_in(ends))):
        return True
    if any(is_on_device(pick) == (not pick.dim()) for pick in picks):  # read back, or copied over
        return True
    has_mask = any(pick.dtype is torch.bool for pick in picks)
    if name != "__setitem__" or isinstance(value[0], torch.Tensor):
        return has_mask or not all(map(is_on_device, tensors_in(value)))
    # A number fills a slice or a mask. For anything else it is first copied to the device.
    is_element = len(parts) == tensor.dim() and all(type(part) is int for part in parts)
    return is_element or (bool(picks) and not has_mask)


def makes_host_wait(name: str, args: Any, kwargs: Any, on_device: bool, placed: list[bool]) -> bool:
    if not on_device:
        return any(placed)
    if name in INDEXING and len(args) > 1:
        return _indexing_waits(name, *args)
    if name in _TAKE_SIZES:
        return any(is_a_count(each) and is_on_device(each) for each in tensors_in(args[-2:]))
    if name == "repeat_interleave":
        has_counts = len(placed) > 1 or len(args) + len(kwargs) == 1
        return has_counts and kwargs.get("output_size") is None
    if name == "normal":
        return isinstance(kwargs.get("std", args[-1] if args else None), torch.Tensor)
    return name in _ALWAYS or (name == "where" and len(args) == 1 and not kwargs)
