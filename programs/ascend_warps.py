"""Ascend's votes, shuffles and reductions: keep an array's positive values, and add them up."""

import numpy as np

import simwarp
from simwarp import cuda
from simwarp.lib import ascend

BLOCKS, WARPS = 4, 4
THREADS = 32 * WARPS


@cuda.jit(device=True)
def running_total(value, width):
    """Of this lane and the lower ones in its group."""
    distance = 1
    while distance < width:
        below = ascend.warp_shfl_up_sync(value, distance, width)
        if cuda.laneid % width >= distance:
            value = np.int32(value + below)
        distance *= 2
    return value


@cuda.jit
def compact(values, kept, counts, sums, tickets, total):
    """Each block packs its positive values, in order. The last block to finish adds the sums."""
    warp_counts = cuda.shared.array(WARPS, np.int32)
    warp_sums = cuda.shared.array(WARPS, np.float32)
    block, warp, lane = cuda.blockIdx.x, cuda.threadIdx.x // 32, cuda.laneid
    value = values[block, cuda.threadIdx.x]

    positive = ascend.warp_ballot_sync(value > 0)
    if value > 0:
        # There is no mask: just the lanes in this branch take part.
        warp_sum = ascend.warp_reduce_add_sync(value)
        if lane == ascend.warp_reduce_min_sync(lane):
            warp_sums[warp] = warp_sum
    if not ascend.warp_any_sync(value > 0) and lane == 0:
        warp_sums[warp] = 0
    if lane == 0:
        warp_counts[warp] = cuda.popc(positive)
    ascend.thread_barrier()

    ends = running_total(warp_counts[lane % WARPS], WARPS)
    start = ascend.warp_shfl_sync(ends, warp, WARPS) - warp_counts[warp]
    if value > 0:
        kept[block, start + cuda.popc(positive & cuda.lanemask_lt())] = value

    if cuda.threadIdx.x == WARPS - 1:
        counts[block], sums[block] = ends, warp_sums.sum()
        ascend.thread_fence()
        if cuda.atomic.add(tickets, 0, 1) == BLOCKS - 1:
            ascend.thread_fence()
            total[0] = sums.sum()


@cuda.jit
def tree_sum(values, total):
    result = ascend.warp_reduce_add_sync(values[cuda.laneid])
    if cuda.laneid == 0:
        total[0] = result


def main():
    values = np.random.default_rng(0).normal(size=(BLOCKS, THREADS)).astype(np.float32)
    values[1, 32:64] = -1  # a warp with nothing to keep
    kept, counts = np.zeros_like(values), np.zeros(BLOCKS, np.int32)
    sums, tickets, total = np.zeros(BLOCKS, "f4"), np.zeros(1, np.int32), np.zeros(1, "f4")
    arguments = values, kept, counts, sums, tickets, total
    report = simwarp.launch(compact, BLOCKS, THREADS, arguments, target="ascend950")
    for row, packed, count in zip(values, kept, counts):
        np.testing.assert_array_equal(packed[:count], row[row > 0])
    np.testing.assert_allclose(total[0], values[values > 0].sum(), rtol=1e-6)
    print(f"ascend950 keeps {counts.sum()} of {values.size} values, which add to {total[0]:.3f}.")
    print("The warp instructions that looked across lanes:\n")
    for name, count in sorted(report.opcodes.items()):
        if name.startswith(("vote", "shfl", "warp_reduce")):
            print(f"  {name:22}{count:4}")

    halves, half_total = np.array([2048] + [1] * 31, np.float16), np.zeros(1, np.float16)
    simwarp.launch(tree_sum, 1, 32, (halves, half_total), target="ascend950")
    tree = halves
    while len(tree) > 1:
        tree = tree[0::2] + tree[1::2]
    np.testing.assert_array_equal(half_total, tree)
    in_turn = np.add.accumulate(halves)[-1]
    print(
        f"\nIn float16, 2048 and 31 ones add to {in_turn:.0f} in turn, and the warp's tree gives",
        end=" ",
    )
    print(f"{half_total[0]:.0f}.")


if __name__ == "__main__":
    main()
