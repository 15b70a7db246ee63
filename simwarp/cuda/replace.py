"""Puts `simwarp.cuda` in the place of `numba.cuda`."""

from __future__ import annotations

import functools
import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from simwarp.cuda.compiler import jit

_THEIRS, _OURS = "numba.cuda", "simwarp.cuda"
_ELSEWHERE = {
    ".cudadrv.devicearray": ".devicearray",
    ".cudadrv.devices": ".devices",
    ".cudadrv.error": ".errors",
    ".cudadrv.runtime": ".runtime",
    ".kernels.reduction": ".reduction",
    ".api": "",
    ".args": "",
    ".decorators": ".compiler",
}
"""Numba's modules that programs import, and that have another name here."""
_IN_NUMBA = (".core", ".core.config", ".core.errors")
"""Modules of numba-cuda that stand for Numba's own."""


def _is_theirs(name: str) -> bool:
    return name == _THEIRS or name.startswith(f"{_THEIRS}.")


def _counterpart(name: str) -> str | None:
    rest = name.removeprefix(_THEIRS)
    ours = f"numba{rest}" if rest in _IN_NUMBA else _OURS + _ELSEWHERE.get(rest, rest)
    try:
        return ours if importlib.util.find_spec(ours) else None
    except ModuleNotFoundError:
        return None


class _Redirect(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers imports of `numba.cuda`, so that Numba itself is imported only if asked for."""

    def find_spec(
        self, name: str, path: Any, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith("numba."):  # so that `import numba` alone gives `numba.cuda`
            vars(sys.modules["numba"])["cuda"] = sys.modules[_OURS]
        if not _is_theirs(name):
            return None
        if (ours := _counterpart(name)) is None:
            raise ModuleNotFoundError(f"simwarp has nothing in the place of {name}", name=name)
        return ModuleSpec(name, self, loader_state=ours)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)


_REDIRECT = _Redirect()


def _successors(replaced: dict[str, ModuleType]) -> dict[int, Any]:
    """By the identity of Numba's modules, functions and classes, ours of the same name."""
    successors: dict[int, Any] = {}
    for name, theirs in replaced.items():
        counterpart = _counterpart(name)
        if counterpart and counterpart.startswith(_OURS):
            ours = successors[id(theirs)] = importlib.import_module(counterpart)
            for member, value in vars(theirs).items():
                if member.startswith("_") or not hasattr(ours, member):
                    continue
                if _is_theirs(getattr(value, "__module__", None) or ""):
                    successors[id(value)] = getattr(ours, member)
    return successors


def _is_their_kernel(value: Any) -> bool:
    kind = type(value)
    return kind.__name__ in ("CUDADispatcher", "FakeCUDAKernel") and _is_theirs(kind.__module__)


def _our_kernel(theirs: Any) -> Any:
    options = getattr(theirs, "targetoptions", {"device": getattr(theirs, "_device", False)})
    declared = [] if getattr(theirs, "_can_compile", True) else list(theirs.nopython_signatures)
    kept = {name: options[name] for name in ("device", "debug", "launch_bounds") if name in options}
    return jit(declared, **kept)(theirs.py_func)


def _take_over(replaced: dict[str, ModuleType]) -> None:
    """Rebinds the globals that hold what was imported, or the kernels that were made of it."""
    successors, seen = _successors(replaced), []
    for name, module in list(sys.modules.items()):
        if type(module) is not ModuleType or name.partition(".")[0] in ("numba", "simwarp"):
            continue
        for member, value in list(vars(module).items()):
            if id(value) not in successors and _is_their_kernel(value):
                successors[id(value)] = _our_kernel(value)
                seen.append(value)  # so that its identity stays its own
            if id(value) in successors:
                vars(module)[member] = successors[id(value)]
    # Locals and closures cannot be rebound, so the module that they hold passes everything on.
    namespace = vars(replaced[_THEIRS])
    for member in [member for member in namespace if not member.startswith("_")]:
        del namespace[member]
    namespace["__getattr__"] = functools.partial(getattr, sys.modules[_OURS])


def replace_numba_cuda() -> None:
    """Makes `numba.cuda` refer to `simwarp.cuda` for the rest of the process.

    Modules that have already imported Numba's are switched too, as are the kernels in their
    globals.
    """
    if _REDIRECT in sys.meta_path:
        sys.meta_path.remove(_REDIRECT)
    sys.meta_path.insert(0, _REDIRECT)
    if sys.modules.get(_THEIRS) not in (None, sys.modules[_OURS]):
        _take_over({name: sys.modules.pop(name) for name in list(sys.modules) if _is_theirs(name)})
    if "numba" in sys.modules:
        importlib.import_module(_THEIRS)
