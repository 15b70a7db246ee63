"""What the routines on matrices share: transposes, triangles, and the scaled update of a result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from simwarp.hosts.blas.handle import require
from simwarp.hosts.blas.job import Address, Job
from simwarp.hosts.blas.operands import Access, Array, Mask, Operand

PLAIN, TRANSPOSED, ADJOINT = range(3)


def choice(name: str, value: int, count: int = 2) -> int:
    require(0 <= value < count, f"{name} is {value}")
    return value


def apply(operation: int, matrix: Array) -> Array:
    return (
        matrix if operation == PLAIN else matrix.T if operation == TRANSPOSED else matrix.conj().T
    )


def factor(
    job: Job, name: str, pointer: Address, operation: int, rows: int, columns: int, step: int
) -> Operand:
    """A matrix that has this shape after the operation."""
    if choice(f"the operation on {name}", operation, 3) != PLAIN:
        rows, columns = columns, rows
    return job.matrix(name, pointer, rows, columns, step)


def triangle(
    access: Access, square: Operand, verb: str, is_upper: int, without_diagonal: int = 0
) -> Array:
    access.check(square, verb)
    lower = np.tri(square.rows, k=-without_diagonal, dtype=bool)
    return lower.T if is_upper else lower


def _with_real_diagonal(matrix: Array) -> Array:
    np.fill_diagonal(matrix, matrix.diagonal().real)
    return matrix


@attrs.frozen
class Symmetric:
    """A square matrix of which one triangle is stored."""

    operand: Operand
    is_upper: int
    is_hermitian: bool

    @staticmethod
    def of(job: Job, name: str, pointer: Address, size: int, step: int, uplo: int) -> Symmetric:
        operand = job.matrix(name, pointer, size, size, step)
        return Symmetric(operand, choice("uplo", uplo), "he" in job.name)

    @property
    def mirror(self) -> int:
        return ADJOINT if self.is_hermitian else TRANSPOSED

    def read(self, access: Access) -> Array:
        stored = triangle(access, self.operand, "reads", self.is_upper)
        half = access.read(self.operand, stored)
        whole = np.where(stored, half, apply(self.mirror, half))
        return _with_real_diagonal(whole) if self.is_hermitian else whole

    def update(self, access: Access, alpha: Any, product: Callable[[], Array], beta: Any) -> None:
        if alpha or beta != 1:
            stored = triangle(access, self.operand, "writes", self.is_upper)
            total = scaled_sum(access, self.operand, alpha, product, beta, stored)
            total = _with_real_diagonal(total) if self.is_hermitian else total
            access.write(self.operand, total, stored)


@attrs.frozen
class Triangular:
    is_upper: int
    operation: int
    has_unit_diagonal: int

    @staticmethod
    def of(uplo: int, trans: int, diag: int) -> Triangular:
        return Triangular(choice("uplo", uplo), choice("trans", trans, 3), choice("diag", diag))

    def read(self, access: Access, operand: Operand) -> Array:
        """After the operation."""
        stored = triangle(access, operand, "reads", self.is_upper, self.has_unit_diagonal)
        matrix = access.read(operand, stored)
        if self.has_unit_diagonal:
            np.fill_diagonal(matrix, 1)
        return apply(self.operation, matrix)

    def solve(self, matrix: Array, known: Array, on_right: int = 0) -> Array:
        """For X in `matrix @ X = known`, or in `X @ matrix = known`."""
        is_upper = bool(self.is_upper) == (self.operation == PLAIN)
        if on_right:
            return substitute(matrix.T, known.T, not is_upper).T
        return substitute(matrix, known, is_upper)


def substitute(matrix: Array, known: Array, is_upper: bool) -> Array:
    """A zero on the diagonal gives infinities, and no error, as in BLAS."""
    found = known.astype(np.result_type(matrix, known))
    for row in range(len(matrix))[:: -1 if is_upper else 1]:
        done = slice(row + 1, None) if is_upper else slice(row)
        found[row] = (found[row] - matrix[row, done] @ found[done]) / matrix[row, row]
    return found


def scaled_sum(
    access: Access,
    result: Operand,
    alpha: Any,
    product: Callable[[], Array],
    beta: Any,
    used: Mask = True,
) -> Array:
    """`alpha * product + beta * result`. What a zero multiplies is not read."""
    if not alpha:
        return beta * access.read(result, used) if beta else np.zeros((result.rows, result.columns))
    total: Array = alpha * product()
    return total + beta * access.read(result, used) if beta else total


def update(
    access: Access, result: Operand, alpha: Any, product: Callable[[], Array], beta: Any
) -> None:
    if result.rows * result.columns and (alpha or beta != 1):
        access.check(result, "writes")
        access.write(result, scaled_sum(access, result, alpha, product, beta))
