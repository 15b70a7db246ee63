"""NVIDIA's compilers and assembler: CUDA C++ to PTX, and what they report about it."""

from simwarp.toolchains.compiler import compile_cxx
from simwarp.toolchains.request import Compiled, Request

__all__ = ["Compiled", "Request", "compile_cxx"]
