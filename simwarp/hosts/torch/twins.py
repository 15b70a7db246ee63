"""Calls into an extension's C++, which asks the tensor itself for its device and its address.

So C++ is given twins: real CUDA tensors at the simulated addresses, which nothing on the host can
read. Each operator that it applies to them comes back to Python, and runs on the originals.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import enable_reentrant_dispatch
from torch.utils._pytree import tree_leaves, tree_map_only

from simwarp.hosts.torch.exchange import import_as_it_says
from simwarp.hosts.torch.mode import OperatorMode, as_in_the_program
from simwarp.hosts.torch.placement import as_on_host, is_on_device, storage_of

_Key = torch._C.DispatchKey
_COMPOSITE = _Key.CompositeImplicitAutograd
_SOURCE = "_simwarp_twin_of"


def _layout(tensor: Any) -> Any:
    return tensor.shape, tensor.stride(), tensor.storage_offset(), tensor.dtype


def twin_of(tensor: Any) -> Any:
    if not is_on_device(tensor):
        return tensor
    with as_on_host(), torch._C._DisableTorchDispatch():
        # DLPack would drop the offset, from which `as_strided` counts.
        whole = tensor.detach().as_strided([storage_of(tensor).nbytes() // tensor.itemsize], [1], 0)
        twin = import_as_it_says(torch._C._to_dlpack_versioned(whole))
        twin.as_strided_(tensor.shape, tensor.stride(), tensor.storage_offset())
        # C++ may hand back another object on the same storage.
        setattr(twin.untyped_storage(), _SOURCE, tensor)
    return twin


def _is_twin(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and hasattr(storage_of(value), _SOURCE)


def original_of(twin: Any) -> Any:
    tensor = getattr(storage_of(twin), _SOURCE, None)
    if tensor is None:
        return twin
    with as_on_host(), torch._C._DisableTorchDispatch():
        if _layout(twin) == _layout(tensor):
            return tensor
        return tensor.as_strided(twin.shape, twin.stride(), twin.storage_offset())


def _means_the_gpu(value: Any) -> bool:
    return value.type == "cuda" if isinstance(value, torch.device) else _is_twin(value)


@contextmanager
def _with_autograd() -> Iterator[None]:
    """The dispatcher starts afresh, though without the mode that is being served."""
    with enable_reentrant_dispatch():
        has_modes = bool(torch._C._len_torch_dispatch_stack())
        for key in _Key.Python, _Key.PythonTLSSnapshot:
            torch._C._dispatch_tls_set_dispatch_key_included(key, has_modes)
        yield


class _OnOriginals(OperatorMode):
    def __init__(self) -> None:
        super().__init__()
        self._made: list[Any] = []
        """Code keeps the pointer of a temporary, and PyTorch's allocator lets it."""

    def __torch_dispatch__(self, operator: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = args, kwargs or {}
        leaves = tree_leaves(given)
        if not any(map(_means_the_gpu, leaves)):
            with as_on_host():
                return operator(*args, **given[1])
        if operator.namespace == "aten" and operator.has_kernel_for_dispatch_key(_COMPOSITE):
            with self, as_on_host():  # as in inference mode, where autograd has not taken it apart
                return operator._op_dk(_COMPOSITE, *args, **given[1])
        twins = {id(original_of(each)): each for each in leaves if _is_twin(each)}
        args, kwargs = tree_map_only(torch.Tensor, original_of, given)
        with _with_autograd(), as_in_the_program():
            result = operator(*args, **kwargs)
        self._made.append(result)

        def given_back(tensor: Any) -> Any:
            twin = twins.get(id(tensor))
            if twin is None:
                return twin_of(tensor)
            with as_on_host(), torch._C._DisableTorchDispatch():
                if _layout(twin) != _layout(tensor):  # it was resized in place
                    twin.data = twin_of(tensor)
            return twin

        return tree_map_only(torch.Tensor, given_back, result)


def call_with_twins(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    args, kwargs = tree_map_only(torch.Tensor, twin_of, (args, kwargs))
    with _OnOriginals(), as_on_host():
        result = function(*args, **kwargs)
    return tree_map_only(torch.Tensor, original_of, result)
