"""`cupy.cuda.runtime`: the questions that scripts ask, and waiting."""

from __future__ import annotations

from typing import Any

from simwarp.device.options import current_options
from simwarp.hosts.cupy.streams import CUDARuntimeError as CUDARuntimeError
from simwarp.hosts.cupy.streams import Device, ExternalStream

is_hip = False


def getDeviceCount() -> int:
    return 1


def getDevice() -> int:
    return 0


def setDevice(device: int) -> None:
    Device(device).use()


def deviceSynchronize() -> None:
    Device().synchronize()


def streamSynchronize(stream: int) -> None:
    ExternalStream(stream).synchronize()


def memGetInfo() -> tuple[int, int]:
    return Device().mem_info


def runtimeGetVersion() -> int:
    from simwarp.hosts.cuda.devices import VERSION

    return VERSION


driverGetVersion = runtimeGetVersion


def getDeviceProperties(device: int) -> dict[str, Any]:
    from simwarp.hosts.cuda.attributes import properties

    setDevice(device)
    return properties(current_options().target)


def __getattr__(name: str) -> object:
    raise AttributeError(f"simwarp does not serve cupy.cuda.runtime.{name}")
