"""The macros and headers with which CUDA C++ builds as HIP, and HIP as CUDA C++."""

from __future__ import annotations

import re
from pathlib import Path

import attrs

_INCLUDE = Path(__file__).parent / "include"
_NAME = re.compile(r"\bhip([A-Z]\w+)|^__(?:API|WITH_ASYNC)\((\w+)", re.MULTILINE)
_MADE_BY_MACROS = "LaunchKernelGGL", "ThreadIdx", "BlockIdx", "BlockDim", "GridDim"
_IRREGULAR = {
    "hipDeviceProp_t": "cudaDeviceProp",
    "hipPointerAttribute_t": "cudaPointerAttributes",
    "hipDeviceAttribute_t": "cudaDeviceAttr",
    "hipDeviceAttributeMultiprocessorCount": "cudaDevAttrMultiProcessorCount",
    "hipErrorOutOfMemory": "cudaErrorMemoryAllocation",
    "hipHostMalloc": "cudaMallocHost",
    "hipHostFree": "cudaFreeHost",
    "hipLimit_t": "cudaLimit",
    "hipFuncCache_t": "cudaFuncCache",
}
_PREFIXES = {"hipDeviceAttribute": "cudaDevAttr", "hipHostMalloc": "cudaHostAlloc", "hip": "cuda"}


@attrs.frozen
class Adapter:
    """To be added to the options of a build."""

    defines: list[str]
    folder: str
    options: list[str]


def _cuda_names() -> dict[str, str]:
    """For each name in our headers of HIP's runtime. Most differ only in their first word."""
    headers = sorted((_INCLUDE / "amd" / "hip").glob("*.h"))
    found = _NAME.findall("".join(each.read_text() for each in headers))
    ends = {plain or f"{call}{more}" for plain, call in found for more in ("", "Async")}
    names = {}
    for name in sorted(f"hip{end}" for end in ends if not end.startswith(_MADE_BY_MACROS)):
        prefix = next(each for each in _PREFIXES if name.startswith(each))
        names[name] = _PREFIXES[prefix] + name.removeprefix(prefix)
    return {name: cuda for name, cuda in names.items() if name not in _IRREGULAR} | _IRREGULAR


def adapter(language: str) -> Adapter:
    """For a source in the other language."""
    if language == "hip":
        renamed = {cuda: hip for hip, cuda in _cuda_names().items()} | {"cudaError": "hipError_t"}
        folder, options = "as_hip", ["-includecuda_runtime.h"]
    else:
        variables = ("threadIdx", "blockIdx", "blockDim", "gridDim")
        renamed = {f"hip{v[0].upper()}{v[1:]}_{a}": f"{v}.{a}" for v in variables for a in "xyz"}
        renamed, folder, options = renamed | _cuda_names(), "as_cuda", []
    defines = [f"{old}={new}" for old, new in renamed.items()]
    return Adapter(defines, str(_INCLUDE / "porting" / folder), options)
