"""Storages, through which PyTorch saves, loads and deep-copies. No mode sees their methods."""

from __future__ import annotations

from typing import Any

import torch

from simwarp.hosts.torch.ordering import host_waits
from simwarp.hosts.torch.placement import (
    CUDA,
    device_address,
    follow_resize,
    holds_device_memory,
    host_address,
    mark_storage_written,
    place_storage,
    placement_of,
)
from simwarp.hosts.torch.rules import names_the_gpu, refusal

_Base = torch._C.StorageBase


def _new(kind: type, *args: Any, **kwargs: Any) -> Any:
    on_device = kwargs.get("device") is not None and names_the_gpu(kwargs["device"])
    storage = _Base.__new__(kind, *args, **kwargs | ({"device": "cpu"} if on_device else {}))
    if on_device:
        place_storage(storage)
    return storage


def _device(storage: Any) -> Any:
    return CUDA if holds_device_memory(storage) else _Base.device.__get__(storage)


def _data_ptr(storage: Any) -> Any:
    return host_address(storage) if placement_of(storage) is None else device_address(storage)


def _copy(storage: Any, source: Any, non_blocking: bool | None = False) -> Any:
    _Base.copy_(storage, source, non_blocking)
    mark_storage_written(storage)
    if holds_device_memory(storage) != holds_device_memory(source) and not non_blocking:
        host_waits()
    return storage


def _fill(storage: Any, value: int) -> Any:
    _Base.fill_(storage, value)
    mark_storage_written(storage)
    return storage


def _resize(storage: Any, size: int) -> Any:
    _Base.resize_(storage, size)
    follow_resize(storage)
    return storage


def install() -> None:
    kind = torch.UntypedStorage
    kind.__new__, kind.device, kind.data_ptr = staticmethod(_new), property(_device), _data_ptr
    kind.copy_, kind.fill_, kind.resize_ = _copy, _fill, _resize
    kind._share_cuda_ = refusal("sharing a CUDA tensor with another process", ": send x.cpu()")
