"""Copies of vectors and matrices between the host and the device."""

from __future__ import annotations

from simwarp.hosts.blas.handle import Status, require
from simwarp.hosts.cuda.boxes import Box
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Reported
from simwarp.hosts.cuda.libraries import failing_with
from simwarp.hosts.cuda.transfers import DEVICE_TO_HOST, HOST_TO_DEVICE, copy
from simwarp.hosts.standin.table import api


@api(
    "cublasSetMatrix",
    "cublasGetMatrix",
    "cublasSetMatrixAsync",
    "cublasGetMatrixAsync",
    needs_context=False,
)
def matrix(
    cuda: Context, rows: int, columns: int, size: int, source: int, source_step: int,
    destination: int, destination_step: int, stream: int | None = None,
) -> None:  # fmt: skip
    require(min(rows, columns) >= 0, "a size is negative")
    require(min(size, source_step, destination_step) > 0, "a size or a step is not positive")
    if cuda.fault:
        raise Reported(Status.MAPPING_ERROR)
    if source_step == destination_step == rows:
        rows, columns = rows * columns, 1
    to = Box(destination, rows * size, columns, destination_step * size)
    kind = HOST_TO_DEVICE if "Set" in cuda.call.name else DEVICE_TO_HOST
    with failing_with(Status.MAPPING_ERROR):
        copy(cuda, to, Box(source, rows * size, columns, source_step * size), kind, stream)


@api(
    "cublasSetVector",
    "cublasGetVector",
    "cublasSetVectorAsync",
    "cublasGetVectorAsync",
    needs_context=False,
)
def vector(
    cuda: Context, n: int, size: int, x: int, incx: int, y: int, incy: int,
    stream: int | None = None,
) -> None:  # fmt: skip
    matrix(cuda, 1, n, size, x, incx, y, incy, stream)
