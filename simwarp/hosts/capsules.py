"""DLPack's capsules, whose memory is the host's to one side and the device's to the other."""

from __future__ import annotations

import ctypes
from typing import Any

from simwarp.device.options import current_device
from simwarp.diagnostics.errors import LaunchError
from simwarp.engine.allocation import Allocation

DL_CPU, DL_CUDA = 1, 2
_VERSIONED_HEAD = 32
"""The bytes before the `DLTensor` in a `DLManagedTensorVersioned`."""
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Place(ctypes.Structure):
    """The start of a `DLTensor`."""

    _fields_ = (("data", ctypes.c_uint64), ("kind", ctypes.c_int32), ("index", ctypes.c_int32))


def _place_in(capsule: Any) -> _Place | None:
    name = type(capsule).__name__ == "PyCapsule" and _capsule_name(capsule)
    if name not in (b"dltensor", b"dltensor_versioned"):
        return None
    head = _VERSIONED_HEAD * (name != b"dltensor")
    return _Place.from_address(_capsule_pointer(capsule, name) + head)


def move_to_device(capsule: Any, distance: int) -> None:
    """`distance` is from the host's address for the memory to the device's."""
    place = _place_in(capsule)
    assert place is not None
    place.data = place.data and place.data + distance
    place.kind, place.index = DL_CUDA, 0


def is_for_device(capsule: Any) -> bool:
    place = _place_in(capsule)
    return place is not None and place.kind == DL_CUDA


def move_to_host(capsule: Any) -> Allocation | None:
    """Gives the allocation that it is in, unless it is empty."""
    place, allocation = _place_in(capsule), None
    assert place is not None
    if place.data:
        allocation = current_device().memory.find(place.data)
        if allocation is None or allocation.freed:
            raise LaunchError(f"{place.data:#x} is no address in the simulated device's memory")
        place.data += allocation.host - allocation.address
    place.kind = DL_CPU
    return allocation
