"""Run, check and time GPU kernels on a CPU, warp by warp."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Imported on first use, so that pytest, which loads the plugin in every project, pays nothing.
_HOMES = {
    "errors": "CompileError KernelError LaunchError SimwarpError",
    "findings": "Finding Kind Site",
    "frontend.load": "load load_source",
    "frontend.module": "Module",
    "runtime.kernel": "Kernel",
    "runtime.launch": "launch",
    "runtime.options": "options",
    "runtime.report": "Report",
    "targets": "Target TargetError get_target",
    "version": "Version",
    "cuda.replace": "replace_numba_cuda",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_MODULES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'simwarp' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"simwarp.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
