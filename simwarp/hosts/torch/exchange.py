"""Device tensors to and from other libraries, with their simulated addresses."""

from __future__ import annotations

import ctypes
from functools import wraps
from typing import Any

import numpy as np
import torch

from simwarp.device.device_array import from_cuda_array_interface
from simwarp.device.options import current_device
from simwarp.diagnostics.errors import LaunchError
from simwarp.engine.allocation import Allocation
from simwarp.hosts.torch.placement import (
    as_on_host,
    device_address,
    host_address,
    is_on_device,
    lend,
    place_in,
    storage_of,
)
from simwarp.hosts.torch.rules import rule

_DL_CPU, _DL_CUDA = 1, 2
_VERSIONED_HEAD = 32
"""The bytes before the `DLTensor` in a `DLManagedTensorVersioned`."""
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
import_as_it_says = torch._C._from_dlpack
"""For a capsule of CUDA memory, it gives a tensor that C++ too takes for a CUDA tensor."""


class _Place(ctypes.Structure):
    """The start of a `DLTensor`."""

    _fields_ = (("data", ctypes.c_uint64), ("kind", ctypes.c_int32), ("index", ctypes.c_int32))


def _place_in(capsule: Any) -> _Place | None:
    name = type(capsule).__name__ == "PyCapsule" and _capsule_name(capsule)
    if name not in (b"dltensor", b"dltensor_versioned"):
        return None
    head = _VERSIONED_HEAD * (name != b"dltensor")
    return _Place.from_address(_capsule_pointer(capsule, name) + head)


def _exporting(export: Any) -> Any:
    @wraps(export)
    def exported(tensor: Any, *, dl_device: Any = None, copy: bool | None = None) -> Any:
        if not is_on_device(tensor):
            return export(tensor, dl_device=dl_device, copy=copy)
        if dl_device is not None and dl_device[0] == _DL_CPU:
            if copy is False:
                raise ValueError("cannot move a tensor from cuda:0 to cpu without copying")
            return export(tensor.cpu())
        tensor = tensor.clone() if copy else tensor
        capsule, storage = export(tensor), storage_of(tensor)
        place = _place_in(capsule)
        assert place is not None
        place.data = place.data and place.data + device_address(storage) - host_address(storage)
        place.kind, place.index = _DL_CUDA, 0
        return capsule

    return exported


def _allocation_at(address: int) -> Allocation:
    allocation = current_device().memory.find(address)
    if allocation is None or allocation.freed:
        raise LaunchError(f"{address:#x} is no address in the simulated device's memory")
    return allocation


def _from_dlpack(capsule: Any) -> Any:
    place = _place_in(capsule)
    if place is None or place.kind != _DL_CUDA:
        return import_as_it_says(capsule)
    allocation = _allocation_at(place.data) if place.data else None
    if allocation:
        place.data += allocation.host - allocation.address
    place.kind = _DL_CPU
    tensor = import_as_it_says(capsule)
    place_in(tensor, allocation)
    return tensor


def from_interface(source: Any) -> Any:
    """A tensor on the memory of an object that has a `__cuda_array_interface__`."""
    found = from_cuda_array_interface(source.__cuda_array_interface__)
    with as_on_host():
        tensor = torch.from_numpy(np.asarray(found._array))
    place_in(tensor, found._allocation if found.size else None)
    storage_of(tensor)._simwarp_source = source
    return tensor


@rule("__cuda_array_interface__.__get__")
def _interface(function: Any, tensor: Any) -> Any:
    from simwarp.hosts.torch.mode import step_into

    if is_on_device(tensor) and not tensor.requires_grad:
        lend(storage_of(tensor))
    return step_into(function, tensor)


def install() -> None:
    torch._C._from_dlpack = _from_dlpack
    torch._C._to_dlpack_versioned = _exporting(torch._C._to_dlpack_versioned)
    exported = torch._C._to_dlpack = _exporting(torch._C._to_dlpack)
    torch.to_dlpack = torch.utils.dlpack.to_dlpack = exported
    del torch.Tensor.__dlpack_c_exchange_api__  # which would go round all this
