"""`cupy.cuda`."""

from __future__ import annotations

from simwarp.hosts.cupy.cuda import nvtx as nvtx
from simwarp.hosts.cupy.cuda import runtime as runtime
from simwarp.hosts.cupy.memory import MemoryPointer as MemoryPointer
from simwarp.hosts.cupy.memory import MemoryPool as MemoryPool
from simwarp.hosts.cupy.memory import UnownedMemory as UnownedMemory
from simwarp.hosts.cupy.memory import alloc as alloc
from simwarp.hosts.cupy.streams import Device as Device
from simwarp.hosts.cupy.streams import Event as Event
from simwarp.hosts.cupy.streams import ExternalStream as ExternalStream
from simwarp.hosts.cupy.streams import Stream as Stream
from simwarp.hosts.cupy.streams import get_current_stream as get_current_stream
from simwarp.hosts.cupy.streams import get_elapsed_time as get_elapsed_time

get_default_memory_pool = get_default_pinned_memory_pool = MemoryPool
get_device_id = runtime.getDevice


def is_available() -> bool:
    return True


def __getattr__(name: str) -> object:
    raise AttributeError(f"simwarp does not serve cupy.cuda.{name}")
