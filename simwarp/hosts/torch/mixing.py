"""Calls with tensors of both the host and the device."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from simwarp.hosts.torch.placement import is_on_device
from simwarp.hosts.torch.rules import tensors_in

_FOLLOW_THE_FIRST = {
    *("view_as", "expand_as", "reshape_as", "resize_as_", "tensor_split", "split", "new_tensor"),
    *("_pack_padded_sequence", "_pad_packed_sequence", "ctc_loss", "copy_", "_foreach_copy_"),
    *("lstm", "gru", "rnn_tanh", "rnn_relu", "broadcast_tensors"),
}
"""Their other tensors may be, or must be, on the host."""
_TAKE_NO_NUMBERS = {"stack", "cat", "equal", "clamp", "clamp_", "clip", "clip_"}
INDEXING = {"__getitem__", "__setitem__", "index", "index_put", "index_put_", "_index_put_impl_"}


def mixed_devices() -> RuntimeError:
    return RuntimeError(
        "Expected all tensors to be on the same device, but found at least two devices, "
        "cuda:0 and cpu!"
    )


def is_a_count(tensor: Any) -> bool:
    """PyTorch takes it wherever it takes an `int`."""
    return not (tensor.dim() or tensor.is_floating_point() or tensor.is_complex())


def _is_basic(index: Any) -> bool:
    parts = index if isinstance(index, tuple) else (index,)
    return all(
        is_a_count(part) and part.dtype is not torch.bool
        if isinstance(part, torch.Tensor)
        else part is None
        or part is ...
        or type(part) in (int, slice)
        or isinstance(part, np.integer)
        for part in parts
    )


def assigned_part(tensor: Any, index: Any) -> Any:
    """Where tensors or lists pick the elements, all of it is taken as written."""
    return tensor.detach()[index] if _is_basic(index) else tensor


def _judge_indexing(name: str, args: Any) -> None:
    tensor, index, *value = args
    if is_on_device(tensor):
        is_misplaced = any(v.dim() and not is_on_device(v) for v in tensors_in(value))
    elif value and not isinstance(value[0], torch.Tensor):
        return
    elif any(is_on_device(part) and part.dim() for part in tensors_in((index,))):
        raise RuntimeError(
            "indices should be either on cpu or on the same device as the indexed tensor (cpu)"
        )
    else:
        is_misplaced = any(v.dim() and is_on_device(v) for v in tensors_in(value))
    if is_misplaced and not (name == "__setitem__" and _is_basic(index)):
        raise mixed_devices()


def runs_on_device(
    name: str, is_pointwise: bool, args: Any, tensors: list[Any], placed: list[bool]
) -> bool:
    """Raises the error that the call would on a GPU. A tensor of no axes may stand for a number."""
    if name in INDEXING and len(args) > 1:
        _judge_indexing(name, args)
        return placed[0]
    if name in _FOLLOW_THE_FIRST or name.startswith("_nested_"):
        return placed[0]
    if name.startswith(("_foreach_", "_fused_", "_amp_")):
        for together in zip(*(each for each in args if isinstance(each, list | tuple))):
            if len({is_on_device(each) for each in tensors_in(together) if each.dim()}) > 1:
                raise mixed_devices()
        return True
    if name in _TAKE_NO_NUMBERS:
        raise mixed_devices()
    others = [tensor for tensor, there in zip(tensors, placed) if there != placed[0]]
    if not any(tensor.dim() for tensor in others):
        is_operand = is_pointwise and any(map(is_on_device, tensors_in(args)))
        if placed[0] or not is_operand or name == "fill_":
            return placed[0]
    on_host = [tensor for tensor, there in zip(tensors, placed) if not there]
    if any(tensor.dim() for tensor in on_host) or (name.endswith("_") and name[-2] != "_"):
        raise mixed_devices()
    return True
