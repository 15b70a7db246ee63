"""Where Numba keeps some of its classes."""

from simwarp.cuda import devicearray, devices, runtime
from simwarp.cuda import errors as error
from simwarp.cuda.cudadrv import driver

__all__ = ["devicearray", "devices", "driver", "error", "runtime"]
