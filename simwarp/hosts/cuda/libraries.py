"""What cuBLAS and cuRAND share: statuses of their own, and arguments in the host's memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from simwarp.diagnostics.findings import Kind
from simwarp.engine.allocation import Residence
from simwarp.hosts.cuda.boxes import Box, Located, locate
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.standin.table import Failure


class LibraryFailure(Failure):
    """Its status is the library's own."""


@contextmanager
def failing_with(status: int) -> Iterator[None]:
    """A failure of the runtime gets this status, since its own means something else here."""
    try:
        yield
    except Failure as failure:
        if not isinstance(failure, LibraryFailure):
            failure.status = status
        raise


def locate_on_host(cuda: Context, box: Box, verb: str, cure: str) -> Located:
    place = locate(cuda, cuda.call, box, verb)
    if place.residence is Residence.DEVICE:
        cuda.refuse(
            Kind.OUT_OF_BOUNDS, f"{cuda.call.name} {verb} device memory from the host", cure
        )
    return place
