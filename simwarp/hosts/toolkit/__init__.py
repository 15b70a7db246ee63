"""A CUDA toolkit whose programs build for simwarp and run on it."""

import lazy_loader

# The names are in __init__.pyi. A build starts the tools of this package for every source file.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
