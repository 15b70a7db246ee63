"""Routines on matrices, other than the general product."""

from __future__ import annotations

from functools import partial

import attrs
import numpy as np

from simwarp.hosts.blas.algebra import PLAIN, Symmetric, Triangular, apply, choice, factor, update
from simwarp.hosts.blas.handle import require
from simwarp.hosts.blas.job import Address, Job, routine
from simwarp.hosts.blas.operands import Access, Array, Operand
from simwarp.hosts.cuda.context import Context


def _size_on(side: int, m: int, n: int) -> int:
    """Of a square matrix on that side of one that is m by n."""
    return n if choice("side", side) else m


def _times(square: Array, other: Array, on_right: int) -> Array:
    return other @ square if on_right else square @ other


@routine("?symm")
@routine("?hemm", letters="CZ")
def symm(
    cuda: Context, handle: int, side: int, uplo: int, m: int, n: int, alpha: Address,
    a: Address, lda: int, b: Address, ldb: int, beta: Address, c: Address, ldc: int,
) -> None:  # fmt: skip
    job = Job(cuda, handle, m=m, n=n)
    square = Symmetric.of(job, "A", a, _size_on(side, m, n), lda, uplo)
    other, result = job.matrix("B", b, m, n, ldb), job.matrix("C", c, m, n, ldc)
    scale, kept = job.scalar("alpha", alpha), job.scalar("beta", beta)

    def product(access: Access) -> Array:
        return _times(square.read(access), access.read(other), side)

    job.submit(lambda to: update(to, result, scale(to), partial(product, to), kept(to)))


@routine("?syr2k")
@routine("?her2k", letters="CZ")
def syr2k(
    cuda: Context, handle: int, uplo: int, trans: int, n: int, k: int, alpha: Address,
    a: Address, lda: int, b: Address | None, ldb: int, beta: Address, c: Address, ldc: int,
) -> None:  # fmt: skip
    """With no B, the update is of rank k."""
    job = Job(cuda, handle, n=n, k=k)
    result = Symmetric.of(job, "C", c, n, ldc, uplo)
    require(job.element.kind != "c" or trans in (PLAIN, result.mirror), f"trans is {trans}")
    left = factor(job, "A", a, trans, n, k, lda)
    right = left if b is None else factor(job, "B", b, trans, n, k, ldb)
    scale, kept = job.scalar("alpha", alpha), job.scalar("beta", beta)

    def product(access: Access) -> Array:
        a, b = (apply(trans, access.read(each)) for each in (left, right))
        half: Array = scale(access) * (a @ apply(result.mirror, b))
        return half if right is left else half + apply(result.mirror, half)

    job.submit(lambda to: result.update(to, bool(k and scale(to)), partial(product, to), kept(to)))


@routine("?syrk")
@routine("?herk", letters="CZ")
def syrk(
    cuda: Context, handle: int, uplo: int, trans: int, n: int, k: int, alpha: Address,
    a: Address, lda: int, beta: Address, c: Address, ldc: int,
) -> None:  # fmt: skip
    syr2k(cuda, handle, uplo, trans, n, k, alpha, a, lda, None, 0, beta, c, ldc)


@routine("?trmm")
def trmm(
    cuda: Context, handle: int, side: int, uplo: int, trans: int, diag: int, m: int, n: int,
    alpha: Address, a: Address, lda: int, b: Address, ldb: int, c: Address, ldc: int,
) -> None:  # fmt: skip
    job, form = Job(cuda, handle, m=m, n=n), Triangular.of(uplo, trans, diag)
    size, scale = _size_on(side, m, n), job.scalar("alpha", alpha)
    square = job.matrix("A", a, size, size, lda)
    other, result = job.matrix("B", b, m, n, ldb), job.matrix("C", c, m, n, ldc)

    def product(access: Access) -> Array:
        return _times(form.read(access, square), access.read(other), side)

    job.submit(lambda to: update(to, result, scale(to), partial(product, to), 0), in_place=True)


@routine("?trsm", "?trsmBatched")
def trsm(
    cuda: Context, handle: int, side: int, uplo: int, trans: int, diag: int, m: int, n: int,
    alpha: Address, a: Address, lda: int, b: Address, ldb: int, count: int | None = None,
) -> None:  # fmt: skip
    stride, total = (0, 1) if count is None else (None, count)
    job, form = Job(cuda, handle, m=m, n=n, batchCount=total), Triangular.of(uplo, trans, diag)
    size, scale = _size_on(side, m, n), job.scalar("alpha", alpha)
    matrices = job.matrix("A", a, size, size, lda), job.matrix("B", b, m, n, ldb)

    def solution(access: Access, a: Operand, b: Operand) -> Array:
        return form.solve(form.read(access, a), access.read(b), side)

    def compute(access: Access) -> None:
        for a, b in access.batch(total, *(attrs.evolve(each, stride=stride) for each in matrices)):
            update(access, b, scale(access), partial(solution, access, a, b), 0)

    job.submit(compute)


@routine("?geam")
def geam(
    cuda: Context, handle: int, transa: int, transb: int, m: int, n: int, alpha: Address,
    a: Address, lda: int, beta: Address, b: Address, ldb: int, c: Address, ldc: int,
) -> None:  # fmt: skip
    job = Job(cuda, handle, m=m, n=n)
    result = job.matrix("C", c, m, n, ldc)
    terms = [
        (job.scalar("alpha", alpha), transa, factor(job, "A", a, transa, m, n, lda)),
        (job.scalar("beta", beta), transb, factor(job, "B", b, transb, m, n, ldb)),
    ]
    for _, trans, each in terms:
        is_in_step = trans == PLAIN and each.step == ldc
        require(is_in_step or each.address != result.address, f"C is {each.name} in another layout")

    def compute(access: Access) -> None:
        scaled = (
            scale(access) * apply(trans, access.read(each))
            for scale, trans, each in terms
            if scale(access)
        )
        access.write(result, sum(scaled, next(scaled, 0)))

    job.submit(compute, in_place=True)


@routine("?dgmm")
def dgmm(
    cuda: Context, handle: int, side: int, m: int, n: int, a: Address, lda: int,
    x: Address, incx: int, c: Address, ldc: int,
) -> None:  # fmt: skip
    job = Job(cuda, handle, m=m, n=n)
    matrix, result = job.matrix("A", a, m, n, lda), job.matrix("C", c, m, n, ldc)
    diagonal = job.vector("x", x, _size_on(side, m, n), incx)

    def compute(access: Access) -> None:
        row = access.read(diagonal)
        access.write(result, np.multiply(access.read(matrix), row if side else row.T))

    job.submit(compute, in_place=True)
