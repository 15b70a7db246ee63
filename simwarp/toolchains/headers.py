"""Stands in for the standard headers, which nvcc takes from the host and NVRTC does not have."""

import re
from pathlib import Path

FOLDER = Path(__file__).parent / "include"
PRELUDE = "simwarp_prelude.h"

_IN_PRELUDE = "assert ctype errno fenv float limits math stdarg stddef stdio stdlib string time"
_IN_LIBCUDACXX = (
    "array bit complex functional initializer_list iterator limits numeric optional ratio span "
    "tuple type_traits utility"
)
_HOST_ONLY = (
    "atomic chrono deque exception filesystem fstream iomanip ios iostream list map memory mutex "
    "ostream queue random set sstream stack stdexcept string string_view thread unordered_map "
    "unordered_set vector alloca.h conio.h getopt.h malloc.h memory.h omp.h pthread.h "
    "stdbool.h unistd.h windows.h cuda_profiler_api.h bitset condition_variable execution fcntl.h "
    "future istream locale regex signal.h strings.h typeinfo valarray"
)
HOST_LIBRARY = re.compile(
    r"(sys|torch|ATen|c10|pybind11|nanobind|opencv2|GL|GLFW|gtest|boost|nvtx3)/"
    r"|cub/device/|thrust/(?!complex|functional|pair|swap|tuple)"
    r"|(cublas|cufft|cusparse|cusolver|cudnn|curand|nccl|nvml|nvToolsExt|mpi|Python|wb"
    r"|cuda_gl_interop|helper_(cuda|functions|timer|string|image|gl))(Lt|Dn|_v2)?\.h$"
)
"""Headers that only host code needs. They count as empty unless they are in the user's folders."""

STAND_INS = {
    **{f"{name}.h": "" for name in _IN_PRELUDE.split()},
    **{f"c{name}": "" for name in _IN_PRELUDE.split()},
    **dict.fromkeys(_HOST_ONLY.split(), ""),
    **dict.fromkeys(
        ("stdint.h", "cstdint", "inttypes.h", "cinttypes"), "#include <simwarp_stdint.h>"
    ),
    "cub/cub.cuh": "#include <simwarp_cub.h>",
    "cuda.h": "#include <simwarp_cuda.h>",
    "bits/stdc++.h": "#include <algorithm>\n#include <cstdint>\n#include <limits>\n",
    "algorithm": "#include <simwarp_algorithm.h>",
    **{
        name: f"#include <cuda/std/{name}>\nnamespace std {{ using namespace ::cuda::std; }}\n"
        for name in _IN_LIBCUDACXX.split()
    },
}
