"""Makes simwarp the GPU of each library that a program imports."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from simwarp.cuda.replace import replace_numba_cuda

_BINDINGS = [
    f"cuda.bindings.{module}" for module in ("driver", "cyruntime", "runtime", "cynvrtc", "nvrtc")
]
_HOSTS = {
    "torch": "simwarp.hosts.torch",
    "torch.utils.cpp_extension": "simwarp.hosts.torch.extensions",
    "triton": "simwarp.hosts.triton",
    "triton.profiler": "simwarp.hosts.triton.profiler",
    **dict.fromkeys(_BINDINGS, "simwarp.hosts.bindings"),
}
"""By library, the package whose `install` runs once that has been imported. Such a package must not
import its library before `install` is called."""
_REPLACED = {"cupy": "simwarp.hosts.cupy", "cupyx": "simwarp.hosts.cupy.extras"}
"""By library, the package that is imported in its place, whether it is installed or not."""


def _install(library: str) -> None:
    host = importlib.import_module(_HOSTS[library])
    host.install(library) if library in _BINDINGS else host.install()


class _ThenInstall:
    """Stands for a library's own loader, until that has been used."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        _install(module.__spec__.name)


class _Alias(importlib.abc.Loader):
    def __init__(self, own_name: str) -> None:
        self._own_name = own_name

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._own_name)


class _Watch(importlib.abc.MetaPathFinder):
    def find_spec(
        self, name: str, path: Any, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        library, dot, inside = name.partition(".")
        if library in _REPLACED:
            own_name = _REPLACED[library] + dot + inside
            if not importlib.util.find_spec(own_name):
                raise ModuleNotFoundError(f"simwarp does not serve {name}", name=name)
            return ModuleSpec(name, _Alias(own_name))
        if name not in _HOSTS or name in sys.modules:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
        if spec and spec.origin:  # a mere folder of that name has none
            spec.loader = _ThenInstall(spec.loader)  # type: ignore[assignment]
        return spec


_WATCH = _Watch()


def serve() -> None:
    """Makes simwarp the GPU of `numba.cuda`, PyTorch, Triton, CuPy and `cuda.bindings`.

    It lasts for the rest of the process. A library is not touched until the program imports it.
    """
    replace_numba_cuda()
    if _WATCH not in sys.meta_path:
        sys.meta_path.insert(0, _WATCH)
        for library in [library for library in _HOSTS if sys.modules.get(library)]:
            _install(library)
