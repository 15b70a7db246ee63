"""rocPRIM's warp exchange: make blocked stores coalesce, through LDS or by shuffles alone."""

import numpy as np

import simwarp
from simwarp import cuda
from simwarp.lib import ExchangeOp, WarpExchange

LANES, ITEMS, THREADS, BLOCKS = 64, 8, 256, 16
EXCHANGE = WarpExchange(np.int32, ITEMS, LANES)
VARIANTS = {
    "no exchange": (None, None),
    "through LDS": (ExchangeOp.STRIPED_TO_BLOCKED, ExchangeOp.BLOCKED_TO_STRIPED),
    "by shuffles": (ExchangeOp.STRIPED_TO_BLOCKED_SHUFFLE, ExchangeOp.BLOCKED_TO_STRIPED_SHUFFLE),
}


@cuda.jit(device=True)
def place(item, striped):
    """In the whole array. Striped, neighbouring lanes touch neighbouring elements."""
    wave, lane = divmod(cuda.grid(1), LANES)
    return wave * LANES * ITEMS + (item * LANES + lane if striped else lane * ITEMS + item)


@cuda.jit
def running_sums(to_blocked, to_striped, values, sums):
    """Each thread needs ITEMS consecutive values: the blocked arrangement."""
    storage = cuda.shared.array((2, THREADS // LANES, EXCHANGE.storage_size), np.int32)
    items, wave = cuda.local.array(ITEMS, np.int32), cuda.threadIdx.x // LANES
    exchanges = to_blocked is not None
    for item in range(ITEMS):
        items[item] = values[place(item, exchanges)]
    if exchanges:
        to_blocked(EXCHANGE, items, storage[0, wave])
    for item in range(1, ITEMS):
        items[item] += items[item - 1]
    if exchanges:
        to_striped(EXCHANGE, items, storage[1, wave])
    for item in range(ITEMS):
        sums[place(item, exchanges)] = items[item]


def main():
    values = np.random.default_rng(0).integers(0, 100, BLOCKS * THREADS * ITEMS, np.int32)
    reports = {}
    for name, operations in VARIANTS.items():
        sums = np.zeros_like(values)
        arguments = *operations, values, sums
        reports[name] = simwarp.launch(
            running_sums, BLOCKS, THREADS, arguments, target="mi300x", timing=True
        )
        np.testing.assert_array_equal(sums, values.reshape(-1, ITEMS).cumsum(axis=1).ravel())
    print(f"Running sums of {ITEMS} values a thread on mi300x. All three match NumPy.\n")
    print(simwarp.compare(reports))
    each = reports["by shuffles"].opcodes["ds_bpermute_b32"] // (2 * BLOCKS * THREADS // LANES)
    print(f"\nEach exchange by shuffles took {each} ds_bpermute; rocPRIM's takes {ITEMS * ITEMS}.")


if __name__ == "__main__":
    main()
