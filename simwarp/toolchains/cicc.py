"""Compiles again the source that a build's PTX carries, with the compiler that nvcc calls."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from simwarp.diagnostics.errors import CompileError
from simwarp.toolchains import cache, installed, process
from simwarp.toolchains.carried import Carried, encoded
from simwarp.toolchains.constants import with_unset_constants
from simwarp.toolchains.messages import Rejected, messages
from simwarp.toolchains.request import Compiled

_DEBUG = ("--debug_mode", "-g", "-O0")
"""What nvcc makes of `-G`."""
_DROPPED = (*_DEBUG, "-generate-line-info", "-w", "--promote_warnings")
"""The warnings are wanted, and must stop nothing."""
_CONSTANT = "__attribute__((constant))"


def is_as_written(carried: Carried) -> bool:
    return set(_DEBUG).issubset(carried.options)


def _find() -> str:
    if (program := installed.find_in_wheels("nvvm/bin/cicc")) is None:
        raise CompileError(f"nvcc is missing. Install it with: {installed.INSTALL_NVCC}")
    return program


def _entry(carried: Carried, *more: object) -> str:
    facts = carried.file, encoded(carried.program), carried.options, carried.module_id
    return cache.entry_for("cicc", os.stat(_find()).st_size, *facts, *more)


def _run(carried: Carried, program: str, more: Sequence[str]) -> Compiled:
    compiler = _find()
    options = [option for option in carried.options if option not in _DROPPED]
    options += ["--orig_src_path_name", carried.file, "--module_id_file_name", "source.module_id"]
    options += ["--include_file_name", "source.fatbin.c", "--gen_c_file_name", "source.c"]
    options += ["--stub_file_name", "source.stub.c", "--gen_device_file_name", "source.gpu"]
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


def compile_as_written(carried: Carried) -> Compiled:
    entry = _entry(carried)
    if (compiled := cache.read(entry, Compiled)) is None:
        try:
            compiled = _run(carried, carried.program, _DEBUG)
        except Rejected as rejected:
            raise rejected.as_error() from None
        cache.write(entry, compiled)
    return compiled


def with_its_unset_constants(ptx: str, carried: Carried) -> Compiled:
    def probe(qualifier: str) -> None:
        entry = _entry(carried, qualifier)
        if (log := cache.read(entry, str)) is None:
            program, log = carried.program.replace(_CONSTANT, f"{_CONSTANT} {qualifier}"), ""
            try:
                _run(carried, program, ["--device-syntax-only"])
            except Rejected as rejected:
                log = rejected.log
            cache.write(entry, log)
        raise Rejected(log)

    return with_unset_constants(Compiled(ptx), probe)
