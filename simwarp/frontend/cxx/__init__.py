"""CUDA C++ to PTX."""

from simwarp.frontend.cxx.compiler import compile_cxx
from simwarp.frontend.cxx.request import Compiled, Request

__all__ = ["Compiled", "Request", "compile_cxx"]
