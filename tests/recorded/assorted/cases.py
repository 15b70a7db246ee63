"""Unusual C++, inline assembly, the math library, and more of CUB, groups and libcu++."""

import numpy as np

from tests.support.recorded_inputs import bits, case, ints, reals, zeros


def language(kernel, dtype=np.int32, **options):
    def args(r):
        inputs = reals(r, 256, -4, 4, dtype) if np.dtype(dtype).kind == "f" else bits(r, 256, dtype)
        return [inputs, zeros(1024, dtype)]

    return case("language.cu", kernel, 1, 64, args, **options)


def library(kernel):
    return case("libraries.cu", kernel, 1, 128, lambda r: [ints(r, 512), zeros(2048)])


CASES = [
    language("struct_calls"),
    language("virtual_calls_on_the_heap"),
    language("stack_allocation"),
    language("wide_integers", np.int64),
    language("initializers"),
    language("jumps"),
    language("inline_assembly"),
    language("double_library", np.float64),
    language("float_library", np.float32, rtol=2.4e-7),  # it is built on .approx instructions
    language("small_floats", np.float32),
    language("simd_intrinsics", np.uint32),
    library("neighbours"),
    library("sort_pairs"),
    library("scan_structs_and_tiles"),
    library("odd_warps_and_segments"),
    library("tiles_of_several_warps"),
    library("irregular_groups"),
    library("narrow_atomics"),
    library("semaphore_and_latch"),
    library("standard_library"),
]
