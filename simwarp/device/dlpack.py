"""Other libraries' tensors on the CPU, as NumPy arrays on the same memory."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.errors import LaunchError
from simwarp.engine.allocation import Allocation


def is_device_tensor(value: Any) -> bool:
    """Of the simulated device. Its `__simwarp_view__()` gives its array and its allocation."""
    return hasattr(type(value), "__simwarp_is_on_device__") and value.__simwarp_is_on_device__()


def is_tensor(value: Any) -> bool:
    has_protocol = not isinstance(value, np.ndarray | type) and hasattr(value, "__dlpack__")
    return has_protocol and not is_device_tensor(value)


def is_torch(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


class _Writable:
    def __init__(self, array: NDArray[Any]) -> None:
        self.array, interface = array, array.__array_interface__
        self.__array_interface__ = interface | {"data": (interface["data"][0], False)}


def _is_versioned(tensor: Any) -> bool:
    try:
        return "dltensor_versioned" in repr(tensor.__dlpack__(max_version=(1, 0)))
    except TypeError:
        return False


def _imported(tensor: Any) -> NDArray[Any]:
    """DLPack had no read-only flag before 1.0, so NumPy takes all such tensors for read-only."""
    array = np.from_dlpack(tensor)
    return array if array.flags.writeable or _is_versioned(tensor) else np.asarray(_Writable(array))


def numpy_type(tensor: Any) -> np.dtype[Any]:
    """Of a PyTorch tensor's elements."""
    if tensor.is_neg() or tensor.is_conj():  # its memory has the other sign
        kind, cure = ("negated", "neg") if tensor.is_neg() else ("conjugated", "conj")
        raise LaunchError(f"a tensor is a {kind} view: pass x.resolve_{cure}()")
    name = str(tensor.dtype).removeprefix("torch.")
    if name.startswith(("bfloat16", "float8")):
        import ml_dtypes  # noqa: F401  # which gives NumPy the names

    return np.dtype(name if name in np.sctypeDict else f"uint{8 * tensor.itemsize}")


def _from_torch(tensor: Any) -> NDArray[Any]:
    dtype, tensor, torch = numpy_type(tensor), tensor.detach(), sys.modules["torch"]
    if dtype.isbuiltin == 1:
        array = _imported(tensor)
    else:
        array = _imported(tensor.view(getattr(torch, f"int{8 * tensor.itemsize}"))).view(dtype)
    if not (tensor.storage_offset() and array.size):
        return array
    # As a view of its whole storage, a slice keeps its alignment.
    storage = _imported(tensor.new_empty(0, dtype=torch.uint8).set_(tensor.untyped_storage()))
    offset = tensor.storage_offset() * array.itemsize
    return np.ndarray(array.shape, array.dtype, storage, offset, array.strides)


def from_tensor(tensor: Any) -> NDArray[Any]:
    try:
        return _from_torch(tensor) if is_torch(tensor) else _imported(tensor)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise LaunchError(
            f"a {type(tensor).__name__} cannot be shared through DLPack ({error}); "
            "it must be on the CPU and have a type that NumPy has"
        ) from None


def to_torch(
    array: NDArray[Any], storage: NDArray[np.uint8], offset: int, allocation: Allocation | None
) -> Any:
    """A tensor on the same memory as an array, which starts at this offset in `storage`."""
    torch, size = sys.modules["torch"], array.itemsize
    whole = torch.from_numpy(storage[offset % size :]).untyped_storage()
    steps = [stride // size for stride in array.strides]
    empty = torch.empty(0, dtype=getattr(torch, array.dtype.name), device="cpu")
    tensor = empty.set_(whole, offset // size, array.shape, steps)
    if allocation and hasattr(tensor, "__simwarp_place__"):
        tensor.__simwarp_place__(allocation)
    return tensor
