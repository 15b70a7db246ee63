"""Shows that timing's memory does not grow with the instructions that a kernel executes."""

import resource

import numpy as np

import simwarp
from simwarp import cuda


@cuda.jit
def wander(table, out, steps):
    i = at = cuda.grid(1)
    for _ in range(steps):
        at = table[at]
        cuda.syncthreads()
    out[i] = at


def main():
    table = np.random.default_rng(0).permutation(1 << 16).astype(np.int32)
    print("| Warp instructions | Peak memory of the process, MB |\n|--:|--:|")
    for steps in 100, 1_000, 10_000:
        args = table, np.zeros(132 * 256, np.int32), steps
        report = simwarp.launch(wander, 132, 256, args, timing=True, check=False)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"| {report.warp_instructions:,} | {peak:.0f} |")


if __name__ == "__main__":
    main()
