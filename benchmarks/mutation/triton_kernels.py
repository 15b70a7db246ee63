"""Right kernels. See run.py for the comments that launch them and judge their mutants."""

import triton
import triton.language as tl


# launch: 2, None, floats(200), floats(200), 200
@triton.jit
def triton_add(x, y, n):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    live = i < n
    a = tl.load(x + i, live, other=0.0)  # dropping is harmless: the store has the same mask
    tl.store(y + i, a + tl.load(y + i, live), live)


# launch: 2, None, floats(2 * 90), floats(2 * 90), 90
@triton.jit
def triton_softmax(x, out, n):
    i, start = tl.arange(0, 128), tl.program_id(0) * n
    live = i < n
    row = tl.load(x + start + i, live, other=-1e30)
    powers = tl.exp(row - tl.max(row))
    tl.store(out + start + i, powers / tl.sum(powers), live)


# launch: 1, None, halves(16 * 48), halves(48 * 16), floats(256), 48
@triton.jit
def triton_product(a, b, c, depth):
    m, k = tl.arange(0, 16), tl.arange(0, 32)
    total = tl.zeros((16, 16), tl.float32)
    for start in tl.range(0, depth, 32):
        live = start + k < depth
        left = tl.load(a + m[:, None] * depth + start + k, live[None, :], other=0.0)
        right = tl.load(b + (start + k[:, None]) * 16 + m, live[:, None], other=0.0)
        total += tl.dot(left, right)
    tl.store(c + m[:, None] * 16 + m, total)
