"""Ordinary Triton kernels. `python kernels.py` stores the PTX of each variant, with no GPU."""

import json
import lzma
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def gate(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a, b = tl.load(x + at, at < n).to(tl.float32), tl.load(y + at, at < n).to(tl.float32)
    tl.store(out + at, a * tl.sigmoid(a) * b, at < n)


@triton.jit
def dropout(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.where(tl.rand(7, at) > 0.25, tl.load(x + at, at < n) / 0.75, 0), at < n)


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    at, inside = tl.program_id(0) * n + tl.arange(0, BLOCK), tl.arange(0, BLOCK) < n
    row = tl.load(x + at, inside, -float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers), inside)


@triton.jit
def norm(x, weight, out, n, BLOCK: tl.constexpr):
    x += tl.program_id(0) * n
    out += tl.program_id(0) * n
    sums, squares = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        part = tl.load(x + at, at < n, 0).to(tl.float32)
        sums += part
        squares += part * part
    mean = tl.sum(sums) / n
    scale = 1 / tl.sqrt(tl.sum(squares) / n - mean * mean + 1e-5)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        part = tl.load(x + at, at < n).to(tl.float32)
        tl.store(out + at, (part - mean) * scale * tl.load(weight + at, at < n), at < n)


@triton.jit
def running(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * n + tl.arange(0, BLOCK)
    tl.store(out + at, tl.cumsum(tl.load(x + at), 0))


@triton.jit
def transpose(x, out, n, BLOCK: tl.constexpr):
    rows = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[:, None]
    columns = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[None, :]
    tl.store(out + columns * n + rows, tl.load(x + rows * n + columns))


@triton.jit
def columns(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    rows = tl.program_id(1) * 128 + tl.arange(0, BLOCK)[:, None]
    sums = tl.zeros([BLOCK, 128], tl.float32)
    for start in range(0, 128, BLOCK):
        sums += tl.load(x + (rows + start) * n + at[None, :])
    tl.atomic_add(out + at, tl.sum(sums, 0), sem="relaxed")


@triton.jit
def matmul(a, b, out, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, HOW: tl.constexpr):
    rows = tl.program_id(1) * M + tl.arange(0, M)[:, None]
    columns = tl.program_id(0) * N + tl.arange(0, N)[None, :]
    a += rows * k + tl.arange(0, K)[None, :]
    b += tl.arange(0, K)[:, None] * n + columns
    sums = tl.zeros([M, N], tl.float32)
    for _ in range(0, k, K):
        sums = tl.dot(tl.load(a), tl.load(b), sums, input_precision=HOW)
        a += K
        b += K * n
    tl.store(out + rows * n + columns, sums)


@triton.jit
def attention(q, k, v, out, n, M: tl.constexpr, N: tl.constexpr):
    """Causal, with 64 features."""
    head, features = tl.program_id(1) * n * 64, tl.arange(0, 64)
    rows = tl.program_id(0) * M + tl.arange(0, M)
    queries = tl.load(q + head + rows[:, None] * 64 + features[None, :])
    peak, total = tl.full([M], -1e30, tl.float32), tl.zeros([M], tl.float32)
    sums = tl.zeros([M, 64], tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * M, N):
        keys = start + tl.arange(0, N)
        at = head + keys[:, None] * 64 + features[None, :]
        scores = tl.dot(queries, tl.trans(tl.load(k + at))) * 0.18
        scores = tl.where(rows[:, None] >= keys[None, :], scores, -1e30)
        most = tl.maximum(peak, tl.max(scores, 1))
        weights, scale = tl.exp2(scores - most[:, None]), tl.exp2(peak - most)
        peak, total = most, total * scale + tl.sum(weights, 1)
        sums = tl.dot(weights.to(tl.float16), tl.load(v + at), sums * scale[:, None])
    tl.store(out + head + rows[:, None] * 64 + features[None, :], sums / total[:, None])


VARIANTS = {  # the kernel, the type of its arrays, its warps, stages and constants
    "gate_narrow": (gate, "fp16", 4, 3, 256),
    "gate_wide": (gate, "fp16", 8, 3, 4096),
    "dropout_narrow": (dropout, "fp32", 4, 3, 128),
    "dropout_wide": (dropout, "fp32", 4, 3, 1024),
    "softmax_warp": (softmax, "fp32", 1, 3, 1024),
    "softmax_four": (softmax, "fp32", 4, 3, 1024),
    "softmax_sixteen": (softmax, "fp32", 16, 3, 1024),
    "norm_pieces": (norm, "fp16", 4, 3, 512),
    "norm_whole": (norm, "fp16", 8, 3, 4096),
    "running_four": (running, "fp32", 4, 3, 2048),
    "running_sixteen": (running, "fp32", 16, 3, 2048),
    "transpose_small": (transpose, "fp32", 4, 3, 16),
    "transpose_large": (transpose, "fp32", 4, 3, 64),
    "columns_four": (columns, "fp32", 4, 3, 4),
    "columns_many": (columns, "fp32", 4, 3, 32),
    "half_32x32x32": (matmul, "fp16", 4, 2, 32, 32, 32, "tf32"),
    "half_64x64x32": (matmul, "fp16", 4, 4, 64, 64, 32, "tf32"),
    "half_64x128x32": (matmul, "fp16", 4, 1, 64, 128, 32, "tf32"),
    "half_128x64x64": (matmul, "fp16", 4, 2, 128, 64, 64, "tf32"),
    "half_128x128x32": (matmul, "fp16", 8, 4, 128, 128, 32, "tf32"),
    "half_128x128x64": (matmul, "fp16", 8, 3, 128, 128, 64, "tf32"),
    "single_64x64x16": (matmul, "fp32", 4, 3, 64, 64, 16, "ieee"),
    "single_128x64x16": (matmul, "fp32", 8, 2, 128, 64, 16, "ieee"),
    "single_64x64x32": (matmul, "fp32", 4, 3, 64, 64, 32, "tf32"),
    "causal_64x32": (attention, "fp16", 4, 2, 64, 32),
    "causal_64x64": (attention, "fp16", 4, 1, 64, 64),
    "causal_128x64": (attention, "fp16", 8, 3, 128, 64),
}


def compile_variant(kernel, dtype, warps, stages, *constants):
    """As for a launch whose arrays and sizes are all multiples of 16."""
    passed = kernel.arg_names[: -len(constants)]
    sizes = passed[passed.index("out") + 1 :]
    fixed = dict(zip(kernel.arg_names[len(passed) :], constants))
    types = {name: "i32" if name in sizes else f"*{dtype}" for name in passed}
    aligned = {(place,): [["tt.divisibility", 16]] for place in range(len(passed))}
    source = ASTSource(kernel, types | dict.fromkeys(fixed, "constexpr"), fixed, aligned)
    options = {"num_warps": warps, "num_stages": stages, "ptx_version": 87}
    return triton.compile(source, GPUTarget("cuda", 90, 32), options)


def store(variants, here):
    triton.knobs.compilation.disable_line_info = True
    launches = []
    for name, variant in variants.items():
        made = compile_variant(*variant)
        (here / f"{name}.ptx.xz").write_bytes(lzma.compress(made.asm["ptx"].encode()))
        launch = [made.name, 32 * made.metadata.num_warps, made.metadata.shared]
        launches.append(f' "{name}": {json.dumps(launch)}')
    (here / "launches.json").write_text("{\n" + ",\n".join(launches) + "\n}\n")


if __name__ == "__main__":
    store(VARIANTS, Path(__file__).parent)
