"""Keeps the positive numbers of an array by ballots: one Python kernel, at 32 and at 64 lanes."""

import numpy as np

import simwarp
from simwarp import cuda


@cuda.jit
def keep_positive(values, kept, count):
    """Each warp reserves room with one atomic, and a lane's rank in the ballot is its place."""
    i = cuda.grid(1)
    wanted = i < values.size and values[i] > 0
    voters = cuda.ballot_sync(cuda.full_mask, wanted)
    start = 0
    if cuda.laneid == 0:
        start = cuda.atomic.add(count, 0, cuda.popc(voters))
    start = cuda.shfl_sync(cuda.full_mask, start, 0)
    if wanted:
        kept[start + cuda.popc(voters & cuda.lanemask_lt())] = values[i]


def main():
    values = np.random.default_rng(0).standard_normal(10_000, np.float32)
    for target in ("h100", "mi300x"):
        kept, count = np.zeros_like(values), np.zeros(1, np.int32)
        report = simwarp.launch(keep_positive, 40, 256, (values, kept, count), target=target)
        np.testing.assert_array_equal(np.sort(kept[: count[0]]), np.sort(values[values > 0]))
        atomics = sum(n for opcode, n in report.opcodes.items() if opcode.startswith("atom"))
        print(
            f"{target:7} kept {count[0]:,} of {values.size:,} with {atomics} atomics "
            f"and {report.warp_instructions:,} warp instructions"
        )


if __name__ == "__main__":
    main()
