"""Compiles the source that a build's PTX carries, with the compiler that nvcc calls."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path

from simwarp.diagnostics.errors import CompileError
from simwarp.toolchains import installed, process
from simwarp.toolchains.carried import Carried, encoded
from simwarp.toolchains.messages import Rejected, messages
from simwarp.toolchains.request import Compiled

_DEBUG = ("--debug_mode", "-g", "-O0")
"""What nvcc makes of `-G`."""
_DROPPED = re.compile(
    r"--debug_mode|-g|-generate-line-info|-O\d|--Ofast-compile=.*|-w|--promote_warnings"
)
"""Nothing is to be optimised. The warnings are wanted, and must stop nothing."""
_CONSTANT = "__attribute__((constant))"


def is_debug(carried: Carried) -> bool:
    return set(_DEBUG).issubset(carried.options)


def _find() -> str:
    if (program := installed.find_in_wheels("nvvm/bin/cicc")) is None:
        raise CompileError(f"nvcc is missing. Install it with: {installed.INSTALL_NVCC}")
    return program


def version() -> str:
    """It has no option that tells."""
    return str(os.stat(_find()).st_size)


def compile_debug(carried: Carried) -> Compiled:
    return _run(carried, carried.program, *_DEBUG)


def probe(carried: Carried, qualifier: str) -> None:
    program = carried.program.replace(_CONSTANT, f"{_CONSTANT} {qualifier}")
    _run(carried, program, "--device-syntax-only")


def _run(carried: Carried, program: str, *more: str) -> Compiled:
    compiler = _find()
    options = [option for option in carried.options if not _DROPPED.fullmatch(option)]
    options += ["--orig_src_path_name", carried.file, "--module_id_file_name", "source.module_id"]
    options += ["--include_file_name", "source.fatbin.c", "--gen_c_file_name", "source.c"]
    options += ["--stub_file_name", "source.stub.c", "--gen_device_file_name", "source.gpu"]
    options += [] if carried.module_id else ["--gen_module_id_file"]
    variables = {"NVVMIR_LIBRARY_DIR": str(Path(compiler).parents[1] / "libdevice"), "LC_ALL": "C"}
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "source.ii").write_bytes(encoded(program))
        Path(scratch, "source.module_id").write_bytes(encoded(carried.module_id))
        command = [compiler, *options, *more, "source.ii", "-o", "source.ptx"]
        status, log = process.run("cicc", command, scratch, variables=variables)
        if status:
            raise Rejected(log)
        made = Path(scratch, "source.ptx")
        ptx = made.read_bytes().decode(errors="replace") if made.exists() else ""
    return Compiled(ptx, warnings=messages(log, "warning"))
