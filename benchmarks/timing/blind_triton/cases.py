"""The PTX of kernels.py, written with no sight of the timing model."""

import json
from pathlib import Path

import numpy as np
from workloads import Case, uniform, zeros

f16, f32 = np.float16, np.float32
LAUNCHES = json.loads(Path(__file__).with_name("launches.json").read_text())
CASES = []


def add(name, dtype, shapes, sizes, grids):
    """The last shape is the output's. Triton adds two pointers to scratch memory."""

    def arguments(r):
        inputs = [uniform(r, *shape, dtype=dtype) for shape in shapes[:-1]]
        return [*inputs, zeros(*shapes[-1], dtype=dtype), *map(np.int32, sizes), None, None]

    for variant, grid in grids.items():
        case = f"{name}_{variant}"
        kernel, block, shared = LAUNCHES[case]
        launch = kernel, grid, block, arguments, name, shared
        CASES.append(Case(case, f"{case}.ptx.xz", *launch))


HIDDEN, TOKENS, HEADS = (2048, 3584), (2048, 32, 128), (48, 512, 64)
add("residual", f16, [HIDDEN, HIDDEN, (3584,), HIDDEN], [3584], {4: 2048, 16: 2048})
add("logsumexp", f32, [(512, 16000), (512,)], [16000], {512: 512, 4096: 512})
add("rotary", f16, [TOKENS, (2048, 64), TOKENS], [], {8: (2048, 4), 32: 2048})
add(
    "dense",
    f16,
    [(2048, 768), (1024, 768), (1024,), (2048, 1024)],
    [1024, 768],
    {"64x64": (32, 16), "128x64": (16, 16), "128x128": (16, 8)},
)
add("causal", f16, [HEADS] * 4, [512], {64: (8, 48), 128: (4, 48)})
add("adam", f32, [(1 << 21,)] * 5, [1 << 21], {256: 8192, 2048: 1024})
add("decode", f16, [(5120, 3072), (3072,), (5120,)], [3072], {1: 5120, 8: 640, 32: 160})
add("quantise", f32, [(32768, 128)] * 2, [], {2: 16384, 32: 1024})
add("pool", f32, [(512, 112, 112), (512, 56, 56)], [512 * 56 * 56], {256: 6272, 1024: 1568})
