"""An access is judged against the allocation that its pointer came from."""

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from tests.support.findings import findings_of
from tests.support.snippets import cuda_kernel

MODES = [{}, {"check": False}, {"check": False, "timing": True}]


def pair(where):
    arrays = np.zeros(64, np.int32), np.zeros(64, np.int32)
    if where == "slices":
        whole = cuda.to_device(np.zeros(128, np.int32))
        return whole[:64], whole[64:]
    return tuple(map(cuda.to_device, arrays)) if where == "device" else arrays


def distance(a, b):
    """In elements, as a kernel sees it."""
    out = np.zeros(1, np.int64)
    cuda_kernel("int* a, int* b, long long* out", "*out = b - a;")[1, 1](a, b, out)
    return int(out[0])


@pytest.mark.parametrize("options", MODES)
@pytest.mark.parametrize("where", ["host", "device", "slices"])
def test_an_index_that_lands_in_another_argument(where, options):
    a, b = pair(where)
    kernel = cuda_kernel("int* a, int* b, long long i", "b[1] = 0; a[i] = 7;")
    index = distance(a, b)
    (finding,) = findings_of(kernel, 1, 1, a, b, index, **options)
    assert finding.kind == "out-of-bounds" and f"a[{index}]" in finding.message
    assert not np.asarray(b).any()


def test_an_address_given_as_a_number_is_a_pointer_too():
    a, b = pair("device")
    kernel = cuda_kernel("int* a, int* b, long long i", "a[i] = 7;")
    assert findings_of(kernel, 1, 1, a.address, b.address, 63) == []
    assert findings_of(kernel, 1, 1, a.address, b.address, distance(a, b))
    assert not np.asarray(b).any()


def test_a_python_kernel_without_checks():
    @cuda.jit
    def put(a, b, i):
        a[i + b[0]] = 7

    a, b = pair("host")
    assert findings_of(put, 1, 1, a, b, distance(a, b), check=False)
    assert not b.any()


@pytest.mark.parametrize("space", ["__shared__", "__device__", "__constant__"])
def test_an_index_that_lands_in_another_variable(space):
    initial = " = {1}" * (space == "__constant__")
    before = f"{space} int one[8]{initial}, other[8]{initial};"
    body = "if (x[0] == 0) x[0] = other - one; else x[1] = ((volatile int*)one)[x[0]];"
    kernel, x = cuda_kernel("long long* x", body, before), np.zeros(2, np.int64)
    kernel[1, 1](x)
    (finding,) = findings_of(kernel, 1, 1, x, check=False)
    assert finding.kind == "out-of-bounds" and "one" in finding.message


def test_a_copy_from_a_stray_source():
    body = """__shared__ int tile[1];
        __pipeline_memcpy_async(tile, a + i, 4); __pipeline_commit(); __pipeline_wait_prior(0);
        b[0] = tile[0];"""
    kernel = cuda_kernel("int* a, int* b, long long i", body, "#include <cuda_pipeline.h>")
    a, b = pair("host")
    assert findings_of(kernel, 1, 1, a, b, 1) == []
    assert [f.kind for f in findings_of(kernel, 1, 1, a, b, distance(a, b))] == ["out-of-bounds"]


@pytest.mark.parametrize("power", range(8, 60))
def test_no_round_stride_leads_a_loaded_pointer_into_a_neighbour(power):
    arrays = [cuda.to_device(np.zeros(64, np.int32)) for _ in range(9)]
    table = np.uint64([array.address for array in arrays])
    kernel = cuda_kernel("int** table, long long i", "table[4][i] = 7;")
    for index in (1 << power, -1 << power):
        assert [f.kind for f in findings_of(kernel, 1, 1, table, index)] == ["out-of-bounds"]


@pytest.mark.parametrize(
    "body", ["(i ? a : b)[0] = 7;", "int* p = a; for (; i < 3; i++) p = p == a ? b : a; *p = 7;"]
)
def test_a_pointer_that_may_be_either_reaches_both(body):
    a, b = pair("host")
    simwarp.launch(cuda_kernel("int* a, int* b, int i", body), 1, 1, (a, b, 0))
    assert (a[0], b[0]) == (0, 7)


@pytest.mark.parametrize("library", ["numpy", "strided", "torch"])
def test_a_slice_keeps_its_alignment(library):
    x = np.zeros(64, np.float32)
    if library == "torch":
        x = pytest.importorskip("torch").zeros(64)
    kernel = cuda_kernel("const float* a, float4* b", "*b = *(const float4*)a;")
    for start, expected in ((4, []), (1, ["misaligned"]), (2, ["misaligned"])):
        part = np.lib.stride_tricks.as_strided(x[start:]) if library == "strided" else x[start:]
        args = part, np.zeros(4, np.float32)
        assert [finding.kind for finding in findings_of(kernel, 1, 1, *args)] == expected
        (row,) = simwarp.sweep(kernel, 1, 1, args, over={"seed": [0]})
        assert bool(row.error) == bool(expected)
