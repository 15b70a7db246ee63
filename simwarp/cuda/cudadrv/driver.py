"""The classes of Numba's driver module that programs name."""

from simwarp.cuda.devices import Context, Device, MemoryInfo
from simwarp.cuda.errors import CudaAPIError, CudaDriverError, CudaSupportError
from simwarp.cuda.streams import Event, Stream

__all__ = [
    "Context",
    "CudaAPIError",
    "CudaDriverError",
    "CudaSupportError",
    "Device",
    "Event",
    "MemoryInfo",
    "Stream",
]
