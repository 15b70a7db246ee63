"""Other libraries' tensors on the CPU, as NumPy arrays on the same memory."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.errors import LaunchError


def is_tensor(value: Any) -> bool:
    return not isinstance(value, np.ndarray | type) and hasattr(value, "__dlpack__")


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


def _from_torch(tensor: Any) -> NDArray[Any]:
    if tensor.is_neg():  # DLPack would drop the sign
        raise ValueError("it is a negated view: pass x.resolve_neg()")
    tensor, name = tensor.detach(), str(tensor.dtype).removeprefix("torch.")
    if not name.startswith(("bfloat16", "float8")):
        return _imported(tensor)
    import ml_dtypes

    bits = tensor.view(getattr(sys.modules["torch"], f"int{8 * tensor.itemsize}"))
    array: NDArray[Any] = _imported(bits).view(getattr(ml_dtypes, name))
    return array


def from_tensor(tensor: Any) -> NDArray[Any]:
    try:
        return _from_torch(tensor) if is_torch(tensor) else _imported(tensor)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise LaunchError(
            f"a {type(tensor).__name__} cannot be shared through DLPack ({error}); "
            "it must be on the CPU and have a type that NumPy has"
        ) from None


def to_torch(array: NDArray[Any]) -> Any:
    """A tensor on the same memory."""
    torch = sys.modules["torch"]
    if array.dtype.type.__module__ != "ml_dtypes":
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))
