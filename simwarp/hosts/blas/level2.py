"""Routines on a matrix and vectors."""

from __future__ import annotations

from functools import partial

import attrs
import numpy as np

from simwarp.hosts.blas.algebra import PLAIN, Symmetric, Triangular, apply, choice, update
from simwarp.hosts.blas.handle import require
from simwarp.hosts.blas.job import Address, Job, routine
from simwarp.hosts.blas.operands import Access, Array, Operand
from simwarp.hosts.cuda.context import Context


def _vector(job: Job, name: str, pointer: Address, length: int, step: int) -> Operand:
    require(step, f"inc{name} is 0")
    return job.vector(name, pointer, length, step)


@routine("?gemvStridedBatched")
def gemv_strided(
    cuda: Context, handle: int, trans: int, m: int, n: int, alpha: Address,
    a: Address, lda: int, stride_a: int | None, x: Address, incx: int, stride_x: int | None,
    beta: Address, y: Address, incy: int, stride_y: int | None, count: int,
) -> None:  # fmt: skip
    job = Job(cuda, handle, m=m, n=n, batchCount=count)
    taken, given = (n, m) if choice("trans", trans, 3) == PLAIN else (m, n)
    operands = (
        attrs.evolve(job.matrix("A", a, m, n, lda), stride=stride_a),
        attrs.evolve(_vector(job, "x", x, taken, incx), stride=stride_x),
        attrs.evolve(_vector(job, "y", y, given, incy), stride=stride_y),
    )
    scale, kept = job.scalar("alpha", alpha), job.scalar("beta", beta)

    def product(access: Access, a: Operand, x: Operand) -> Array:
        return access.read(x) @ apply(trans, access.read(a)).T

    def compute(access: Access) -> None:
        alpha, beta = scale(access), kept(access)
        for a, x, y in access.batch(count, *operands):
            update(access, y, alpha, partial(product, access, a, x), beta)

    if m and n:
        job.submit(compute)


@routine("?gemv", "?gemvBatched")
def gemv(
    cuda: Context, handle: int, trans: int, m: int, n: int, alpha: Address, a: Address, lda: int,
    x: Address, incx: int, beta: Address, y: Address, incy: int, count: int | None = None,
) -> None:  # fmt: skip
    stride, count = (0, 1) if count is None else (None, count)
    gemv_strided(cuda, handle, trans, m, n, alpha, a, lda, stride, x, incx, stride,
                 beta, y, incy, stride, count)  # fmt: skip


@routine("?symv")
@routine("?hemv", letters="CZ")
def symv(
    cuda: Context, handle: int, uplo: int, n: int, alpha: Address, a: Address, lda: int,
    x: Address, incx: int, beta: Address, y: Address, incy: int,
) -> None:  # fmt: skip
    job = Job(cuda, handle, n=n)
    matrix = Symmetric.of(job, "A", a, n, lda, uplo)
    xs, ys = _vector(job, "x", x, n, incx), _vector(job, "y", y, n, incy)
    scale, kept = job.scalar("alpha", alpha), job.scalar("beta", beta)

    def product(access: Access) -> Array:
        return access.read(xs) @ matrix.read(access).T

    job.submit(lambda to: update(to, ys, scale(to), partial(product, to), kept(to)))


@routine("?ger", letters="SD")
@routine("?geru", "?gerc", letters="CZ")
def ger(
    cuda: Context, handle: int, m: int, n: int, alpha: Address, x: Address, incx: int,
    y: Address, incy: int, a: Address, lda: int,
) -> None:  # fmt: skip
    job = Job(cuda, handle, m=m, n=n)
    xs, ys = _vector(job, "x", x, m, incx), _vector(job, "y", y, n, incy)
    matrix, scale = job.matrix("A", a, m, n, lda), job.scalar("alpha", alpha)

    def product(access: Access) -> Array:
        row = access.read(ys)
        return np.outer(access.read(xs), row.conj() if job.name.endswith("c") else row)

    job.submit(lambda to: update(to, matrix, scale(to), partial(product, to), 1))


@routine("?syr")
@routine("?her", letters="CZ")
def syr(
    cuda: Context, handle: int, uplo: int, n: int, alpha: Address, x: Address, incx: int,
    a: Address, lda: int,
) -> None:  # fmt: skip
    job = Job(cuda, handle, n=n)
    matrix, xs = Symmetric.of(job, "A", a, n, lda, uplo), _vector(job, "x", x, n, incx)
    scale = job.scalar("alpha", alpha)

    def product(access: Access) -> Array:
        column = access.read(xs).T
        return column @ apply(matrix.mirror, column)

    job.submit(lambda to: matrix.update(to, scale(to), partial(product, to), 1))


@routine("?syr2")
@routine("?her2", letters="CZ")
def syr2(
    cuda: Context, handle: int, uplo: int, n: int, alpha: Address, x: Address, incx: int,
    y: Address, incy: int, a: Address, lda: int,
) -> None:  # fmt: skip
    job = Job(cuda, handle, n=n)
    matrix, scale = Symmetric.of(job, "A", a, n, lda, uplo), job.scalar("alpha", alpha)
    xs, ys = _vector(job, "x", x, n, incx), _vector(job, "y", y, n, incy)

    def product(access: Access) -> Array:
        half: Array = scale(access) * access.read(xs).T @ apply(matrix.mirror, access.read(ys).T)
        return half + apply(matrix.mirror, half)

    job.submit(lambda to: matrix.update(to, bool(scale(to)), partial(product, to), 1))


@routine("?trmv", "?trsv")
def trmv(
    cuda: Context, handle: int, uplo: int, trans: int, diag: int, n: int, a: Address, lda: int,
    x: Address, incx: int,
) -> None:  # fmt: skip
    job, form = Job(cuda, handle, n=n), Triangular.of(uplo, trans, diag)
    stored, xs = job.matrix("A", a, n, n, lda), _vector(job, "x", x, n, incx)
    combine = form.solve if job.name.endswith("sv") else np.matmul
    job.submit(lambda to: to.write(xs, combine(form.read(to, stored), to.read(xs).T).T))
