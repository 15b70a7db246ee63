"""Arrays in a kernel behave as NumPy's do."""

import itertools
import pickle

import ml_dtypes
import numpy as np
import pytest

import simwarp
from simwarp import cuda
from tests.support.python_kernels import finding, mapped

BASE = np.arange(120.0).reshape(4, 5, 6)
LAYOUTS = {
    "C": BASE,
    "F": np.asfortranarray(BASE),
    "strided": BASE[::2, 1:, ::-2],
    "broadcast": np.broadcast_to(BASE[0, 0], (4, 5, 6)),
}


@pytest.mark.parametrize("source", LAYOUTS.values(), ids=LAYOUTS)
def test_any_strides(source):
    @cuda.jit
    def copy(source, result):
        x, y, z = cuda.grid(3)
        result[z, y, x] = source[x][y, z - source.shape[2]] + source.T[z, y, x]

    result = np.zeros(source.shape[::-1])
    copy[1, source.shape](source, result)
    np.testing.assert_array_equal(result, 2 * source.T)


def test_slices_with_limits_known_only_at_run_time():
    values = np.arange(1, 8)
    cases = list(itertools.product([-9, -7, -2, 0, 3, 7, 9], [-9, -8, -1, 0, 4, 9], [-3, -1, 1, 2]))

    def digits(start, stop, step):
        number = 0
        for part in (values[start:stop:step], values[start::step], values[:stop:step]):
            for digit in part:
                number = (number * 10 + digit) % 1000003
        return number

    assert mapped(digits, *zip(*cases)).tolist() == [digits(*case) for case in cases]


def test_views_and_methods():
    def function(block):
        flat = block.reshape(-1, 3)
        return (
            block[..., 1].sum()
            + block[None, 2][0, 3]
            + flat[4, 2] * flat.shape[0]
            + block.reshape(-1)[7]
            + block.max()
            - np.min(block[1:])
            + block.mean()
            + block.view(np.int32).shape[1]
            + block.nbytes
        )

    assert mapped(function, BASE).tolist() == [function(block) for block in BASE]


def test_assignment_to_slices():
    def function(x):
        x[0] = 1
        x[1, 1:4] = 7, 8, 9
        x[2, ::2] = x[1, 0], x[1, 1], x[1, 2]
        x[3, 1::2].fill(5)
        a, b = x[1, 2:4]
        x[0, 0] = a * b

    have, want = np.zeros((4, 6)), np.zeros((4, 6))
    cuda.jit(function)[1, 1](have)
    function(want)
    np.testing.assert_array_equal(have, want)


def test_a_variable_can_hold_arrays_of_different_spaces():
    @cuda.jit
    def kernel(x):
        tile, own = cuda.shared.array(4, np.float64), cuda.local.array(4, np.float64)
        tile[:] = 1
        source, result = tile, own
        for _ in range(3):
            result[:] = source.sum()
            source, result = result, x
        x[0] += own[0]

    x = np.zeros(3)
    simwarp.launch(kernel, 1, 1, (x,))
    assert x.tolist() == [52, 48, 48]


@pytest.mark.parametrize("align", [True, False])
def test_records(align):
    inner = np.dtype([("flag", "?"), ("z", "c8")], align=align)
    dtype = np.dtype([("a", "u1"), ("b", "f8"), ("c", "i2", (2,)), ("d", inner)], align=align)

    @cuda.jit
    def kernel(records, single):
        i = cuda.grid(1)
        record = records[i]
        record.b = record["a"] * -0.5
        records.c[i, 1] -= 3
        record.d.z += 1j * single.b
        if i == 0:
            records[-1] = single
            single.a = 9

    records, single = np.ones(4, dtype), np.full(1, 2, dtype)[0]
    want = records.copy()
    want["b"], want["c"][:, 1], want["d"]["z"], want[-1] = -0.5, -2, 1 + 2j, single
    kernel[1, 3](records, single)
    np.testing.assert_array_equal(records, want)
    assert single["a"] == 9


def test_an_index_is_checked_against_its_own_axis():
    @cuda.jit
    def kernel(table, column):
        table[0, column] = 1

    for column in (4, -5, 2**32):
        error = finding(kernel, np.zeros((3, 4)), column)
        assert isinstance(error, IndexError)
        assert f"index {column} is out of bounds for axis 1 of table, which has size 4" in str(
            error
        )


def test_a_huge_index_does_not_wrap_into_the_array():
    @cuda.jit
    def kernel(x, index):
        x[index] = 1

    x = np.zeros(4, np.float64)
    assert finding(kernel, x, 2**29, check=False).findings[0].kind == "out-of-bounds"
    assert not x.any()


def test_extents_beyond_32_bits():
    huge = np.broadcast_to(np.float64(3), (2, 2**40))
    assert mapped(lambda row: len(row[5:]) + row[2**39] + row[-1], huge).tolist() == [2**40 + 1] * 2


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        (np.zeros(3, ">f4"), "byte order"),
        (np.broadcast_to(0.0, 3), "read-only"),
        (np.zeros(3, object), "dtype"),
        (np.ma.zeros(3), "masked"),
        ([1.0], "list"),
        (2**64, "64 bits"),
    ],
)
def test_a_bad_argument_is_named(argument, words):
    @cuda.jit
    def kernel(victim):
        victim[0] = 1

    with pytest.raises(simwarp.LaunchError, match=f"argument victim.*{words}"):
        kernel[1, 1](argument)


def test_scalar_arguments():
    @cuda.jit
    def kernel(out, values, nothing, last=4):
        for place, value in enumerate(cuda.literal_unroll(values)):
            out[place] = value
        out[-1] = last if nothing is None else 0

    values = (True, np.int8(-3), np.uint32(2**32 - 1), -(2**40), 2**63, np.float16(0.5))
    values += (ml_dtypes.bfloat16(3), np.float32(0.25), 1 + 2j, np.complex64(3j))
    out = np.zeros(len(values) + 1, complex)
    kernel[1, 1](out, values, None)
    assert out.tolist() == [*map(complex, values), 4]


def test_a_signature_refuses_other_arrays_and_converts_numbers():
    @cuda.jit(cuda.void(cuda.float32[::1], cuda.int8))
    def kernel(x, n):
        x[0] = n

    x = np.zeros(4, np.float32)
    kernel[1, 1](x, 300)
    assert x[0] == 44
    for wrong in (x[::2], x.astype(float), x[None]):
        with pytest.raises(simwarp.LaunchError, match="is declared for"):
            kernel[1, 1](wrong, 1)


@cuda.jit
def fill_ones(x):
    x[cuda.grid(1)] = 1


def test_kernels_pickle():
    from numba import cloudpickle

    from simwarp.cuda import libdevice, threadIdx

    root, kind = libdevice.sqrtf, cuda.float32

    @cuda.jit(device=True)
    def depth(n):
        return 0 if n == 0 else 1 + depth(n - 1)

    @cuda.jit("void(float64[:])")
    def kernel(x):
        x[threadIdx.x] = root(kind(16)) + depth(threadIdx.x)

    x = np.zeros(2)
    pickle.loads(cloudpickle.dumps(kernel))[1, 2](x)
    assert x.tolist() == [4, 5]
    assert pickle.loads(pickle.dumps(fill_ones)) is fill_ones


@pytest.mark.parametrize("options", [{}, {"timing": True}, {"check": False}], ids=str)
def test_a_local_array_lasts_for_its_call_and_no_longer(options):
    @cuda.jit(device=True)
    def counted(starts):
        for round in range(3):
            count = cuda.local.array(2, np.int32)
            if starts and round == 0:
                count[cuda.laneid % 2] = 0
            count[cuda.laneid % 2] += 1
        return count[cuda.laneid % 2]

    @cuda.jit
    def kernel(out, calls_that_start):
        for call in range(len(out)):
            out[call] = counted(call < calls_that_start)

    out = np.zeros(3, np.int32)
    simwarp.launch(kernel, 1, 1, (out, 3), **options)
    assert out.tolist() == [3, 3, 3]
    with pytest.raises(simwarp.KernelError, match="uninitialized"):
        simwarp.launch(kernel, 1, 1, (out, 1))
