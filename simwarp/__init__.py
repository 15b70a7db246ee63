"""Run, check and time GPU kernels on a CPU, warp by warp."""

import lazy_loader

from simwarp.diagnostics import display as _display
from simwarp.native.collector import collector_paused as _collector_paused
from simwarp.release import __version__ as __version__


def _draw(value: object) -> str | None:
    from simwarp.views.html import draw

    return draw(value)


_display.draw = _draw

# The public names are in __init__.pyi. They are imported on first use, so that pytest, which loads
# the plugin in every project, pays nothing for them.
_import, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    try:
        with _collector_paused():
            return _import(name)
    except (ImportError, MemoryError, OSError):
        from simwarp.diagnostics.errors import explaining_shortages

        with explaining_shortages():
            raise
