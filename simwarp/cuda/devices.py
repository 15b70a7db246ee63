"""The one device, which is the current target."""

from __future__ import annotations

import os
from contextlib import nullcontext
from typing import NamedTuple

from simwarp.device.options import current_options
from simwarp.diagnostics.errors import SimwarpError


class CudaSupportError(SimwarpError):
    """Numba raises this where there is no driver. simwarp has no reason to."""


class MemoryInfo(NamedTuple):
    free: int
    total: int


class Device:
    id = 0

    def __repr__(self) -> str:
        return f"<simulated device 0 '{self.name}'>"

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    @property
    def name(self) -> str:
        return f"simwarp {current_options().target.name}"

    @property
    def compute_capability(self) -> tuple[int, int]:
        version = current_options().target.version
        return version.major, version.minor

    def reset(self) -> None:
        pass

    def __getattr__(self, name: str) -> int:
        """The driver's attributes, such as `MAX_THREADS_PER_BLOCK`."""
        target = current_options().target
        attributes = {
            "WARP_SIZE": target.warp_size,
            "MULTIPROCESSOR_COUNT": target.multiprocessors,
            "CLOCK_RATE": 1000 * target.clock_mhz,
            "MAX_THREADS_PER_BLOCK": target.max_threads_per_block,
            "MAX_THREADS_PER_MULTIPROCESSOR": target.max_threads_per_multiprocessor,
            "MAX_THREADS_PER_MULTI_PROCESSOR": target.max_threads_per_multiprocessor,
            "MAX_BLOCKS_PER_MULTIPROCESSOR": target.max_blocks_per_multiprocessor,
            "MAX_SHARED_MEMORY_PER_BLOCK": target.max_shared_per_block,
            "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": target.max_shared_per_block,
            "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": target.shared_per_multiprocessor,
            "COMPUTE_CAPABILITY_MAJOR": target.version.major,
            "COMPUTE_CAPABILITY_MINOR": target.version.minor,
            "COOPERATIVE_LAUNCH": 1,
            **{f"MAX_BLOCK_DIM_{axis}": most for axis, most in zip("XYZ", target.max_block)},
            **{f"MAX_GRID_DIM_{axis}": most for axis, most in zip("XYZ", target.max_grid)},
        }
        if name not in attributes:
            raise AttributeError(f"simwarp does not know the device attribute {name}")
        return attributes[name]


_DEVICE = Device()


class _Devices(list[Device]):
    current = _DEVICE


class _Context:
    device = _DEVICE

    def synchronize(self) -> None:
        pass

    reset = synchronize

    def get_memory_info(self) -> MemoryInfo:
        """The host's memory, which is where device arrays are."""
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return MemoryInfo(total, total)


gpus = _Devices([_DEVICE])


def is_available() -> bool:
    return True


is_float16_supported = is_bfloat16_supported = is_available


def get_current_device() -> Device:
    return _DEVICE


def list_devices() -> list[Device]:
    return gpus


def select_device(device_id: int) -> Device:
    if device_id != 0:
        raise CudaSupportError(f"there is no device {device_id}: simwarp has one")
    return _DEVICE


def current_context(devnum: int | None = None) -> _Context:
    return _Context()


def detect() -> bool:
    major, minor = _DEVICE.compute_capability
    print(f"Found 1 CUDA device\nid 0    {_DEVICE.name}    Compute Capability: {major}.{minor}")
    return True


def close() -> None:
    pass


profile_start = profile_stop = close
defer_cleanup = profiling = nullcontext
