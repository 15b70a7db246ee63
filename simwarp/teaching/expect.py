"""Compares an answer with what it should be, in words that a student can act on."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.device.device_array import DeviceArray
from simwarp.diagnostics.errors import Unmet, without_our_frames


def _on_host(value: Any) -> NDArray[Any]:
    if isinstance(value, DeviceArray):
        return np.asarray(value.copy_to_host())
    if hasattr(value, "detach"):  # a tensor
        return np.asarray(value.detach().cpu())
    return np.asarray(value)


@without_our_frames
def expect_equal(
    actual: Any, expected: Any, name: str = "result", *, rtol: float = 0, atol: float = 0
) -> None:
    """Raises `AssertionError`, with the first wrong element, unless the two are equal.

    They are numbers, arrays, device arrays or tensors, and must have the same shape. `rtol` and
    `atol` are as in `numpy.isclose`.
    """
    got, wanted = _on_host(actual), _on_host(expected)
    if got.dtype.kind in "OSU":
        raise Unmet(f"{name} is {actual!r:.80}, and should be numbers")
    if got.shape != wanted.shape:
        raise Unmet(f"{name} has the shape {got.shape}, and should have {wanted.shape}")
    if rtol or atol:
        right = np.isclose(got, wanted, rtol, atol, equal_nan=True)
    else:  # `isclose` would round large integers
        right = (got == wanted) | ((got != got) & (wanted != wanted))
    if right.all():
        return
    if not got.ndim:
        raise Unmet(f"{name} is {got[()]!s}, and should be {wanted[()]!s}")
    first = np.unravel_index(np.argmin(right), got.shape)
    raise Unmet(
        f"{name}[{', '.join(map(str, first))}] is {got[first]!s}, and should be {wanted[first]!s} "
        f"(wrong: {got.size - np.count_nonzero(right):,} of {got.size:,} elements)"
    )
