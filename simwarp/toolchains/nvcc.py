"""Compiles with nvcc: whole programs, and sources that need the host's headers."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.toolchains import cache as results
from simwarp.toolchains import installed, process
from simwarp.toolchains.constants import REDEFINITION, with_unset_constants
from simwarp.toolchains.device_part import device_part
from simwarp.toolchains.flags import STEERS_HEADERS
from simwarp.toolchains.headers import FOLDER, library_stand_in
from simwarp.toolchains.libraries import is_library
from simwarp.toolchains.messages import Rejected, messages
from simwarp.toolchains.request import Compiled, Request
from simwarp.toolchains.survey import Survey

_SOURCE, _PREPROCESSED, _PTX = "simwarp-source.cu", "simwarp-source.cup", "simwarp-source.ptx"
_STAND_INS = "simwarp-stand-ins"
_LINK = re.compile(r"(?:\./)?(simwarp-folder-\d+)")
_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
_ENTERED = re.compile(rb'^# 1 "(/.*)" 1', re.MULTILINE)
_UNUSED = "--diag-suppress=177,550"


@attrs.frozen
class Nvcc:
    program: str
    host_compiler: str

    @staticmethod
    def find(host_compiler: str | None = None) -> Nvcc | None:
        program, host = installed.find_nvcc(), installed.find_host_compiler(host_compiler)
        return Nvcc(program, host) if program and host else None

    def run(self, arguments: Sequence[str], folder: str) -> str:
        """What it printed, or `Rejected`. nvcc hands its arguments to a shell, unescaped."""
        for argument in arguments:
            if not re.fullmatch(r"[\w=:,./+-]+", argument):
                raise CompileError(f"the option {argument} has characters that nvcc cannot take")
        command = [self.program, "-ccbin", self.host_compiler, *arguments]
        # So that its temporary files go with the folder, and its messages are in English.
        status, log = process.run(
            "nvcc", command, folder, variables={"TMPDIR": folder, "LC_ALL": "C"}
        )
        if status:
            raise Rejected(log)
        return log

    def identity(self) -> tuple[object, ...]:
        """All but the source and the arguments that bears on its PTX."""
        programs = map(process.version, (self.program, self.host_compiler))
        return *programs, *map(os.environ.get, _VARIABLES)


def compile_with_nvcc(nvcc: Nvcc, request: Request, survey: Survey) -> Compiled:
    """The cache is keyed on the preprocessed program, which is all that the compiler reads."""
    with tempfile.TemporaryDirectory() as scratch:
        job = _Job(nvcc, request, survey, scratch)
        program, log = job.preprocess()
        entry = results.entry_for("nvcc", nvcc.identity(), job.arguments, request, program, log)
        compiled = results.read(entry, Compiled)
        if compiled is None:
            log += job.compile(program)
            ptx = Path(scratch, _PTX).read_text(encoding="utf-8", errors="replace")
            found = dict(re.findall(r"\bsimwarp_template_(\d+) = ([\w$]+)", ptx))
            symbols = {name: found.get(str(n), "") for n, name in enumerate(request.templates)}
            # A header may be loaded as a source.
            warnings = (
                each for each in messages(log, "warning") if "once in main" not in each.text
            )
            entered = dict.fromkeys(map(os.fsdecode, _ENTERED.findall(program)))
            read = tuple(path for path in entered if not is_library(path))
            compiled = Compiled(ptx, symbols, tuple(warnings), read=read)
            compiled = with_unset_constants(compiled, job.probe)
            results.write(entry, compiled)
        return compiled


class _Job:
    """Macros go in the source and folders go by links, so that the user's text meets no shell."""

    def __init__(self, nvcc: Nvcc, request: Request, survey: Survey, scratch: str) -> None:
        self._nvcc, self._request, self._scratch = nvcc, request, scratch
        flags = request.flags
        folders = [*flags.folders, str(FOLDER)]
        self._links = {f"simwarp-folder-{number}": path for number, path in enumerate(folders)}
        for link, folder in self._links.items():
            os.symlink(folder, Path(scratch, link), target_is_directory=True)
        for name in {*survey.outside, *survey.guarded}:
            text = library_stand_in(name) or ("" if name in survey.guarded else None)
            if text is not None and not os.path.isabs(name) and ".." not in name:
                Path(scratch, _STAND_INS, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, _STAND_INS, name).write_text(text)
        self.arguments = [f"-arch={flags.architecture}", *flags.shared_arguments()]
        self.arguments += ["--expt-relaxed-constexpr", "--extended-lambda"]
        self.arguments += [*flags.nvcc, *flags.unknown]

    def preprocess(self, prologue: str = "") -> tuple[bytes, str]:
        """The program with the true paths in it, and the preprocessor's warnings."""
        Path(self._scratch, _SOURCE).write_text(self._source(prologue), encoding="utf-8")
        arguments = ["-E", _SOURCE, "-o", _PREPROCESSED, *self.arguments]
        arguments += [
            *(f"-I{link}" for link in self._links),
            "-Xcompiler",
            f"-idirafter{_STAND_INS}",
        ]
        arguments += self._macro_options()
        try:
            log = self._unlinked(self._nvcc.run(arguments, self._scratch))
        except Rejected as error:
            raise Rejected(self._unlinked(error.log)) from None
        program = Path(self._scratch, _PREPROCESSED).read_bytes().decode(errors="surrogateescape")
        program = _LINK.sub(lambda match: _quoted(self._links[match[1]])[1:-1], program)
        return program.encode(errors="surrogateescape"), log

    def compile(self, program: bytes, *options: str) -> str:
        if f'"{_STAND_INS}/'.encode() in program:
            program, options = device_part(program), (*options, _UNUSED)
        Path(self._scratch, _PREPROCESSED).write_bytes(program)
        arguments = ["-ptx", _PREPROCESSED, "-o", _PTX, *self.arguments, *options]
        return self._nvcc.run(arguments, self._scratch)

    def probe(self, qualifier: str) -> None:
        self.compile(self.preprocess(REDEFINITION.format(qualifier))[0], "--fdevice-syntax-only")

    def _unlinked(self, log: str) -> str:
        return _LINK.sub(lambda match: self._links[match[1]], log)

    def _macro_options(self) -> list[str]:
        """Those that may steer the headers that nvcc puts before the source are options too."""
        macros = dict(self._request.flags.macros).items()
        options = (f"-D{name}={body}" for name, body in macros if STEERS_HEADERS.match(name))
        return [each for each in options if re.fullmatch(r"-D\w+=\d+", each)]

    def _source(self, prologue: str) -> str:
        request = self._request
        lines = [prologue, request.flags.directives()]
        lines += [f'#include "{header}"' for header in request.flags.first_headers]
        lines += [f"#line 1 {_quoted(request.file)}", request.text]
        # Taking a template's address compiles it, and leaves its symbol in the PTX.
        for number, template in enumerate(request.templates):
            lines.append(f"__device__ void* simwarp_template_{number} = (void*)&{template};")
        return "\n".join([*lines, ""])


def _quoted(path: str) -> str:
    return json.dumps(path, ensure_ascii=False)
