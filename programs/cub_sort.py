"""CUB's block radix sort, compiled from its own headers and run with every check on."""

from collections import Counter
from pathlib import Path

import numpy as np

import simwarp

ROWS, THREADS, ITEMS = 8, 128, 4


def main():
    source = Path(__file__).with_suffix(".cu")
    module = simwarp.load(source, defines={"THREADS": THREADS, "ITEMS": ITEMS})
    keys = np.random.default_rng(0).standard_normal((ROWS, THREADS * ITEMS), np.float32)
    expected = np.sort(keys)
    report = simwarp.launch(module["sort_rows"], ROWS, THREADS, [keys])
    np.testing.assert_array_equal(keys, expected)

    print(
        f"Sorted {ROWS} rows of {keys.shape[1]} in {report.warp_instructions:,} warp instructions:"
    )
    for opcode, count in Counter(report.opcodes).most_common(8):
        print(f"  {opcode:24}{count:8,}")


if __name__ == "__main__":
    main()
