"""The environment in which a build finds the toolkit, and a program its libraries."""

from __future__ import annotations

import os

from simwarp.hosts.toolkit import smi
from simwarp.hosts.toolkit.folder import HOST_COMPILERS, rocm, toolkit
from simwarp.hosts.toolkit.tool import ARCHITECTURE
from simwarp.targets import Target

_ROOTS = ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT", "CUDA_BIN_PATH")


def environment(target: Target, with_hip: bool = False) -> dict[str, str]:
    """The variables to set, over those of this process."""
    root = toolkit()
    libraries = [root / "lib64"]
    searched = {
        "PATH": [root / "bin", root / HOST_COMPILERS],
        "LD_LIBRARY_PATH": libraries,
        "LIBRARY_PATH": libraries,
        "LD_RUN_PATH": libraries,  # for a makefile that sets LD_LIBRARY_PATH anew
        "C_INCLUDE_PATH": [root / "include"],
        "CPLUS_INCLUDE_PATH": [root / "include", root / "include/cccl"],
    }
    variables = dict.fromkeys(_ROOTS, str(root))
    variables |= {"CUDACXX": str(root / "bin/nvcc"), ARCHITECTURE: target.architecture}
    variables[smi.VARIABLE] = smi.describe(target)
    if with_hip:
        hip = rocm()
        variables |= dict.fromkeys(("ROCM_PATH", "HIP_PATH"), str(hip)) | {"HIP_PLATFORM": "amd"}
        for name, folders in searched.items():
            inner = "bin" if name == "PATH" else "include" if "INCLUDE" in name else "lib"
            searched[name] = [*folders, hip / inner]
    for name, folders in searched.items():
        before = os.environ.get(name, os.defpath * (name == "PATH"))
        others = before.split(os.pathsep) if before else []
        variables[name] = os.pathsep.join(dict.fromkeys([*map(str, folders), *others]))
    return variables
