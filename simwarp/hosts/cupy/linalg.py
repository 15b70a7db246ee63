"""`cupy.linalg`, from NumPy's."""

from functools import partial

from simwarp.hosts.cupy.namespace import from_numpy

__getattr__ = partial(from_numpy, "linalg")
