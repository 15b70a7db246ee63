"""Keeps the built stand-ins in the cache."""

from __future__ import annotations

import os
import platform
import tempfile
from functools import cache
from pathlib import Path

from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.waiting import waiting
from simwarp.hosts import need_linux
from simwarp.hosts.standin.catalog import HIP, HIP_RTC, LIBRARIES
from simwarp.native.store import digest
from simwarp.resources import PACKAGE, cache_folder
from simwarp.toolchains import installed

DECLARATIONS = "declarations"
SHIM = "libsimwarp.so.1"
SOURCES = Path(__file__).parent
OWN_HEADERS = SOURCES.parent / "include"
HIP_HEADERS = PACKAGE / "toolchains" / "include" / "amd"


def include_folders() -> list[Path]:
    nvcc = installed.find_nvcc()
    if nvcc is None or not (vendors := Path(nvcc).parent.parent / "include").is_dir():
        raise SimwarpError(
            "whole programs need NVIDIA's compiler and headers. Install them from simwarp's "
            f"folder with: {installed.INSTALL_NVCC}"
        )
    return [vendors, OWN_HEADERS, HIP_HEADERS]


@cache
def libraries() -> Path:
    """A folder with each library under its full name. The first use builds them, in seconds."""
    need_linux()
    include = include_folders()
    headers = [folder / name for each in LIBRARIES for name in each.headers for folder in include]
    sources = [*sorted(SOURCES.glob("*.[ch]")), SOURCES / "generate.py", SOURCES / "catalog.py"]
    sources += [
        HIP_HEADERS / name for name in (*HIP.headers, *HIP_RTC.headers, "hip/driver_types.h")
    ]
    key = digest(
        *(path.read_bytes() for path in [*sources, *sorted(OWN_HEADERS.glob("*.h"))]),
        [(path.name, path.stat().st_size) for path in headers if path.exists()],
        platform.machine(),
        os.confstr("CS_GNU_LIBC_VERSION"),
    )
    folder = cache_folder() / "libraries" / key
    if not folder.is_dir():
        with waiting("building the stand-ins for the CUDA libraries (only the first time)"):
            _build(folder, include)
    return folder


def _build(folder: Path, include: list[Path]) -> None:
    from simwarp.hosts.standin.generate import generate

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            generate(Path(scratch), include).rename(folder)
    except OSError as error:
        if not folder.is_dir():  # or another process was first
            raise SimwarpError(
                f"cannot write to the cache, {folder.parent}: {error.strerror}. Name another "
                "folder in SIMWARP_CACHE_DIR"
            ) from None
