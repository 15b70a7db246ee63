"""Lays out the toolkit in the cache: links to NVIDIA's wheels and to the stand-ins, and scripts."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from simwarp.diagnostics.errors import SimwarpError
from simwarp.hosts import standin
from simwarp.hosts.standin.build import HIP_HEADERS
from simwarp.hosts.standin.catalog import HIP, HIP_RTC
from simwarp.hosts.toolkit.tool import CUBIN_FOLDER, VENDORS
from simwarp.native import store
from simwarp.resources import PACKAGE, cache_folder
from simwarp.toolchains import dialects, installed

HOST_COMPILERS = "host-compilers"
_HEADERS = PACKAGE / "hosts" / "include"
_OWN_TOOLS = {
    "bin/nvcc": "nvcc",
    "bin/ptxas": "ptxas",
    "bin/nvidia-smi": "smi",
    "bin/compute-sanitizer": "sanitizer",
    "bin/__nvcc_device_query": "device_query",
    "nvvm/bin/cicc": "cicc",
}
_ROCM_TOOLS = {
    **dict.fromkeys(("bin/hipcc", "bin/amdclang++", "llvm/bin/clang++"), "hipcc"),
    "bin/bisheng": "bisheng",
    "bin/hipconfig": "hipconfig",
}
_ROCM_LIBRARIES = HIP.file, HIP_RTC.file
_CMAKE_PACKAGES = "hip", "hip-lang", "hiprtc"
_FINDERS = "rocm_agent_enumerator", "amdgpu-arch", "offload-arch"
"""Each prints the architecture of the GPU."""
_ROOT = "@ROOT@"
"""In a file's text, it stands for the toolkit's folder, whose name depends on those texts."""
_EMPTY_ARCHIVE = "!<arch>\n"
_PROFILE = f"""\
TOP = {_ROOT}
CICC_PATH = $(TOP)/nvvm/bin
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $({CUBIN_FOLDER})$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
SYSTEM_INCLUDES += "-isystem" "$(TOP)/include/cccl" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64"
"""
_CMAKE = f"""\
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip::host)
set(hip_INCLUDE_DIRS "{_ROOT}/include")
set(hip_LIBRARIES hip::host hip::device)
foreach(name hip::host hip::device hiprtc::hiprtc)
  if(NOT TARGET ${{name}})
    add_library(${{name}} INTERFACE IMPORTED)
    target_compile_definitions(${{name}} INTERFACE __HIP_PLATFORM_AMD__=1)
    target_include_directories(${{name}} SYSTEM INTERFACE "{_ROOT}/include")
    target_link_libraries(
      ${{name}} INTERFACE "{_ROOT}/lib/libamdhip64.so" "{_ROOT}/lib/libhiprtc.so")
  endif()
endforeach()
"""
_HOST_COMPILER = """\
#!/bin/sh
# Runs the next compiler of this name, with line tables unless a later option says otherwise.
others=
set -f
IFS=:
for folder in $PATH; do
  case $folder in */host-compilers | */host-compilers/) ;; *) others=$others:$folder ;; esac
done
unset IFS
PATH=${others#:}
case " $* " in *" -E "*) exec "${0##*/}" "$@" ;; esac
exec "${0##*/}" -gdwarf-4 -g1 "$@"
"""


class _Link(NamedTuple):
    to: str


_Plan = dict[str, _Link | str]
"""By paths in the toolkit: links, and the texts of files."""


def toolkit() -> Path:
    """Its folder, which is made if this is the first call for such an installation."""
    return _kept("CUDA", _programs() | _headers() | _libraries())


def rocm() -> Path:
    """The same for HIP."""
    plan: _Plan = {name: _script(module) for name, module in _ROCM_TOOLS.items()}
    for file in _ROCM_LIBRARIES:
        link = _Link(str(standin.libraries() / file))
        plan |= {f"lib/{file}": link, f"lib/{file.partition('.')[0]}.so": link}
    plan |= {f"bin/{name}": f"#!/bin/sh\necho {dialects.HIP.architecture}\n" for name in _FINDERS}
    plan |= {f"lib/cmake/{name}/{name}-config.cmake": _CMAKE for name in _CMAKE_PACKAGES}
    return _kept("ROCm", plan | {"include/hip": _Link(str(HIP_HEADERS / "hip")), "hip": _Link(".")})


def _kept(name: str, plan: _Plan) -> Path:
    key = f"{name.lower()}-{store.digest(sorted(plan.items()))}"
    root = cache_folder().absolute() / "toolkits" / key
    if not root.is_dir():
        try:
            _make(root, plan)
        except OSError as error:
            raise SimwarpError(
                f"cannot make the {name} toolkit in {root.parent}: {error.strerror}. "
                "Set SIMWARP_CACHE_DIR to a folder that you can write"
            ) from None
    return root


def _make(root: Path, plan: _Plan) -> None:
    """It is renamed into place whole, so processes can start cold together."""
    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        made = Path(scratch, root.name)
        for name, content in plan.items():
            (path := made / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, _Link):
                path.symlink_to(content.to)
            else:
                is_script = content.startswith("#!")
                spelt = shlex.quote(str(root)) if is_script else str(root)
                path.write_bytes(os.fsencode(content.replace(_ROOT, spelt)))
                path.chmod(0o755 if is_script else 0o644)
        try:
            made.rename(root)
        except OSError:
            if not root.is_dir():
                raise


def _links(into: str, *folders: str | Path) -> _Plan:
    """To all that the folders hold. Of two with one name, the later."""
    found = (entry for folder in folders for entry in Path(folder).glob("*"))
    return {f"{into}/{entry.name}": _Link(str(entry)) for entry in found}


def _programs() -> _Plan:
    nvcc, cicc, libdevice = map(
        installed.find_in_wheels, ("bin/nvcc", "nvvm/bin/cicc", "nvvm/libdevice")
    )
    if not (nvcc and cicc and libdevice):
        raise SimwarpError(
            "whole CUDA programs need nvcc. "
            f"Install it from simwarp's folder with: {installed.INSTALL_NVCC}"
        )
    if installed.find_host_compiler() is None:
        raise SimwarpError(
            "whole CUDA programs need a C++ compiler. Install g++, as with: apt install g++"
        )
    vendors = installed.wheel_folders("bin")
    plan = _links("bin", *vendors) | _links(VENDORS, *vendors)
    plan |= {name: _script(module) for name, module in _OWN_TOOLS.items()}
    plan |= dict.fromkeys(("bin/nvcc.profile", f"{VENDORS}/nvcc.profile"), _PROFILE)
    plan |= {f"{VENDORS}/cicc": _Link(cicc), "nvvm/libdevice": _Link(libdevice)}
    compilers = filter(shutil.which, ("cc", "c++", "gcc", "g++", "clang", "clang++"))
    return plan | {f"{HOST_COMPILERS}/{name}": _HOST_COMPILER for name in compilers}


def _script(module: str) -> str:
    home = json.dumps(str(PACKAGE.parent), ensure_ascii=False)
    code = (
        f"import sys; {home} in sys.path or sys.path.insert(0, {home}); "
        f"from simwarp.hosts.toolkit.{module} import main; main(sys.argv[1], sys.argv[2:])"
    )
    return f'#!/bin/sh\nexec {shlex.join([sys.executable, "-P", "-c", code])} {_ROOT} "$@"\n'


def _headers() -> _Plan:
    return _links("include", *installed.wheel_folders("include"), _HEADERS)


def _libraries() -> _Plan:
    """Every name by which a build may ask for a library leads to its stand-in."""
    plan: _Plan = {"lib": _Link("lib64"), "lib64/libculibos.a": _EMPTY_ARCHIVE}
    # Only code that launches kernels from kernels takes anything from it. It links, and is refused.
    device_runtime = installed.find_in_wheels("lib/libcudadevrt.a")
    plan["lib64/libcudadevrt.a"] = _Link(device_runtime) if device_runtime else _EMPTY_ARCHIVE
    built = standin.libraries().glob("lib*.so.*")
    for library in (each for each in built if each.name not in _ROCM_LIBRARIES):
        stem = library.name.partition(".")[0]
        for name in (library.name, f"{stem}.so", f"{stem}_static.so", f"stubs/{stem}.so"):
            plan[f"lib64/{name}"] = _Link(str(library))
        plan[f"lib64/{stem}_static.a"] = f'INPUT("{library}")\n'
    return plan
