"""Puts `simwarp.cuda` in the place of `numba.cuda`."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_THEIRS, _OURS = "numba.cuda", "simwarp.cuda"
_ELSEWHERE = {
    ".cudadrv.devicearray": ".devicearray",
    ".cudadrv.devices": ".devices",
    ".cudadrv.error": ".devices",
    ".cudadrv.runtime": ".runtime",
    ".api": "",
    ".decorators": ".compiler",
}
"""Numba's modules that programs import, and that have another name here."""


def _is_theirs(name: str) -> bool:
    return name == _THEIRS or name.startswith(f"{_THEIRS}.")


class _Redirect(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers imports of `numba.cuda`, so that Numba itself is imported only if asked for."""

    def find_spec(
        self, name: str, path: Any, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith("numba."):  # so that `import numba` alone gives `numba.cuda`
            vars(sys.modules["numba"])["cuda"] = sys.modules[_OURS]
        if not _is_theirs(name):
            return None
        rest = name.removeprefix(_THEIRS)
        ours = _OURS + _ELSEWHERE.get(rest, rest)
        if importlib.util.find_spec(ours) is None:
            raise ModuleNotFoundError(f"simwarp has nothing in the place of {name}", name=name)
        return ModuleSpec(name, self, loader_state=ours)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)


_REDIRECT = _Redirect()


def replace_numba_cuda() -> None:
    """From now on, importing `numba.cuda` gives `simwarp.cuda`.

    A module that has imported the real one already keeps it.
    """
    if _REDIRECT in sys.meta_path:
        sys.meta_path.remove(_REDIRECT)
    sys.meta_path.insert(0, _REDIRECT)
    if sys.modules.get(_THEIRS) is not sys.modules[_OURS]:
        for name in list(filter(_is_theirs, sys.modules)):
            del sys.modules[name]
    if "numba" in sys.modules:
        importlib.import_module(_THEIRS)
