"""CUDA C++ to PTX."""

from simwarp.toolchains.compiler import compile_cxx
from simwarp.toolchains.request import Compiled, Request

__all__ = ["Compiled", "Request", "compile_cxx"]
