"""Triton kernels as users write them.

`PYTHONPATH=.. python kernels.py` stores the PTX of each variant, with no GPU.
"""

import runpy
from pathlib import Path

import triton
import triton.language as tl
from workloads import ROOT


@triton.jit
def residual(x, skip, weight, out, n, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    at, mask = tl.program_id(0) * n + cols, cols < n
    h = tl.load(x + at, mask, 0).to(tl.float32) + tl.load(skip + at, mask, 0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(h * h) / n + 1e-6)
    tl.store(out + at, h * scale * tl.load(weight + cols, mask), mask)


@triton.jit
def logsumexp(x, out, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    top, total = -float("inf"), 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        logits = tl.load(x + row * n + cols, cols < n, -float("inf"))
        higher = tl.maximum(top, tl.max(logits))
        total = total * tl.exp(top - higher) + tl.sum(tl.exp(logits - higher))
        top = higher
    tl.store(out + row, top + tl.log(total))


@triton.jit
def rotary(x, angles, out, HEADS: tl.constexpr):
    token, pair = tl.program_id(0), tl.arange(0, 64)[None, :]
    head = tl.program_id(1) * HEADS + tl.arange(0, HEADS)[:, None]
    angle = tl.load(angles + token * 64 + pair).to(tl.float32)
    cos, sin = tl.cos(angle), tl.sin(angle)
    at = (token * 32 + head) * 128 + pair
    low, high = tl.load(x + at), tl.load(x + at + 64)
    tl.store(out + at, low * cos - high * sin)
    tl.store(out + at + 64, high * cos + low * sin)


@triton.jit
def dense(x, w, bias, out, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    cols = tl.program_id(1) * BN + tl.arange(0, BN)
    xs = x + rows[:, None] * k + tl.arange(0, BK)[None, :]
    ws = w + cols[None, :] * k + tl.arange(0, BK)[:, None]
    acc = tl.zeros((BM, BN), tl.float32)
    for _ in range(tl.cdiv(k, BK)):
        acc = tl.dot(tl.load(xs), tl.load(ws), acc)
        xs += BK
        ws += BK
    acc += tl.load(bias + cols)[None, :]
    tl.store(out + rows[:, None] * n + cols[None, :], acc * tl.sigmoid(1.702 * acc))


@triton.jit
def causal(q, k, v, out, n, BM: tl.constexpr, BN: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    base = tl.program_id(1) * n * 64 + tl.arange(0, 64)[None, :]
    query = tl.load(q + base + rows[:, None] * 64)
    top = tl.full((BM,), -float("inf"), tl.float32)
    total, acc = tl.zeros((BM,), tl.float32), tl.zeros((BM, 64), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BM, BN):
        cols = start + tl.arange(0, BN)
        at = base + cols[:, None] * 64
        scores = tl.dot(query, tl.trans(tl.load(k + at))) * (0.125 * 1.442695)
        scores = tl.where(rows[:, None] >= cols[None, :], scores, -1e9)
        higher = tl.maximum(top, tl.max(scores, 1))
        p, fade = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        acc = tl.dot(p.to(tl.float16), tl.load(v + at), acc * fade[:, None])
        top, total = higher, total * fade + tl.sum(p, 1)
    tl.store(out + base + rows[:, None] * 64, acc / total[:, None])


@triton.jit
def adam(weight, grad, first, second, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = at < n
    g = tl.load(grad + at, mask)
    m = 0.9 * tl.load(first + at, mask) + 0.1 * g
    v = 0.99 * tl.abs(tl.load(second + at, mask)) + 0.01 * g * g
    tl.store(first + at, m, mask)
    tl.store(second + at, v, mask)
    tl.store(out + at, tl.load(weight + at, mask) - 0.01 * m / (tl.sqrt(v) + 1e-8), mask)


@triton.jit
def decode(w, x, out, k, ROWS: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    acc = tl.zeros((ROWS, BK), tl.float32)
    for start in range(0, k, BK):
        cols = start + tl.arange(0, BK)
        tile = tl.load(w + rows[:, None] * k + cols[None, :]).to(tl.float32)
        acc += tile * tl.load(x + cols).to(tl.float32)[None, :]
    tl.store(out + rows, tl.sum(acc, 1))


@triton.jit
def quantise(x, out, GROUPS: tl.constexpr):
    groups = tl.program_id(0) * GROUPS + tl.arange(0, GROUPS)
    at = groups[:, None] * 128 + tl.arange(0, 128)[None, :]
    values = tl.load(x + at)
    step = tl.max(tl.abs(values), 1)[:, None] / 127
    tl.store(out + at, tl.floor(values / step + 0.5) * step)


@triton.jit
def pool(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    plane, row, col = at // (56 * 56), at // 56 % 56, at % 56
    best = tl.full((BLOCK,), -float("inf"), tl.float32)
    for tap in tl.static_range(9):
        r, c = 2 * row + tap // 3 - 1, 2 * col + tap % 3 - 1
        mask = (at < n) & (r >= 0) & (c >= 0)
        best = tl.maximum(best, tl.load(x + (plane * 112 + r) * 112 + c, mask, -float("inf")))
    tl.store(out + at, best, at < n)


VARIANTS = {  # the kernel, the type of its arrays, its warps, stages and constants
    "residual_4": (residual, "fp16", 4, 3, 4096),
    "residual_16": (residual, "fp16", 16, 3, 4096),
    "logsumexp_512": (logsumexp, "fp32", 4, 3, 512),
    "logsumexp_4096": (logsumexp, "fp32", 8, 3, 4096),
    "rotary_8": (rotary, "fp16", 2, 3, 8),
    "rotary_32": (rotary, "fp16", 4, 3, 32),
    "dense_64x64": (dense, "fp16", 4, 2, 64, 64, 32),
    "dense_128x64": (dense, "fp16", 4, 4, 128, 64, 32),
    "dense_128x128": (dense, "fp16", 8, 3, 128, 128, 64),
    "causal_64": (causal, "fp16", 4, 2, 64, 32),
    "causal_128": (causal, "fp16", 8, 3, 128, 64),
    "adam_256": (adam, "fp32", 8, 3, 256),
    "adam_2048": (adam, "fp32", 4, 3, 2048),
    "decode_1": (decode, "fp16", 4, 3, 1, 1024),
    "decode_8": (decode, "fp16", 4, 3, 8, 256),
    "decode_32": (decode, "fp16", 8, 3, 32, 128),
    "quantise_2": (quantise, "fp32", 2, 3, 2),
    "quantise_32": (quantise, "fp32", 4, 3, 32),
    "pool_256": (pool, "fp32", 4, 3, 256),
    "pool_1024": (pool, "fp32", 4, 3, 1024),
}

if __name__ == "__main__":
    runpy.run_path(str(ROOT / "triton/kernels.py"))["store"](VARIANTS, Path(__file__).parent)
