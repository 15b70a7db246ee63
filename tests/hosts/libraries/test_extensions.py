"""What cuBLAS has beyond BLAS. Small whole numbers keep each sum exact, and arrays hold columns."""

import ml_dtypes
import numpy as np
import pytest

from simwarp.hosts.standin.declarations import constant
from tests.support.programs import needs_nvcc

pytestmark = needs_nvcc
INVALID_VALUE, NOT_SUPPORTED = 7, 15
ELEMENTS = {
    "8I": "i1",
    "32I": "i4",
    "16F": "f2",
    "16BF": ml_dtypes.bfloat16,
    "32F": "f4",
    "64F": "f8",
}
ONE, ZERO = np.ones(1, "f4"), np.zeros(1, "f4")


def whole(element, *shape):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(element)


@pytest.mark.parametrize(
    "types",
    ["16F 16F 16F", "32I 8I 32I", "32F 16BF 16BF", "32F 8I 32F", "32F 16F 32F", "64F 64F 64F"],
)
@pytest.mark.parametrize("form", ["GemmEx", "GemmBatchedEx", "GemmStridedBatchedEx"])
def test_products_of_mixed_types(types, form, program, handle):
    compute, given, result = types.split()
    count = 1 if form == "GemmEx" else 3
    a, b = whole(ELEMENTS[given], count, 8, 4), whole(ELEMENTS[given], count, 5, 8)
    c = whole(ELEMENTS[result], count, 5, 4)

    def passed(matrices, type):
        address = first = program.upload(matrices)
        if form == "GemmBatchedEx":
            address = program.upload(first + matrices[0].nbytes * np.arange(count))
        stride = [matrices[0].size] * ("Strided" in form)
        return first, [address, constant(f"CUDA_R_{type}"), matrices.shape[2], *stride]

    (_, on_a), (_, on_b), (first, on_c) = passed(a, given), passed(b, given), passed(c, result)
    alpha, beta = np.array([[2], [-1]], ELEMENTS[compute])
    ends = *[count] * (count > 1), constant(f"CUBLAS_COMPUTE_{compute}"), -1
    program(f"cublas{form}", handle, 0, 0, 4, 5, 8, alpha, *on_a, *on_b, beta, *on_c, *ends)
    expected = 2 * np.einsum("zki,zjk->zji", a.astype(int), b.astype(int)) - c.astype(int)
    assert (program.download(first, c).astype(int) == expected).all()


@pytest.mark.parametrize(("letter", "element"), [("H", "f2"), ("S", "f4"), ("Z", "c16")])
def test_a_stride_of_zero_shares_a_factor(letter, element, program, handle):
    a, b, c = whole(element, 2, 3), whole(element, 4, 5, 2), whole(element, 4, 5, 3)
    on_a, on_b, on_c = map(program.upload, (a, b, c))
    one, name = np.ones(1, element), f"cublas{letter}gemmStridedBatched"
    program(name, handle, 0, 0, 3, 5, 2, one, on_a, 3, 0, on_b, 2, 10, one, on_c, 3, 15, 4)
    assert (program.download(on_c, c) == np.einsum("ki,zjk->zji", a, b) + c).all()


@pytest.mark.parametrize(
    ("math", "compute", "kept"),
    [
        ("DEFAULT", "32F", 23),
        ("TF32_TENSOR_OP", "32F", 10),
        ("TF32_TENSOR_OP", "32F_PEDANTIC", 23),
        ("DEFAULT", "32F_FAST_TF32", 10),
        ("DEFAULT", "32F_FAST_16F", 10),
        ("DEFAULT", "32F_FAST_16BF", 7),
    ],
)
def test_tensor_cores_keep_fewer_bits_of_an_input(math, compute, kept, program, handle):
    a = 1 + 2 ** -np.arange(1, 24, dtype="f4")
    program("cublasSetMathMode", handle, constant(f"CUBLAS_{math}_MATH"))
    on_a, on_b, on_c = map(program.upload, (a, ONE, a))
    ends = on_c, 0, 23, constant(f"CUBLAS_COMPUTE_{compute}"), -1
    program("cublasGemmEx", handle, 0, 0, 23, 1, 1, ONE, on_a, 0, 23, on_b, 0, 1, ZERO, *ends)
    assert program.download(on_c, a).tolist() == [*a[:kept], *[1] * (23 - kept)]


def test_a_sum_with_a_transpose_and_scaling_by_a_diagonal(program, handle):
    a, b, x = whole("f4", 2, 3), whole("f4", 3, 2), whole("f4", 3)
    on_a, on_b, on_x = map(program.upload, (a, b, x))
    program("cublasSgeam", handle, 1, 0, 2, 3, 2 * ONE, on_a, 3, ONE, on_b, 2, on_b, 2)
    program("cublasSdgmm", handle, 1, 2, 3, on_b, 2, on_x, 1, on_b, 2)
    program("cublasSdgmm", handle, 0, 2, 3, on_b, 2, on_x, 2, on_b, 2)
    assert (program.download(on_b, b) == (2 * a.T + b) * x[:, None] * x[::2]).all()


def test_what_a_zero_multiplies_is_not_read(program, handle):
    on_nan, on_c = (program.upload(np.nan * ONE) for _ in "ac")
    on_one = program.upload(ONE)
    program("cublasSgemm", handle, 0, 0, 1, 1, 1, ONE, on_one, 1, on_one, 1, ZERO, on_c, 1)
    program("cublasSgemm", handle, 0, 0, 1, 1, 1, ZERO, on_nan, 1, 0, 1, 3 * ONE, on_c, 1)
    program("cublasSgemm", handle, 0, 0, 1, 1, 0, ONE, 0, 1, 0, 1, 2 * ONE, on_c, 1)
    assert program.download(on_c, ONE) == 6


def test_scalars_may_be_on_the_device(program, handle):
    x = np.array([3, 4], "f8") * 2.0**600
    on_x, on_norm = program.upload(x), program.made("cudaMalloc", 8)
    program("cublasSetPointerMode", handle, 1)
    program("cublasDnrm2", handle, 2, on_x, 1, on_norm)
    program("cublasDscal", handle, 1, on_norm, on_ones := program.upload(np.ones(2)), 1)
    assert program.download(on_ones, x).tolist() == [5 * 2.0**600, 1]


def test_copies_follow_their_steps(program):
    source, back = whole("i2", 3, 4), np.zeros(6, "i2")
    address = program.upload(np.zeros((3, 5), "i2"))
    program("cublasSetMatrix", 2, 3, 2, source, 4, address, 5)
    program("cublasGetVector", 3, 2, address + 2, 5, back, 2)
    assert back.reshape(3, 2).tolist() == [[each, 0] for each in source[:, 1]]


def test_bad_arguments_give_cublass_statuses(program, handle):
    def gemm(handle=handle, trans=0, m=2, lda=2):
        return program.status(
            "cublasSgemm", handle, trans, 0, m, 2, 3, ONE, 8, lda, 8, 3, ONE, 8, 2
        )

    assert gemm(handle=0) == 1
    assert gemm(m=0) == 0
    assert {gemm(m=-1), gemm(lda=1), gemm(trans=1), gemm(trans=7)} == {INVALID_VALUE}
    mixed = handle, 0, 0, 1, 1, 1, ONE, 8, 2, 1, 8, 0, 1, ONE, 8, 0, 1
    assert program.status("cublasSgemmEx", *mixed) == NOT_SUPPORTED
