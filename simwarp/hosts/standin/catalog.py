"""The libraries that have stand-ins."""

from __future__ import annotations

import attrs


@attrs.frozen
class Library:
    file: str
    headers: tuple[str, ...]
    """They declare its functions, in C."""
    prefixes: tuple[str, ...]
    package: str
    """The module or package whose `api` functions serve it."""
    invalid_value: int
    """Its status for a pointer that cannot be followed."""
    not_supported: int
    has_versions: bool = True
    """Whether the vendor's gives its symbols a version, named as the file is."""
    sources: tuple[str, ...] = ()
    """C for the functions that need no device."""
    twins: tuple[str, ...] = ()
    """A function that has no entry is served by the first that has one of these for its prefix."""


RUNTIME = Library(
    "libcudart.so.13",
    ("cuda_runtime_api.h",),
    ("cuda", "__cuda"),
    "simwarp.hosts.cuda",
    invalid_value=1,
    not_supported=801,
    sources=("runtime.c", "cudart.c"),
)
DRIVER = Library(
    "libcuda.so.1",
    ("cuda.h",),
    ("cu",),
    "simwarp.hosts.cuda",
    invalid_value=1,
    not_supported=801,
    has_versions=False,
    sources=("cuda.c",),
)
HIP = Library(
    "libamdhip64.so.6",
    ("hip/hip_runtime_api.h",),
    ("hip", "__hip"),
    "simwarp.hosts.hip",
    invalid_value=1,
    not_supported=801,
    has_versions=False,
    sources=("runtime.c", "hip.c"),
    twins=("cuda", "cu"),
)
HIP_RTC = Library(
    "libhiprtc.so.6",
    ("hip/hiprtc.h",),
    ("hiprtc",),
    "simwarp.hosts.hip",
    invalid_value=3,
    not_supported=11,
    has_versions=False,
    twins=("nvrtc",),
)
BLAS = Library("libcublas.so.13", ("simwarp_cublas.h",), ("cublas",), "simwarp.hosts.blas", 7, 15)
RAND = Library(
    "libcurand.so.10", ("simwarp_curand.h",), ("curand",), "simwarp.hosts.rand", 104, 103
)
LIBRARIES = (
    RUNTIME,
    Library("libnvrtc.so.13", ("nvrtc.h",), ("nvrtc",), "simwarp.hosts.cuda", 3, 11),
    BLAS,
    RAND,
    DRIVER,
    HIP_RTC,
    HIP,
)
"""A function is in the first whose prefix it has."""


def library_of(function: str) -> Library | None:
    return next((each for each in LIBRARIES if function.startswith(each.prefixes)), None)
