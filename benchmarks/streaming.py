"""Times everyday kernels that stream through arrays, on one worker, beside PoCL on one thread.

    python benchmarks/streaming.py [KERNEL...]

The times are of the processor. It needs the `cuda` extra, pyopencl and PoCL.
"""

import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from peers import PEERS

import simwarp

SOURCE = Path(__file__).with_suffix(".cu")
AS_OPENCL = """
#define KERNEL kernel void
#define GLOBAL global
#define LOAD_HALF(p, i) vload_half(i, p)
#define STORE_HALF(v, p, i) vstore_half((float)(v), i, p)
#define __shared__ local
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define AXES(f) ((uint2)(f(0), f(1)))
#define threadIdx AXES(get_local_id)
#define blockIdx AXES(get_group_id)
#define blockDim AXES(get_local_size)
#define gridDim AXES(get_num_groups)
""" + "".join(f"#define {name}f {name}\n" for name in ("sqrt", "rsqrt", "exp", "log", "tanh"))
SIDE = 2048
N = SIDE * SIDE


def launches() -> dict[str, tuple]:
    """Each kernel's grid, block and arguments, of which the second is its output."""
    random = np.random.default_rng(0)
    (x, y), n, side = random.random((2, N), np.float32), np.int32(N), np.int32(SIDE)
    line, pixels = ((N // 256,), (256,)), random.integers(0, 256, 4 * N, np.uint8)
    plain = "branches", "filter", "sigmoid", "gelu", "logarithm"
    return dict.fromkeys(plain, (*line, [x, y, n])) | {
        "grid_stride": ((512,), (256,), [x, y, n]),
        "fours": ((N // 1024,), (256,), [x, y, n]),
        "four_each": ((N // 1024,), (256,), [x, y, n]),
        "halves": (*line, [x.astype(np.float16), y.astype(np.float16), n]),
        "greyscale": (*line, [pixels[N:], pixels[:N], n]),
        "gather": (*line, [x, y, random.permutation(N).astype(np.int32), n]),
        "transpose": ((SIDE // 16,) * 2, (16, 16), [x, y, side]),
        "tiled_transpose": ((SIDE // 32,) * 2, (32, 8), [x, y, side]),
        "softmax": ((SIDE,), (256,), [x, y, side]),
        "row_sums": ((SIDE // 256,), (256,), [x, y, side]),
    }


def least_seconds(run, rounds: int = 8) -> float:
    times = []
    for _ in range(rounds):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def main(names: list[str]) -> None:
    os.environ.update(PEERS["PoCL"][3])
    import pyopencl as cl

    context = cl.Context(next(p for p in cl.get_platforms() if "Portable" in p.name).get_devices())
    queue, module = cl.CommandQueue(context), simwarp.load(SOURCE)
    program = cl.Program(context, AS_OPENCL + SOURCE.read_text()).build(cache_dir=False)
    flags, cases = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, launches()
    print("| kernel | unchecked, ms | / PoCL | checked / PoCL |\n| --- | --- | --- | --- |")
    for name in names or cases:
        grid, block, args = cases[name]
        theirs = [cl.Buffer(context, flags, hostbuf=a) if a.ndim else a for a in args]
        ours, expected = [a.copy() for a in args], np.empty_like(args[1])
        threads = tuple(g * b for g, b in zip(grid, block))
        enqueue = partial(cl.Kernel(program, name), queue, threads, block, *theirs)
        launch = partial(simwarp.launch, module[name], grid, block, ours, workers=1)
        cl.enqueue_copy(queue, expected, theirs[1], wait_for=[enqueue()])
        launch(check=False)
        np.testing.assert_allclose(ours[1], expected, rtol=1e-3, atol=1e-6)
        pocl = least_seconds(lambda enqueue=enqueue: enqueue().wait())
        unchecked, checked = least_seconds(partial(launch, check=False)), least_seconds(launch, 4)
        cells = 1000 * unchecked, unchecked / pocl, checked / pocl
        print("|", name, *(f"| {cell:.3g}" for cell in cells), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
