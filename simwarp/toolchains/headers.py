"""Stands in for headers: the standard ones under NVRTC, and those of absent host libraries."""

import re
from pathlib import Path

FOLDER = Path(__file__).parent / "include"

_IN_PRELUDE = "assert ctype errno fenv float limits math stdarg stddef stdio stdlib string time"
_IN_LIBCUDACXX = (
    "array bit complex functional initializer_list iterator limits numeric optional ratio span "
    "tuple type_traits utility"
)
_NOTHING_FOR_KERNELS = (
    "alloca.h malloc.h memory.h stdbool.h strings.h unistd.h driver_functions.h "
    "cuda_runtime_api.h channel_descriptor.h"
)
STANDARD = {
    **{f"{name}.h": "" for name in _IN_PRELUDE.split()},
    **{f"c{name}": "" for name in _IN_PRELUDE.split()},
    **dict.fromkeys(_NOTHING_FOR_KERNELS.split(), ""),
    **dict.fromkeys(
        ("stdint.h", "cstdint", "inttypes.h", "cinttypes"), "#include <simwarp_stdint.h>"
    ),
    "cub/cub.cuh": "#include <simwarp_cub.h>",
    "cuda.h": "#include <simwarp_cuda.h>",
    "algorithm": "#include <simwarp_algorithm.h>",
    **{
        name: f"#include <cuda/std/{name}>\nnamespace std {{ using namespace ::cuda::std; }}\n"
        for name in _IN_LIBCUDACXX.split()
    },
}
"""What NVRTC is given for the standard headers that kernels use."""

HOST_ONLY = re.compile(
    r"cub/device/|thrust/|bits/|(atomic|chrono|deque|exception|filesystem|[fio]?stream|iomanip|ios"
    r"|iostream|list|(unordered_)?(map|set)|memory|mutex|queue|random|sstream|stack|stdexcept"
    r"|string(_view)?|thread|vector|bitset|condition_variable|execution|future|locale|regex"
    r"|typeinfo|valarray|(nvrtc|nvvm|getopt|omp|pthread|fcntl|signal)\.h)$"
)
"""Headers that nvcc has. Where there is no nvcc they count as empty."""

_TORCH = re.compile(r"(torch|ATen|c10)/")
_BLAS = re.compile(r"(cublas|cublasLt|cublas_v2|cusparse(_v2)?|cusolver(Dn|Sp)|cudnn|nccl)\.h$")
_HOST_LIBRARY = re.compile(
    r"(sys|pybind11|nanobind|opencv2|GL|GLFW|gtest|boost|nvtx3)/"
    r"|(curand|nvml|nvToolsExt|mpi|omp|Python|wb|windows|conio|cuda_profiler_api|cuda_gl_interop"
    r"|helper_(cuda|functions|timer|string|image|gl))\.h$"
)


def library_stand_in(name: str) -> str | None:
    """What kernels may use of a host library that is not there; None if it is no such header."""
    if _TORCH.match(name):
        return "#include <simwarp_libraries.h>\n#include <simwarp_torch.h>\n"
    if _BLAS.match(name) or name in ("cufft.h", "cufftXt.h"):
        return "#include <simwarp_libraries.h>\n#include <simwarp_numerics.h>\n"
    return "#include <simwarp_libraries.h>\n" if _HOST_LIBRARY.match(name) else None
