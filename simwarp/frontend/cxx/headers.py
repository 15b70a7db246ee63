"""Stands in for the standard headers, which nvcc takes from the host and NVRTC does not have."""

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
    "stdbool.h sys/stat.h sys/time.h sys/types.h unistd.h windows.h cuda_profiler_api.h"
)

STAND_INS = {
    **{f"{name}.h": "" for name in _IN_PRELUDE.split()},
    **{f"c{name}": "" for name in _IN_PRELUDE.split()},
    **dict.fromkeys(_HOST_ONLY.split(), ""),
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
