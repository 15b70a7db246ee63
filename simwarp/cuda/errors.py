"""The errors that programs written for Numba catch by name."""

from simwarp.diagnostics.errors import SimwarpError


class CudaSupportError(SimwarpError):
    """Numba raises this where there is no driver. simwarp has no reason to."""


class CudaDriverError(SimwarpError):
    pass


class CudaAPIError(CudaDriverError):
    """A call that the driver refuses."""
