"""Batches of LU factorisations, and the solutions and inverses that come from them."""

from __future__ import annotations

import attrs
import numpy as np

from simwarp.hosts.blas.algebra import PLAIN, apply, choice, substitute
from simwarp.hosts.blas.handle import require
from simwarp.hosts.blas.job import Address, Job, address_of, routine
from simwarp.hosts.blas.level1 import magnitudes
from simwarp.hosts.blas.operands import Access, Array, Operand
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.standin.pointer import Pointer

_LARGEST_INVERSE = 32


def _matrices(
    job: Job, name: str, pointers: Address, rows: int, columns: int, step: int
) -> Operand:
    return attrs.evolve(job.matrix(name, pointers, rows, columns, step), stride=None)


def _integers(name: str, pointer: Address, each: int) -> Operand:
    return Operand(name, address_of(pointer), np.dtype(np.int32), 1, each, stride=each)


def _pivots(pointer: Address, n: int) -> Operand:
    """With a null pointer, no rows are exchanged."""
    return _integers("the pivots", pointer, n if pointer else 0)


def _factorise(matrix: Array, exchanges_rows: bool) -> list[int]:
    """In place. Gives the row that each was exchanged with, counted from 1."""
    pivots = []
    for k in range(len(matrix)):
        row = k + int(magnitudes(matrix[k:, k]).argmax()) * exchanges_rows
        pivots.append(row + 1)
        matrix[[k, row]] = matrix[[row, k]]
        if matrix[k, k]:
            matrix[k + 1 :, k] /= matrix[k, k]
        matrix[k + 1 :, k + 1 :] -= np.outer(matrix[k + 1 :, k], matrix[k, k + 1 :])
    return pivots


def _first_zero(factors: Array) -> int:
    """On the diagonal, counted from 1. It is 0 if there is none."""
    return next((k + 1 for k, value in enumerate(factors.diagonal()) if not value), 0)


def _solve(factors: Array, pivots: Array | list[int], known: Array, trans: int = PLAIN) -> Array:
    order = np.arange(len(factors))
    for k, row in enumerate(map(int, pivots)):
        require(1 <= row <= len(order), f"a pivot is {row}")
        order[[k, row - 1]] = order[[row - 1, k]]
    lower, upper = np.tril(factors, -1) + np.eye(len(order)), np.triu(factors)
    if trans == PLAIN:
        return substitute(upper, substitute(lower, known[order], False), True)
    found = substitute(apply(trans, lower), substitute(apply(trans, upper), known, False), True)
    return found[np.argsort(order)]


@routine("?getrfBatched")
def getrf(
    cuda: Context, handle: int, n: int, a: Address, lda: int, pivots: Address, info: Address,
    count: int,
) -> None:  # fmt: skip
    job = Job(cuda, handle, n=n, batchSize=count)
    operands = (
        _matrices(job, "A", a, n, n, lda),
        _pivots(pivots, n),
        _integers("info", info, 1 if info else 0),
    )

    def compute(access: Access) -> None:
        for a, exchanges, status in access.batch(count, *operands):
            rows = _factorise(matrix := access.read(a), bool(pivots))
            access.write(a, matrix)
            access.write(exchanges, rows[: exchanges.columns])
            access.write(status, _first_zero(matrix))

    job.submit(compute)


@routine("?getrsBatched")
def getrs(
    cuda: Context, handle: int, trans: int, n: int, nrhs: int, a: Address, lda: int,
    pivots: Address, b: Address, ldb: int, info: Pointer, count: int,
) -> None:  # fmt: skip
    job = Job(cuda, handle, n=n, nrhs=nrhs, batchSize=count)
    choice("trans", trans, 3)
    operands = (
        _matrices(job, "A", a, n, n, lda),
        _pivots(pivots, n),
        _matrices(job, "B", b, n, nrhs, ldb),
    )
    info.set(0)

    def compute(access: Access) -> None:
        for a, exchanges, b in access.batch(count, *operands):
            access.write(
                b, _solve(access.read(a), access.read(exchanges)[0], access.read(b), trans)
            )

    job.submit(compute)


@routine("?getriBatched")
def getri(
    cuda: Context, handle: int, n: int, a: Address, lda: int, pivots: Address | None,
    c: Address, ldc: int, info: Address, count: int,
) -> None:  # fmt: skip
    """With None for the pivots, A has yet to be factorised."""
    job = Job(cuda, handle, n=n, batchSize=count)
    operands = (
        _matrices(job, "A", a, n, n, lda),
        _pivots(pivots or 0, n),
        _matrices(job, "C", c, n, n, ldc),
        _integers("info", info, 1),
    )

    def compute(access: Access) -> None:
        for a, exchanges, c, status in access.batch(count, *operands):
            matrix = access.read(a)
            rows = _factorise(matrix, True) if pivots is None else access.read(exchanges)[0]
            access.write(c, _solve(matrix, rows, np.eye(n)))
            access.write(status, _first_zero(matrix))

    job.submit(compute)


@routine("?matinvBatched")
def matinv(
    cuda: Context, handle: int, n: int, a: Address, lda: int, c: Address, ldc: int, info: Address,
    count: int,
) -> None:  # fmt: skip
    require(n <= _LARGEST_INVERSE, f"n is over {_LARGEST_INVERSE}")
    getri(cuda, handle, n, a, lda, None, c, ldc, info, count)
