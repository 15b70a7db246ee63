"""Routines on vectors. With no elements they do nothing, or give zero."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from simwarp.hosts.blas.job import Address, Job, routine
from simwarp.hosts.blas.operands import Access, Array, Element, Operand
from simwarp.hosts.cuda.context import Context


def _reduce(
    job: Job, result: Address, element: Element, function: Callable[..., Any], *vectors: Operand
) -> None:
    place = job.by_pointer_mode("the result", result, element)

    def compute(access: Access) -> None:
        values = [access.read(each)[0] for each in vectors]
        access.finish_reading()
        access.write(place, function(*values) if values[0].size else 0)

    job.submit(compute)


def _forwards(job: Job, x: Address, n: int, incx: int) -> Operand:
    """A routine on one vector takes it as empty unless its step is positive."""
    return job.vector("x", x, n * (incx > 0), incx)


def magnitudes(values: Array) -> Array:
    """As BLAS compares complex numbers, in the precision of the element."""
    total: Array = abs(values.real) + abs(values.imag)
    return total


@routine("I!amax", "I!amin")
def extreme(cuda: Context, handle: int, n: int, x: Address, incx: int, result: Address) -> None:
    job = Job(cuda, handle)
    pick = np.argmax if job.name.endswith("max") else np.argmin
    _reduce(
        job,
        result,
        np.dtype(np.int32),
        lambda x: pick(magnitudes(x).astype(job.real)) + 1,
        _forwards(job, x, n, incx),
    )


@routine("&asum")
def asum(cuda: Context, handle: int, n: int, x: Address, incx: int, result: Address) -> None:
    job = Job(cuda, handle)
    _reduce(job, result, job.real, lambda x: magnitudes(x).sum(), _forwards(job, x, n, incx))


@routine("&nrm2")
def nrm2(cuda: Context, handle: int, n: int, x: Address, incx: int, result: Address) -> None:
    def norm(values: Array) -> Any:
        scale = np.ldexp(1.0, np.frexp(abs(values).max())[1] - 1)  # so that no square overflows
        return scale * np.linalg.norm(abs(values) / scale)

    job = Job(cuda, handle)
    _reduce(job, result, job.real, norm, _forwards(job, x, n, incx))


@routine("?dot", letters="SD")
@routine("?dotu", "?dotc", letters="CZ")
def dot(
    cuda: Context, handle: int, n: int, x: Address, incx: int, y: Address, incy: int,
    result: Address,
) -> None:  # fmt: skip
    job = Job(cuda, handle)
    _reduce(
        job,
        result,
        job.element,
        np.vdot if job.name.endswith("c") else np.dot,
        job.vector("x", x, n, incx),
        job.vector("y", y, n, incy),
    )


@routine("?axpy")
def axpy(
    cuda: Context, handle: int, n: int, alpha: Address, x: Address, incx: int, y: Address, incy: int
) -> None:
    job = Job(cuda, handle)
    factor, xs, ys = (
        job.scalar("alpha", alpha),
        job.vector("x", x, n, incx),
        job.vector("y", y, n, incy),
    )

    def compute(access: Access) -> None:
        if value := factor(access):
            access.write(ys, value * access.read(xs) + access.read(ys))

    job.submit(compute, in_place=True)


@routine("?scal")
@routine("?%scal", letters="CZ")
def scal(cuda: Context, handle: int, n: int, alpha: Address, x: Address, incx: int) -> None:
    job = Job(cuda, handle)
    factor, xs = job.scalar("alpha", alpha), _forwards(job, x, n, incx)
    job.submit(lambda access: access.write(xs, factor(access) * access.read(xs)))


@routine("?copy", "?swap")
def move(cuda: Context, handle: int, n: int, x: Address, incx: int, y: Address, incy: int) -> None:
    job = Job(cuda, handle)
    xs, ys = job.vector("x", x, n, incx), job.vector("y", y, n, incy)

    def compute(access: Access) -> None:
        moved = access.read_bits(xs)
        if job.name.endswith("swap"):
            access.write_bits(xs, *access.read_bits(ys))
        access.write_bits(ys, *moved)

    if n > 0:
        job.submit(compute, in_place=True)


@routine("?rot")
@routine("?%rot", letters="CZ")
def rot(
    cuda: Context, handle: int, n: int, x: Address, incx: int, y: Address, incy: int,
    c: Address, s: Address,
) -> None:  # fmt: skip
    job = Job(cuda, handle)
    cosine, sine = job.scalar("c", c), job.scalar("s", s)
    xs, ys = job.vector("x", x, n, incx), job.vector("y", y, n, incy)

    def compute(access: Access) -> None:
        c, s, x, y = cosine(access), sine(access), access.read(xs), access.read(ys)
        access.write(xs, c * x + s * y)
        access.write(ys, c * y - np.conj(s) * x)

    job.submit(compute, in_place=True)


@routine("?rotg", letters="SD")
def rotg(cuda: Context, handle: int, a: Address, b: Address, c: Address, s: Address) -> None:
    job = Job(cuda, handle)
    places = [job.by_pointer_mode(name, at, job.element) for name, at in zip("abcs", (a, b, c, s))]

    def compute(access: Access) -> None:
        a, b = (access.read(each).item() for each in places[:2])
        r = np.copysign(np.hypot(a, b), a if abs(a) > abs(b) else b)
        c, s = (a / r, b / r) if r else (1, 0)
        z = s if abs(a) > abs(b) or not r else 1 / c if c else 1
        for place, value in zip(places, (r, z, c, s)):
            access.write(place, value)

    job.submit(compute)
