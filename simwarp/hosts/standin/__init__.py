"""Shared libraries that stand in for the vendor's, and pass each call to Python."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
