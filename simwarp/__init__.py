"""Run, check and time GPU kernels on a CPU, warp by warp."""

import lazy_loader

__version__ = "0.1.0"

# The public names are in __init__.pyi. They are imported on first use, so that pytest, which loads
# the plugin in every project, pays nothing for them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
