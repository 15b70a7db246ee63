"""On the path of each Python that `simwarp exec` starts. It runs the `sitecustomize` that it hides,
and makes simwarp the GPU as soon as the program imports a library that looks for one."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

_LIBRARIES = (
    *("numba.cuda", "torch", "triton", "cupy", "cupyx"),
    *("cuda.bindings.driver", "cuda.bindings.runtime", "cuda.bindings.nvrtc"),
)
_OWN_COMPILER = os.path.join("simwarp", "toolchains", "nvrtc_process.py")
"""It needs NVIDIA's NVRTC, of which the stand-in is a client."""


class _ServeAtFirstUse:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        """Nothing for a library that is absent, or in a Python that has no simwarp."""
        if (
            name not in _LIBRARIES
            or sys.argv[0].endswith(_OWN_COMPILER)
            or not find_spec("simwarp")
        ):
            return None
        # A program may be asking only where the library lies.
        spec = (
            ModuleSpec(name, None) if name.startswith("cupy") else PathFinder.find_spec(name, path)
        )
        if spec:
            spec.loader = self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: Any) -> None:
        sys.meta_path[:] = [each for each in sys.meta_path if each is not self]
        del sys.modules[placeholder.__name__]
        importlib.import_module("simwarp").serve()
        importlib.import_module(placeholder.__name__)


def _run_the_hidden_one() -> None:
    others = [each for each in sys.path if each != os.path.dirname(__file__)]
    spec = PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _ServeAtFirstUse())
    _run_the_hidden_one()
