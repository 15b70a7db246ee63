"""Stands in for `numba.cuda`. `simwarp.replace_numba_cuda()` puts it in that place."""

import importlib
from typing import Any

from simwarp.cuda import atomic, bf16, cg, devicearray, fp16, random, runtime
from simwarp.cuda.bits import brev, cbrt, clz, ffs, fma, popc, selp
from simwarp.cuda.compiler import (
    compile_all,
    compile_for_current_device,
    compile_ptx,
    compile_ptx_for_current_device,
    declare_device,
    jit,
)
from simwarp.cuda.devicearray import (
    as_cuda_array,
    device_array_like,
    is_cuda_array,
    managed_array,
    mapped,
    mapped_array,
    mapped_array_like,
    pinned,
    pinned_array,
    pinned_array_like,
)
from simwarp.cuda.devices import (
    MemoryInfo,
    close,
    cuda_error,
    current_context,
    defer_cleanup,
    detect,
    get_current_device,
    gpus,
    is_available,
    is_bfloat16_supported,
    is_float16_supported,
    is_fp8_supported,
    is_supported_version,
    list_devices,
    profile_start,
    profile_stop,
    profiling,
    require_context,
    select_device,
)
from simwarp.cuda.errors import CudaSupportError
from simwarp.cuda.reduction import Reduce
from simwarp.cuda.spaces import (
    const,
    ldca,
    ldcg,
    ldcs,
    ldcv,
    ldlu,
    local,
    shared,
    stcg,
    stcs,
    stwb,
    stwt,
)
from simwarp.cuda.streams import (
    default_stream,
    event,
    event_elapsed_time,
    external_stream,
    legacy_default_stream,
    per_thread_default_stream,
    stream,
    synchronize,
)
from simwarp.cuda.threads import (
    blockDim,
    blockIdx,
    grid,
    gridDim,
    gridsize,
    nanosleep,
    syncthreads,
    syncthreads_and,
    syncthreads_count,
    syncthreads_or,
    target,
    threadfence,
    threadfence_block,
    threadfence_system,
    threadIdx,
)
from simwarp.cuda.vectorizers import guvectorize, vectorize
from simwarp.cuda.warp import (
    activemask,
    all_sync,
    any_sync,
    ballot_sync,
    eq_sync,
    full_mask,
    laneid,
    lanemask_lt,
    match_all_sync,
    match_any_sync,
    shfl_down_sync,
    shfl_sync,
    shfl_up_sync,
    shfl_xor_sync,
    syncwarp,
    warpsize,
)
from simwarp.device.array_arguments import In, InOut, Out
from simwarp.device.device_array import device_array, from_cuda_array_interface, to_device
from simwarp.frontend.python.iteration import literal_unroll

reduce = Reduce
compile = compile_ptx
implementation = "NVIDIA"
"""The API is that of numba-cuda, not of the target that Numba itself once had."""

__all__ = [
    "CudaSupportError",
    "In",
    "InOut",
    "MemoryInfo",
    "Out",
    "Reduce",
    "activemask",
    "all_sync",
    "any_sync",
    "as_cuda_array",
    "atomic",
    "ballot_sync",
    "bf16",
    "blockDim",
    "blockIdx",
    "brev",
    "cbrt",
    "cg",
    "close",
    "clz",
    "compile_all",
    "compile_for_current_device",
    "compile_ptx",
    "compile_ptx_for_current_device",
    "const",
    "cuda_error",
    "current_context",
    "declare_device",
    "default_stream",
    "defer_cleanup",
    "detect",
    "device_array",
    "device_array_like",
    "devicearray",
    "eq_sync",
    "event",
    "event_elapsed_time",
    "external_stream",
    "ffs",
    "fma",
    "fp16",
    "from_cuda_array_interface",
    "full_mask",
    "get_current_device",
    "gpus",
    "grid",
    "gridDim",
    "gridsize",
    "guvectorize",
    "implementation",
    "is_available",
    "is_bfloat16_supported",
    "is_cuda_array",
    "is_float16_supported",
    "is_fp8_supported",
    "is_supported_version",
    "jit",
    "laneid",
    "lanemask_lt",
    "ldca",
    "ldcg",
    "ldcs",
    "ldcv",
    "ldlu",
    "legacy_default_stream",
    "list_devices",
    "literal_unroll",
    "local",
    "managed_array",
    "mapped",
    "mapped_array",
    "mapped_array_like",
    "match_all_sync",
    "match_any_sync",
    "nanosleep",
    "per_thread_default_stream",
    "pinned",
    "pinned_array",
    "pinned_array_like",
    "popc",
    "profile_start",
    "profile_stop",
    "profiling",
    "random",
    "reduce",
    "require_context",
    "runtime",
    "select_device",
    "selp",
    "shared",
    "shfl_down_sync",
    "shfl_sync",
    "shfl_up_sync",
    "shfl_xor_sync",
    "stcg",
    "stcs",
    "stream",
    "stwb",
    "stwt",
    "synchronize",
    "syncthreads",
    "syncthreads_and",
    "syncthreads_count",
    "syncthreads_or",
    "syncwarp",
    "target",
    "threadIdx",
    "threadfence",
    "threadfence_block",
    "threadfence_system",
    "to_device",
    "vectorize",
    "warpsize",
]

_ON_DEMAND = ("cudadrv", "kernels", "libdevice", "types")


def __getattr__(name: str) -> Any:
    """The types, such as `float32` and `int4`, and the modules that few programs use."""
    if name == "config":
        return importlib.import_module("numba.core.config")
    if name in _ON_DEMAND:
        return importlib.import_module(f"{__name__}.{name}")
    types = importlib.import_module(f"{__name__}.types")
    if name not in types.__all__:
        raise AttributeError(f"cuda.{name} does not exist, or simwarp does not implement it")
    return getattr(types, name)
