"""The one device, which is the current target, and its context."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple, TypeVar

from simwarp.cuda import streams
from simwarp.device.options import current_options
from simwarp.engine.occupancy import shared_without_opt_in
from simwarp.targets import Target

F = TypeVar("F", bound=Callable[..., Any])


class MemoryInfo(NamedTuple):
    free: int
    total: int


def _nothing_to_do() -> None:
    """Memory is freed when the program drops it, and there is no driver to set up or profile."""


def _attributes(target: Target) -> dict[str, int]:
    attributes = {
        "WARP_SIZE": target.warp_size,
        "MULTIPROCESSOR_COUNT": target.multiprocessors,
        "CLOCK_RATE": 1000 * target.clock_mhz,
        "MAX_THREADS_PER_BLOCK": target.max_threads_per_block,
        "MAX_THREADS_PER_MULTIPROCESSOR": target.max_threads_per_multiprocessor,
        "MAX_THREADS_PER_MULTI_PROCESSOR": target.max_threads_per_multiprocessor,
        "MAX_BLOCKS_PER_MULTIPROCESSOR": target.max_blocks_per_multiprocessor,
        "MAX_SHARED_MEMORY_PER_BLOCK": shared_without_opt_in(target),
        "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": target.max_shared_per_block,
        "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": target.shared_per_multiprocessor,
        "TOTAL_CONSTANT_MEMORY": 64 << 10,
        "COMPUTE_CAPABILITY_MAJOR": target.version.major,
        "COMPUTE_CAPABILITY_MINOR": target.version.minor,
        **dict.fromkeys(("COOPERATIVE_LAUNCH", "CAN_MAP_HOST_MEMORY", "UNIFIED_ADDRESSING"), 1),
        **dict.fromkeys(("MANAGED_MEMORY", "CONCURRENT_MANAGED_ACCESS", "CONCURRENT_KERNELS"), 1),
        **dict.fromkeys(("KERNEL_EXEC_TIMEOUT", "TCC_DRIVER", "INTEGRATED", "COMPUTE_MODE"), 0),
        **dict.fromkeys(("PCI_DOMAIN_ID", "PCI_BUS_ID", "PCI_DEVICE_ID", "MULTI_GPU_BOARD"), 0),
        **{f"MAX_BLOCK_DIM_{axis}": most for axis, most in zip("XYZ", target.max_block)},
        **{f"MAX_GRID_DIM_{axis}": most for axis, most in zip("XYZ", target.max_grid)},
    }
    if target.timing:
        core = target.timing.core
        attributes["MAX_REGISTERS_PER_MULTIPROCESSOR"] = core.registers
        attributes["MAX_REGISTERS_PER_BLOCK"] = core.registers
        attributes["RESERVED_SHARED_MEMORY_PER_BLOCK"] = core.shared_reserved
        attributes["L2_CACHE_SIZE"] = target.timing.l2.bytes
    return attributes


class Device:
    id = 0
    uuid = "GPU-00000000-0000-0000-0000-000000000000"
    supports_float16 = True
    supports_fp8 = False
    """Python kernels have no such type here."""
    reset = staticmethod(streams.synchronize)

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

    @property
    def supports_bfloat16(self) -> bool:
        return "ptx" not in current_options().target.features or self.compute_capability >= (8, 0)

    def get_primary_context(self) -> Context:
        return _CONTEXT

    def __getattr__(self, name: str) -> int:
        """The driver's attributes, such as `MAX_THREADS_PER_BLOCK`."""
        attributes = _attributes(current_options().target)
        if name not in attributes:
            raise AttributeError(f"simwarp does not know the device attribute {name}")
        return attributes[name]


_DEVICE = Device()


class _Devices(list[Device]):
    current = _DEVICE

    @property
    def lst(self) -> list[Device]:
        return list(self)


class Context:
    device = _DEVICE
    synchronize = reset = staticmethod(streams.synchronize)
    push = pop = prepare_for_use = staticmethod(_nothing_to_do)
    defer_cleanup = nullcontext
    create_stream = staticmethod(streams.stream)
    create_external_stream = staticmethod(streams.external_stream)
    create_event = staticmethod(streams.event)
    get_default_stream = staticmethod(streams.default_stream)
    get_legacy_default_stream = staticmethod(streams.legacy_default_stream)
    get_per_thread_default_stream = staticmethod(streams.per_thread_default_stream)

    @property
    def deallocations(self) -> list[object]:
        """Those that are pending, which none ever is."""
        return []

    @property
    def memory_manager(self) -> Context:
        return self

    def get_memory_info(self) -> MemoryInfo:
        """The host's memory, which is where device arrays are."""
        import psutil

        total = psutil.virtual_memory().total
        return MemoryInfo(total, total)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"a context has no {name}, or simwarp does not implement it")


_CONTEXT = Context()
gpus = _Devices([_DEVICE])


def is_available() -> bool:
    """Always True."""
    return True


is_float16_supported = is_supported_version = is_available


def is_bfloat16_supported() -> bool:
    return _DEVICE.supports_bfloat16


def is_fp8_supported() -> bool:
    return _DEVICE.supports_fp8


def cuda_error() -> None:
    """Why the driver could not start."""


def get_current_device() -> Device:
    """The only device. Its name and properties are those of the current target."""
    return _DEVICE


def list_devices() -> list[Device]:
    return gpus


def select_device(device_id: int) -> Device:
    """Returns device 0. Any other number raises `IndexError`."""
    if int(device_id) != 0:
        raise IndexError(f"there is no device {device_id}: simwarp has one")
    return _DEVICE


def current_context(devnum: int | None = None) -> Context:
    """The context of the only device."""
    return select_device(devnum or 0).get_primary_context()


def require_context(fn: F) -> F:
    """Returns the function unchanged, since there is always a context."""
    return fn


def detect() -> bool:
    """Prints the simulated device, and returns True."""
    major, minor = _DEVICE.compute_capability
    print(f"Found 1 CUDA device\nid 0    {_DEVICE.name}    Compute Capability: {major}.{minor}")
    return True


get_context = current_context
close = reset = streams.synchronize
profile_start = profile_stop = _nothing_to_do
defer_cleanup = profiling = nullcontext
