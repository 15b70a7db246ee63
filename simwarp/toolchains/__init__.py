"""NVIDIA's compilers and assembler: CUDA C++ to PTX, and what they report about it."""

import lazy_loader

# The names are in __init__.pyi. A build starts some of this package anew for every source file.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
