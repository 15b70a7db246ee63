"""The PTX that Triton makes of kernels.py."""

import json
from pathlib import Path

import numpy as np
from workloads import Case, uniform, zeros

i32, f16, f32 = np.int32, np.float16, np.float32
LAUNCHES = json.loads(Path(__file__).with_name("launches.json").read_text())
CASES = []


def family(name, inputs, output, dtype, sizes, grids):
    """`inputs` and `output` count elements. Triton adds two pointers to scratch memory."""

    def arguments(r):
        arrays = [*(uniform(r, count, dtype=dtype) for count in inputs), zeros(output, dtype=dtype)]
        return [*arrays, *map(i32, sizes), None, None]

    for variant, grid in grids.items():
        own = f"{name}_{variant}"
        kernel, threads, shared_bytes = LAUNCHES[own]
        launch = kernel, grid, threads, arguments, name, shared_bytes
        CASES.append(Case(own, f"{own}.ptx.xz", *launch))


def product(name, m, n, k, dtype):
    tiles = [each.partition("_")[2] for each in LAUNCHES if each.startswith(name)]
    grids = {tile: (n // int(tile.split("x")[1]), m // int(tile.split("x")[0])) for tile in tiles}
    family(name, [m * k, k * n], m * n, dtype, [n, k], grids)


N = 1 << 22
family("gate", [N, N], N, f16, [N], {"narrow": N // 256, "wide": N // 4096})
family("dropout", [N // 2], N // 2, f32, [N // 2], {"narrow": N // 256, "wide": N // 2048})
family("softmax", [N], N, f32, [784], dict.fromkeys(("warp", "four", "sixteen"), 4096))
family("norm", [N, 4096], N, f16, [4096], dict.fromkeys(("pieces", "whole"), 1024))
family("running", [N], N, f32, [2048], dict.fromkeys(("four", "sixteen"), 2048))
family("transpose", [N], N, f32, [2048], {"small": (128, 128), "large": (32, 32)})
family("columns", [2 * N], 4096, f32, [4096], dict.fromkeys(("four", "many"), (32, 16)))
product("half", 2048, 1024, 512, f16)
product("single", 1024, 1024, 256, f32)
GRIDS = {"64x32": (8, 32), "64x64": (8, 32), "128x64": (4, 32)}
family("causal", [1 << 20] * 3, 1 << 20, f16, [512], GRIDS)
