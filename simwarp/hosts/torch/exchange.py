"""Device tensors to and from other libraries, with their simulated addresses."""

from __future__ import annotations

from functools import wraps
from typing import Any

import numpy as np
import torch

from simwarp.device.device_array import from_cuda_array_interface
from simwarp.hosts import capsules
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

import_as_it_says = torch._C._from_dlpack
"""For a capsule of CUDA memory, it gives a tensor that C++ too takes for a CUDA tensor."""


def _exporting(export: Any) -> Any:
    @wraps(export)
    def exported(tensor: Any, *, dl_device: Any = None, copy: bool | None = None) -> Any:
        if not is_on_device(tensor):
            return export(tensor, dl_device=dl_device, copy=copy)
        if dl_device is not None and dl_device[0] == capsules.DL_CPU:
            if copy is False:
                raise ValueError("cannot move a tensor from cuda:0 to cpu without copying")
            return export(tensor.cpu())
        tensor = tensor.clone() if copy else tensor
        capsule, storage = export(tensor), storage_of(tensor)
        capsules.move_to_device(capsule, device_address(storage) - host_address(storage))
        return capsule

    return exported


def _from_dlpack(capsule: Any) -> Any:
    if not capsules.is_for_device(capsule):
        return import_as_it_says(capsule)
    allocation = capsules.move_to_host(capsule)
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
