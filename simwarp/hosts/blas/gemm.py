"""The general product of matrices, in each precision, alone and in batches."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import attrs
import ml_dtypes
import numpy as np

from simwarp.hosts.blas.algebra import apply, factor, update
from simwarp.hosts.blas.handle import NO_REDUCED_REDUCTION, Status, require
from simwarp.hosts.blas.job import Address, Job, routine
from simwarp.hosts.blas.operands import Access, Array, Element, Operand
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.standin.declarations import enumerator
from simwarp.hosts.standin.table import NotServed

_ELEMENTS: dict[str, Element] = {
    "R_16F": np.dtype(np.float16),
    "R_16BF": np.dtype(ml_dtypes.bfloat16),
    "R_32F": np.dtype(np.float32),
    "R_64F": np.dtype(np.float64),
    "C_32F": np.dtype(np.complex64),
    "C_64F": np.dtype(np.complex128),
    "R_8I": np.dtype(np.int8),
    "R_32I": np.dtype(np.int32),
}
_COMBINATIONS = {
    ("16F", "R_16F", "R_16F"): "R_16F",
    ("32I", "R_8I", "R_32I"): "R_32I",
    ("32F", "R_16F", "R_16F"): "R_32F",
    ("32F", "R_16BF", "R_16BF"): "R_32F",
    **{("32F", each, "R_32F"): "R_32F" for each in ("R_8I", "R_16F", "R_16BF", "R_32F")},
    ("32F", "C_32F", "C_32F"): "C_32F",
    ("64F", "R_64F", "R_64F"): "R_64F",
    ("64F", "C_64F", "C_64F"): "C_64F",
}
"""The type of alpha and beta, by the types to compute in, of A and B, and of C."""
_COMPUTE_32F, _TF32_MATH = 68, 3
_INTEGER_ALIGNMENT = 4


def _to_tf32(values: Array) -> Array:
    """Ten bits of fraction, to the nearest even."""
    unit = np.ldexp(1.0, np.maximum(np.frexp(values)[1], -125) - 11)
    rounded: Array = (np.rint(values / unit) * unit).astype(np.float32)
    return rounded


_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "32F_FAST_TF32": _to_tf32,
    "32F_FAST_16BF": lambda values: values.astype(ml_dtypes.bfloat16),
    "32F_FAST_16F": lambda values: values.astype(np.float16),
}
"""What tensor cores do to inputs in single precision."""


def _as_multiplied(compute: str, values: Array) -> Array:
    if rounded := _ROUNDINGS.get(compute):
        for part in (values.real, values.imag) if values.dtype.kind == "c" else (values,):
            part[...] = rounded(part)
    return values


class _Matrix(NamedTuple):
    pointer: Address
    step: int
    stride: int | None
    element: Element


def _multiply(
    job: Job, transa: int, transb: int, m: int, n: int, k: int, alpha: Address, beta: Address,
    matrices: list[_Matrix], count: int, compute_type: str,
) -> None:  # fmt: skip
    shapes = ("A", transa, m, k), ("B", transb, k, n), ("C", 0, m, n)
    operands = [
        attrs.evolve(
            factor(job, name, each.pointer, trans, rows, columns, each.step),
            stride=each.stride,
            element=each.element,
        )
        for each, (name, trans, rows, columns) in zip(matrices, shapes)
    ]
    scale, kept = job.scalar("alpha", alpha), job.scalar("beta", beta)
    if compute_type == "32F" and job.handle.math_mode & ~NO_REDUCED_REDUCTION == _TF32_MATH:
        compute_type = "32F_FAST_TF32"
    is_single = operands[0].element in (np.float32, np.complex64)
    rounded = partial(_as_multiplied, compute_type if is_single else "")

    def product(access: Access, a: Operand, b: Operand) -> Array:
        return apply(transa, rounded(access.read(a))) @ apply(transb, rounded(access.read(b)))

    def compute(access: Access) -> None:
        alpha, beta = scale(access) if k else 0, kept(access)
        for a, b, c in access.batch(count, *operands):
            update(access, c, alpha, partial(product, access, a, b), beta)

    if m and n:
        job.submit(compute)


@routine("?gemmStridedBatched", letters="SDCZH")
def gemm_strided(
    cuda: Context, handle: int, transa: int, transb: int, m: int, n: int, k: int, alpha: Address,
    a: Address, lda: int, stride_a: int | None, b: Address, ldb: int, stride_b: int | None,
    beta: Address, c: Address, ldc: int, stride_c: int | None, count: int,
) -> None:  # fmt: skip
    job = Job(cuda, handle, m=m, n=n, k=k, batchCount=count)
    given = (a, lda, stride_a), (b, ldb, stride_b), (c, ldc, stride_c)
    matrices = [_Matrix(*each, job.element) for each in given]
    _multiply(job, transa, transb, m, n, k, alpha, beta, matrices, count, "32F")


@routine("?gemm", "?gemmBatched", letters="SDCZH")
@routine("?gemm3m", letters="CZ")
def gemm(
    cuda: Context, handle: int, transa: int, transb: int, m: int, n: int, k: int, alpha: Address,
    a: Address, lda: int, b: Address, ldb: int, beta: Address, c: Address, ldc: int,
    count: int | None = None,
) -> None:  # fmt: skip
    stride, count = (0, 1) if count is None else (None, count)
    gemm_strided(cuda, handle, transa, transb, m, n, k, alpha, a, lda, stride, b, ldb, stride,
                 beta, c, ldc, stride, count)  # fmt: skip


@routine("GemmStridedBatchedEx", letters="S")
def gemm_strided_ex(
    cuda: Context, handle: int, transa: int, transb: int, m: int, n: int, k: int, alpha: Address,
    a: Address, a_type: int, lda: int, stride_a: int | None,
    b: Address, b_type: int, ldb: int, stride_b: int | None, beta: Address,
    c: Address, c_type: int, ldc: int, stride_c: int | None, count: int, compute_type: int,
) -> None:  # fmt: skip
    job = Job(cuda, handle, m=m, n=n, k=k, batchCount=count)
    compute = (enumerator("cublasComputeType_t", compute_type) or "").removeprefix(
        "CUBLAS_COMPUTE_"
    )
    of_a, of_b, of_c = (
        (enumerator("cudaDataType", each) or str(each)).removeprefix("CUDA_")
        for each in (a_type, b_type, c_type)
    )
    if of_a == "C_8I":
        raise NotServed(f"{job.name} is not implemented for CUDA_C_8I")
    combination = compute[:3], of_a, of_c
    reason = f"it cannot multiply {of_a} by {of_b} into {of_c} in {compute or compute_type}"
    require(of_a == of_b and combination in _COMBINATIONS, reason, Status.NOT_SUPPORTED)
    if of_c == "R_32I":
        reason = f"lda and ldb are not both multiples of {_INTEGER_ALIGNMENT}"
        require((lda | ldb) % _INTEGER_ALIGNMENT == 0, reason, Status.NOT_SUPPORTED)
    job.element = _ELEMENTS[_COMBINATIONS[combination]]
    matrices = [
        _Matrix(a, lda, stride_a, _ELEMENTS[of_a]),
        _Matrix(b, ldb, stride_b, _ELEMENTS[of_b]),
        _Matrix(c, ldc, stride_c, _ELEMENTS[of_c]),
    ]
    _multiply(job, transa, transb, m, n, k, alpha, beta, matrices, count, compute)


@routine("GemmBatchedEx", letters="S")
def gemm_batched_ex(
    cuda: Context, handle: int, transa: int, transb: int, m: int, n: int, k: int, alpha: Address,
    a: Address, a_type: int, lda: int, b: Address, b_type: int, ldb: int, beta: Address,
    c: Address, c_type: int, ldc: int, count: int, compute_type: int,
) -> None:  # fmt: skip
    gemm_strided_ex(cuda, handle, transa, transb, m, n, k, alpha, a, a_type, lda, None, b, b_type,
                    ldb, None, beta, c, c_type, ldc, None, count, compute_type)  # fmt: skip


@routine("GemmEx", "SgemmEx", "CgemmEx", letters="S")
def gemm_ex(
    cuda: Context, handle: int, transa: int, transb: int, m: int, n: int, k: int, alpha: Address,
    a: Address, a_type: int, lda: int, b: Address, b_type: int, ldb: int, beta: Address,
    c: Address, c_type: int, ldc: int, compute_type: int = _COMPUTE_32F,
) -> None:  # fmt: skip
    gemm_strided_ex(cuda, handle, transa, transb, m, n, k, alpha, a, a_type, lda, 0,
                    b, b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute_type)  # fmt: skip
