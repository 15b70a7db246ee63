"""What `torch.cuda` and `torch.accelerator` ask of PyTorch's C++."""

from __future__ import annotations

import types
import uuid
from typing import Any

import attrs
import torch

from simwarp.cuda import devices
from simwarp.device.options import current_device, current_options
from simwarp.hosts.card import card_of
from simwarp.hosts.torch.placement import usage
from simwarp.hosts.torch.rules import check_index, refusal

_TOOLKIT = "13.0"
_REFUSED = {
    "CUDA graphs": ("CUDAGraph", "graph", "graph_pool_handle", "make_graphed_callables"),
    "the driver's monitoring": (
        *("utilization", "memory_usage", "temperature", "power_draw", "clock_rate"),
        "device_memory_used",
    ),
    "the caching allocator": (
        *("memory_snapshot", "memory_summary", "caching_allocator_alloc", "use_mem_pool"),
        *("change_current_allocator", "set_per_process_memory_fraction"),
    ),
    "cuBLAS and cuSOLVER": ("current_blas_handle", "current_solver_handle"),
}


@attrs.frozen
class Properties:
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int
    max_threads_per_multi_processor: int
    max_threads_per_block: int
    warp_size: int
    shared_memory_per_block: int
    shared_memory_per_block_optin: int
    shared_memory_per_multiprocessor: int
    clock_rate: int
    gcnArchName: str
    uuid: uuid.UUID
    memory_bus_width: int
    memory_clock_rate: int
    is_integrated: int = 0
    is_multi_gpu_board: int = 0
    pci_bus_id: int = 0
    pci_device_id: int = 0
    pci_domain_id: int = 0

    @property
    def regs_per_multiprocessor(self) -> int:
        return devices.Device().MAX_REGISTERS_PER_MULTIPROCESSOR

    @property
    def L2_cache_size(self) -> int:
        return devices.Device().L2_CACHE_SIZE


def _properties(index: int) -> Properties:
    target, device = current_options().target, devices.Device()
    card = card_of(target)
    return Properties(
        card.name,
        *device.compute_capability,
        target.memory_bytes,
        device.MULTIPROCESSOR_COUNT,
        device.MAX_THREADS_PER_MULTIPROCESSOR,
        device.MAX_THREADS_PER_BLOCK,
        device.WARP_SIZE,
        device.MAX_SHARED_MEMORY_PER_BLOCK,
        device.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        device.MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
        device.CLOCK_RATE,
        card.name,
        uuid.UUID(bytes=card.uuid),
        target.memory_bus_bits,
        target.memory_mhz * 1000,
    )


def _memory_info(index: int = 0) -> tuple[int, int]:
    total = current_options().target.memory_bytes
    return total - usage.current, total


def _memory_figures(index: int) -> dict[str, Any]:
    """Nothing is cached, so what is reserved is what is allocated."""
    figures = {"all": {"current": usage.current, "peak": usage.peak}}
    sizes = dict.fromkeys(("allocated_bytes", "active_bytes", "reserved_bytes"), figures)
    return {**sizes, "num_alloc_retries": 0, "num_ooms": 0}


def _reset_peak(index: int) -> None:
    usage.peak = usage.current


def _exchange_device(index: int) -> int:
    check_index(index)
    return min(index, 0)


def _synchronize(index: int = 0) -> None:
    current_device().timeline.synchronize()


def _nothing(*_: Any) -> None:
    """There is no cache to empty, no clock to spin and no profiler to tell."""


def _compile(model: Any = None, **_: Any) -> Any:
    """Compiling changes no result, and would put Inductor's kernels in the place of the user's."""
    return _compile if model is None else model


def install() -> None:
    cuda = torch.cuda
    vars(torch._C).update(
        _cuda_getDeviceCount=lambda: 1,
        _cuda_getArchFlags=lambda: current_options().target.architecture,
        _cuda_canDeviceAccessPeer=lambda device, peer: False,
        _cuda_record_memory_history=refusal("the caching allocator (its history)"),
        _cuda_getAllocatorBackend=lambda: "native",
        _accelerator_getAccelerator=lambda: torch.device("cuda"),
        _get_accelerator=lambda check=False: torch.device("cuda"),
        _accelerator_isAllocatorInitialized=lambda: True,
        _accelerator_getMemoryInfo=_memory_info,
        _scatter=lambda tensor, indexes, *_: [tensor.to(index) for index in indexes],
    )
    for names, function in {
        ("_cuda_getDevice", "_accelerator_getDeviceIndex"): lambda: 0,
        ("_cuda_setDevice", "_accelerator_setDeviceIndex"): check_index,
        ("_cuda_synchronize", "_accelerator_synchronizeDevice"): _synchronize,
        ("_cuda_memoryStats", "_accelerator_getDeviceStats"): _memory_figures,
        ("_cuda_resetPeakMemoryStats", "_accelerator_resetPeakStats"): _reset_peak,
        ("_cuda_resetAccumulatedMemoryStats", "_accelerator_resetAccumulatedStats"): _nothing,
        ("_cuda_exchangeDevice", "_accelerator_exchangeDevice"): _exchange_device,
        ("_cuda_maybeExchangeDevice", "_accelerator_maybeExchangeDevice"): _exchange_device,
        ("_cuda_emptyCache", "_accelerator_emptyCache", "_accelerator_emptyHostCache"): _nothing,
        ("_cuda_ipc_collect", "_cuda_sleep", "_cuda_init", "_cuda_clearCublasWorkspaces"): _nothing,
    }.items():
        vars(torch._C).update(dict.fromkeys(names, function))
    cuda._exchange_device = cuda._maybe_exchange_device = _exchange_device
    cuda._initialized, cuda._cached_device_count = True, 1
    cuda._get_device_properties = _properties
    cuda._cudart = types.SimpleNamespace(
        cudaMemGetInfo=_memory_info,
        cudaProfilerStart=lambda: 0,
        cudaProfilerStop=lambda: 0,
        cudaError=types.SimpleNamespace(success=0),
    )
    cuda.graphs._cuda_isCurrentStreamCapturing = lambda: False
    ranges = ("rangePushA", "rangePop", "rangeStartA", "rangeEnd", "markA")
    cuda.nvtx._nvtx = types.SimpleNamespace(**dict.fromkeys(ranges, lambda *_: 0))
    for subject, names in _REFUSED.items():
        for name in names:
            refuse = refusal(f"{subject} (torch.cuda.{name})")
            is_class = isinstance(getattr(cuda, name), type)
            setattr(cuda, name, type(name, (), {"__new__": refuse}) if is_class else refuse)
    torch.accelerator.Graph = cuda.CUDAGraph
    torch.version.cuda = _TOOLKIT
    torch.backends.cuda.is_built = lambda: True
    torch.backends.cudnn.m.is_acceptable = lambda tensor: False
    torch.compile = _compile
    torch._library.triton.wrap_triton_enabled_default = False  # only a compiler needs the wrapper
    torch.get_device_module.cache_clear()
