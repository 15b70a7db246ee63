"""Each block from `malloc` has its own bounds and its own life."""

import numpy as np
import pytest

import simwarp
from simwarp.engine.heap import HEAP_BYTES, Heap
from tests.support.findings import findings_of, kinds_of
from tests.support.snippets import cuda_kernel

BLOCK = "volatile int* p = (int*)malloc(20); int* other = (int*)malloc(20); *other = 1;"


def run(body, index=0, **options):
    kernel = cuda_kernel("int* out, int i", f"{BLOCK} {body} free(other);")
    return kinds_of(kernel, 2, 32, np.zeros(1, np.int32), index, **options)


@pytest.mark.parametrize("options", [{}, {"check": False}, {"timing": True}])
@pytest.mark.parametrize("index", [-1, 5, 8, 64, 8192, 1 << 20])
def test_an_index_cannot_leave_its_block(index, options):
    body = "p[i] = 7; free((void*)p);"
    assert run(body, 4, **options) == []
    assert run(body, index, **options) == ["out-of-bounds"]


@pytest.mark.parametrize("options", [{}, {"check": False}])
@pytest.mark.parametrize(
    "body",
    [
        "free((void*)p); p[i] = 7;",
        "for (int n = 0; n < i + 2; n++) { p[0] = n; if (!n) free((void*)p); }",
        "free((void*)p); free((void*)(p + i));",
        '*p = 0; free((void*)p); printf("%s", (char*)p);',
    ],
)
def test_a_freed_block_cannot_be_used(body, options):
    assert run(body, **options) == ["use-after-free"]


def test_only_the_start_of_a_block_can_be_freed():
    assert run("free((void*)(p + i));", 1) == ["invalid-operand"]


def test_a_block_lasts_from_launch_to_launch():
    module = simwarp.load_source("""__device__ int* kept;
        __global__ void make() { *(kept = (int*)malloc(4)) = 7; }
        __global__ void read(int* out) { *out = *kept; }
        __global__ void drop() { free(kept); }""")
    out = np.zeros(1, np.int32)
    module["make"][1, 1]()
    module["read"][1, 1](out)
    module["drop"][1, 1]()
    assert out[0] == 7 and kinds_of(module["read"], 1, 1, out) == ["use-after-free"]


def test_bytes_that_are_used_again_do_not_race():
    kernel = cuda_kernel("", "volatile int* p = (int*)malloc(100000); *p = 1; free((void*)p);")
    assert kinds_of(kernel, 300, 1) == []


def test_live_blocks_share_neither_bytes_nor_addresses():
    rng, heap, live = np.random.default_rng(0), Heap(), []
    for _ in range(12_000):  # enough for the addresses to come round
        block = heap.take(int(rng.choice([0, 24, 40_000, 7 << 20], p=[0.1, 0.1, 0.1, 0.7])))
        if block and block.size < 100:
            live.append(block)
        elif block:
            heap.give_back(block)
        if len(live) > 20:
            heap.give_back(live.pop(rng.integers(1, 20)))
    spans = sorted((block.offset, block.end) for block in live)
    assert all(a[1] <= b[0] for a, b in zip(spans, [*spans[1:], (HEAP_BYTES,)]))
    assert all(heap.near(block.distance + block.size) is block for block in live)


def test_printf_with_too_few_arguments_is_named():
    kernel = cuda_kernel("int* x", 'printf("%d %d %d %d %d", *x);', "#pragma nv_diag_suppress 224")
    (finding,) = findings_of(kernel, 1, 1, np.zeros(1, np.int32))
    assert "printf asks for argument" in finding.message


def test_a_block_starts_with_no_values():
    body = "p[0] = 1; if (p[i] == 3) *out = 1; free((void*)p);"
    assert (run(body, 0), run(body, 1)) == ([], ["uninitialized"])


@pytest.mark.parametrize(
    "memory", ["__shared__ int v[2];", "int v[2];", "int* v = (int*)malloc(8);"]
)
def test_printf_uses_its_arguments(memory):
    kernel = cuda_kernel("int i, int j", f'{memory} v[i] = 7; printf("%d\\n", v[j]);')
    assert kinds_of(kernel, 1, 1, 0, 0) == []
    assert kinds_of(kernel, 1, 1, 0, 1) == ["uninitialized"]
    assert kinds_of(kernel, 1, 1, 0, 1, allow="uninitialized") == []
