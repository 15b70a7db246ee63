"""A Triton softmax on NumPy arrays, and what happens when its mask is left off."""

import numpy as np
import triton
import triton.language as tl

import simwarp


@triton.jit
def softmax(x, out, columns, BLOCK: tl.constexpr, MASKED: tl.constexpr):
    column = tl.arange(0, BLOCK)
    place = tl.program_id(0) * columns + column
    inside = column < (columns if MASKED else BLOCK)
    row = tl.load(x + place, inside, -float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + place, powers / tl.sum(powers, 0), column < columns)


def main():
    rows, columns = 64, 781
    x = np.random.default_rng(0).normal(0, 3, (rows, columns)).astype(np.float32)
    powers = np.exp(x.astype(np.float64))
    block = triton.next_power_of_2(columns)

    print(f"Softmax of {rows} rows of {columns}.\n")
    print(f"{'num_warps':>9}{'warp instructions':>20}{'cycles':>10}")
    for warps in (1, 4, 16):
        out = np.zeros_like(x)
        args = x, out, columns, block, True
        report = simwarp.launch(softmax, rows, 32 * warps, args, timing=True)
        np.testing.assert_allclose(out, powers / powers.sum(1, keepdims=True), rtol=1e-5)
        print(f"{warps:9}{report.warp_instructions:20,}{report.cycles:10,}")

    print("\nWithout the mask, the last row reads past the end of x:\n")
    try:
        simwarp.launch(softmax, rows, None, (x, out, columns, block, False))
    except simwarp.KernelError as error:
        print(error.findings[0])
    else:
        raise AssertionError("the read past the end was not reported")


if __name__ == "__main__":
    main()
