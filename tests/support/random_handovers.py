"""Random kernels that hand data over by fences, asynchronous copies and mbarriers.

They have the parameters of `random_accesses`. A faulty one has one step left out or changed.
"""

import random

from tests.support.random_accesses import Kernel

_START = """
#pragma nv_diag_suppress 177  // not every kernel uses every variable
__device__ unsigned shared(const void* p) { return __cvta_generic_to_shared(p); }
extern "C" __global__ void play(const unsigned* in, unsigned* g, unsigned* counts, unsigned* out) {
  __shared__ __align__(16) unsigned s[128];
  __shared__ unsigned long long full;
  __shared__ bool is_last;
  unsigned t = threadIdx.x, n = blockDim.x, b = blockIdx.x, i = b * n + t, sum = in[t];
"""
_WAIT = r"""asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0;"
    "@!p bra again; }" :: "r"(shared(&full)) : "memory");"""


def _last_block(rng):
    """The last block to finish sums what each has left."""
    fence = ("__threadfence();", rng.choice(["", "__threadfence_block();"]))
    return [
        "s[t] = sum + b; __syncthreads();",
        "if (t == 0) { counts[1 + b] = s[n - 1];",
        fence,
        "is_last = atomicAdd(counts, 1) == gridDim.x - 1;",
        fence,
        "}",
        ("__syncthreads();", "__syncwarp();"),
        "if (is_last && t < gridDim.x) sum += counts[1 + t];",
        ("g[i] += sum;", "g[i / 2] += sum;"),
    ]


def _chain(rng):
    """Each block waits for the one before it, and reads from a small or a large array."""
    data = rng.choice(["counts[16 + {}]", "counts[16 + {}]", "g[{}]"])
    return [
        "if (t == 0) { if (b) { while (!atomicAdd(counts + b - 1, 0)) {}",
        ("__threadfence();", ""),
        f"sum += {data.format('b - 1')}; }}",
        f"{data.format('b')} = sum;",
        ("__threadfence();", ""),
        ("atomicExch(counts + b, 1); }", "counts[b] = 1; }"),
    ]


def _copy(rng):
    source = rng.choice(["in + t", "in + t", "g + i"])
    copy = (
        'asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(shared(s + {})), "l"({}));'
    )
    return [
        (copy.format("t", source), copy.format("t / 2", source)),
        ("", "g[i] = 1;") if source == "g + i" else ("", "s[t] = 1;"),
        ('asm volatile("cp.async.wait_all;" ::: "memory");', ""),
        ("__syncthreads();", "__syncwarp();"),
        ("sum += s[(t + 33) % n];", "sum += s[127];"),
        ("g[i] = sum;", "g[t] = sum;"),
    ]


def _bulk_copy(rng):
    operands = '"r"(shared(&full)), "r"(4 * n), "r"(shared(s)), "l"(in) : "memory"'
    copy = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%3], %1, [%0];"
    return [
        f'if (t == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: {operands});',
        ("__syncthreads();", "__syncthreads(); s[t] = 1;"),
        'if (t == 0) asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"',
        f'"{copy}" :: {operands});',
        (_WAIT, f"if (t < 16) {{ {_WAIT} }}"),
        "sum += s[(t + 33) % n];",
        ("g[i] += sum;", "g[i] += g[i ^ 1];"),
    ]


def random_kernel(seed):
    """The `fault` is the line that takes the place of a right one."""
    rng = random.Random(seed)
    steps = (_last_block, _copy, _chain, _bulk_copy)[seed % 4](rng)
    choices = [number for number, step in enumerate(steps) if isinstance(step, tuple)]
    faulty = rng.choice(choices) if rng.random() < 0.6 else None
    lines = [s[number == faulty] if number in choices else s for number, s in enumerate(steps)]
    fault = None if faulty is None else lines[faulty] or "nothing"
    source = _START + "\n  ".join([*lines, "out[i] = sum;"]) + "\n}"
    return Kernel(source, rng.choice([3, 7]), rng.choice([64, 96]), fault)
