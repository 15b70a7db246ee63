"""What counts as an array argument, and how host arrays get to a kernel and back."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.device.device_array import DeviceArray, reachable, share_with_device, to_device
from simwarp.device.dlpack import from_tensor, is_device_tensor, is_tensor
from simwarp.device.host_memory import allocation_of
from simwarp.engine.allocation import Allocation, Residence, unwritten_marks


@attrs.frozen(eq=False)
class ArgHint:
    """Says which way a host array is copied. It changes nothing for any other argument."""

    value: Any


class In(ArgHint):
    """Wraps a host array that is copied to the device for a launch, but not back."""


class Out(ArgHint):
    """Wraps a host array that is only copied back, so the kernel must write before it reads."""


class InOut(ArgHint):
    """Wraps a host array that is copied both ways, as an unwrapped one is."""


def _host_array(value: Any) -> NDArray[Any] | None:
    is_host = isinstance(value, np.ndarray | np.void) and reachable(value) is None
    return np.asanyarray(value) if is_host else None


def _variable_of(array: NDArray[Any]) -> Allocation | None:
    """For a view that `Module.symbol` gave."""
    allocation = None if array.base is None else allocation_of(array)
    return allocation if allocation and allocation.residence is Residence.DEVICE else None


def as_array(value: Any) -> tuple[NDArray[Any], Allocation | None] | None:
    """The memory of an array argument, and its allocation if it is on the device.

    None if the value is no NumPy array, device array or DLPack tensor.
    """
    if type(value) is np.ndarray:
        return value, _variable_of(value)
    if isinstance(value, ArgHint):
        return _hinted(value)
    if is_device_tensor(value):
        view: tuple[NDArray[Any], Allocation] = value.__simwarp_view__()
        return view
    if is_tensor(value):
        return from_tensor(value), None
    if (found := reachable(value)) is not None:
        return found._array, found._allocation
    return (value, None) if isinstance(value, np.ndarray) else None


def _hinted(hint: ArgHint) -> tuple[NDArray[Any], Allocation | None] | None:
    """For a launch that works in place, and so copies nothing back."""
    host = _host_array(hint.value)
    if host is None:
        return as_array(hint.value)
    if not isinstance(hint, Out):
        return host.copy(order="K") if isinstance(hint, In) else host, None
    allocation = share_with_device(host)._allocation
    allocation.undefined = unwritten_marks(allocation.size)
    return host, allocation


def _leaves(args: Sequence[Any]) -> Iterator[Any]:
    for arg in args:
        yield from _leaves(arg) if isinstance(arg, tuple) else (arg,)


def _rebuilt(args: tuple[Any, ...], leaves: Iterator[Any]) -> tuple[Any, ...]:
    items = [_rebuilt(arg, leaves) if isinstance(arg, tuple) else next(leaves) for arg in args]
    return tuple.__new__(type(args), items)


class Staging:
    """The arguments of `kernel[...](...)`. Numba copies each host array in, and back in order.

    An array is used in place wherever that gives the same result: unless it is an `Out`, or shares
    bytes with another argument in a launch that is to keep such arrays `apart`.
    """

    def __init__(self, args: tuple[Any, ...], apart: bool) -> None:
        self.args = args
        self.host_waits = False
        """A copy back to pageable memory returns only when it is complete."""
        self._returning: list[tuple[NDArray[Any], NDArray[Any]]] = []
        arrays = [each for each in args if type(each) not in (int, float)]
        if all(type(each) is DeviceArray for each in arrays):
            return
        if all(type(each) is np.ndarray and each.base is None for each in arrays) and len(
            {*map(id, arrays)}
        ) == len(arrays):
            self.host_waits = True  # the usual case: each owns its bytes
            return
        given = list(_leaves(args))
        values = [each.value if isinstance(each, ArgHint) else each for each in given]
        staged = list(values)
        for place, host in enumerate(map(_host_array, values)):
            if host is None:
                continue
            if isinstance(given[place], In):
                staged[place] = given[place]
                continue
            self.host_waits |= allocation_of(host) is None
            if isinstance(given[place], Out) and host.flags.writeable:
                staged[place] = to_device(host, copy=False)
                self._returning.append((host, staged[place]._array))
            elif apart and _shares_bytes(host, values[:place] + values[place + 1 :]):
                staged[place] = copy = host.copy(order="K")
                copy.flags.writeable = host.flags.writeable
                self._returning += [(host, copy)] * host.flags.writeable
        if any(new is not old for new, old in zip(staged, given)):
            self.args = _rebuilt(args, iter(staged))

    def copy_back(self) -> None:
        if not self._returning:
            return
        changed = [pair for pair in self._returning if pair[0].tobytes() != pair[1].tobytes()]
        for host, copy in self._returning:
            host[...] = copy
        if any(host.tobytes() != copy.tobytes() for host, copy in changed):
            warnings.warn(
                "a kernel's writes to a host array were lost, as on a GPU: a later argument "
                "shares its memory and was copied back over them. Pass one device array for both",
                stacklevel=4,
            )


def _shares_bytes(host: NDArray[Any], others: list[Any]) -> bool:
    arrays = (getattr(other, "_array", other) for other in others)
    return any(isinstance(x, np.ndarray | np.void) and np.may_share_memory(host, x) for x in arrays)
