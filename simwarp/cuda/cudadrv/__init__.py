"""Where Numba keeps some of its classes."""

from simwarp.cuda import devicearray, devices

__all__ = ["devicearray", "devices"]
