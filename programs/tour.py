"""A first look: run a kernel, catch the bug in its twin, and time two access patterns."""

import numpy as np

import simwarp
from simwarp import cuda

THREADS = 128


@cuda.jit
def total(values, result):
    """Each warp adds its values with shuffles, and one lane adds that to the result."""
    value = values[cuda.grid(1)]
    distance = cuda.warpsize // 2
    while distance > 0:
        value += cuda.shfl_down_sync(-1, value, distance)
        distance //= 2
    if cuda.laneid == 0:
        cuda.atomic.add(result, 0, value)


@cuda.jit
def reverse(values, wait):
    tile = cuda.shared.array(THREADS, np.int32)
    thread = cuda.threadIdx.x
    tile[thread] = values[thread]
    if wait:
        cuda.syncthreads()
    values[thread] = tile[THREADS - 1 - thread]


@cuda.jit
def gather(source, stride, result):
    index = cuda.grid(1)
    result[index] = source[index * stride]


def run_a_kernel():
    values, result = np.arange(32 * THREADS, dtype=np.int32), np.zeros(1, np.int32)
    report = simwarp.launch(total, 32, THREADS, (values, result))
    np.testing.assert_equal(result[0], values.sum())
    print(f"1. {values.size} threads add with warp shuffles: {result[0]}, as NumPy does.")
    print(f"   That took {report.warp_instructions:,} warp instructions.\n")


def catch_a_bug():
    values = np.arange(THREADS, dtype=np.int32)
    reverse[1, THREADS](values, True)
    np.testing.assert_array_equal(values, np.arange(THREADS)[::-1])
    print("2. A block reverses an array through shared memory. Without its barrier:\n")
    try:
        reverse[1, THREADS](values, False)
    except simwarp.KernelError as error:
        race = next(finding for finding in error.findings if finding.kind == "race")
        print("\n".join(f"   {line}" for line in str(race).splitlines()), end="\n\n")
    else:
        raise AssertionError("the race went unnoticed")


def time_two_patterns():
    print("3. The same loads on an H100, adjacent and then scattered:\n")
    print(f"   {'stride':>6}{'sectors read':>15}{'cycles':>10}")
    count = 256 * THREADS
    for stride in (1, 32):
        source, result = np.arange(count * stride, dtype=np.float32), np.zeros(count, np.float32)
        arguments = source, stride, result
        report = simwarp.launch(gather, 256, THREADS, arguments, timing=True, check=False)
        np.testing.assert_array_equal(result, source[::stride])
        print(f"   {stride:6}{report.counters.global_load_sectors:15,}{report.cycles:10,}")


def main():
    run_a_kernel()
    catch_a_bug()
    time_two_patterns()


if __name__ == "__main__":
    main()
