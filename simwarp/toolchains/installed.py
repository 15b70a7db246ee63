"""Finds NVIDIA's programs: in its wheels, which match NVRTC, and failing that on the PATH."""

from __future__ import annotations

import importlib.util
import os
import shutil
from functools import cache

INSTALL_NVCC = "pip install '.[nvcc]'"


def _folders(package: str, inside: str) -> list[str]:
    spec = importlib.util.find_spec(package)
    roots = spec.submodule_search_locations if spec else None
    return [os.path.join(root, inside) for root in roots or ()]


def _program(name: str, *last: str) -> str | None:
    folders = [*_folders("nvidia", "cu13/bin"), *os.get_exec_path(), *last]
    found = shutil.which(name, path=os.pathsep.join(folders))
    return found and os.path.abspath(found)


def wheel_folders(inside: str) -> list[str]:
    """Such as `include`, of NVIDIA's wheels. There are several if they lie in several places."""
    return [folder for folder in _folders("nvidia", f"cu13/{inside}") if os.path.isdir(folder)]


def find_in_wheels(path: str) -> str | None:
    """A file such as `nvvm/bin/cicc`."""
    return next(filter(os.path.exists, _folders("nvidia", f"cu13/{path}")), None)


def find_nvcc() -> str | None:
    return _program("nvcc")


def find_ptxas() -> str | None:
    return _program("ptxas", *_folders("triton", "backends/nvidia/bin"))


def find_host_compiler(chosen: str | None = None) -> str | None:
    """What nvcc preprocesses with. As for `-ccbin`, the choice is a program or its folder."""
    chosen = chosen or os.environ.get("NVCC_CCBIN") or "g++"
    found = shutil.which(os.path.join(chosen, "g++") if os.path.isdir(chosen) else chosen)
    return found and os.path.abspath(found)


@cache
def toolkit_folders() -> tuple[str, ...]:
    """Where NVRTC finds the toolkit's headers."""
    from cuda.pathfinder import find_nvidia_header_directory

    return tuple(filter(None, map(find_nvidia_header_directory, ("cudart", "cccl"))))
