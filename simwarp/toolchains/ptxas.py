"""NVIDIA's assembler, as the judge of whether PTX is legal and of what a kernel uses."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.ir.usage import Usage
from simwarp.toolchains import cache, installed, nvrtc, process
from simwarp.toolchains.line_tables import listings
from simwarp.toolchains.messages import Rejected
from simwarp.toolchains.request import Request
from simwarp.toolchains.survey import take_survey

_ERROR = re.compile(r"^ptxas (?:.*?, line (\d+); )?(?:error|fatal) *: (.*)", re.MULTILINE)
_TOO_OLD = re.compile(
    r"Unsupported (\.version|\.target|gpu architecture)|is not defined for option 'gpu-name'"
)
_LINES = "--generate-line-info"
_ONE_BY_ONE = 4
"""Each run reads the whole module, so after this many kernels the rest are made at once."""
_USAGE = {
    "registers": r"Used (\d+) registers",
    "spill_store_bytes": r"(\d+) bytes spill stores",
    "spill_load_bytes": r"(\d+) bytes spill loads",
    "static_shared_bytes": r"(\d+) bytes smem",
    "stack_bytes": r"(\d+) bytes stack frame",
}


@attrs.frozen
class Verdict:
    """Empty if there is no assembler, or it is too old, or it crashed."""

    errors: tuple[tuple[int, str], ...] = ()
    """Each with its line of the PTX, or 0."""
    kernels: dict[str, Usage] = attrs.Factory(dict)
    is_too_old: bool = False
    """Whether the assembler does not know the PTX's version, or the architecture."""


class Assembler:
    """For one module. `request` is the C++ that it was compiled from.

    A module that is `whole` has all its kernels made at once, as an object to be linked. `program`
    is a ptxas to take the place of the installed one.
    """

    def __init__(
        self, ptx: str, request: Request | None, whole: bool, program: str | None = None
    ) -> None:
        # It refuses other characters, even in a comment or the name of a file.
        self._ptx = ptx.encode("ascii", "replace")
        self._request = request
        self._whole = whole
        self._program = program
        self._asked: set[str] = set()
        self._verdicts: dict[tuple[str, ...], Verdict] = {}

    def parse(self, architecture: str) -> Verdict:
        """Checks every instruction and makes no code: a tenth of a second for a megabyte."""
        verdict = self._verdict(f"--gpu-name={architecture.replace('sm_', 'compute_')}")
        if verdict.is_too_old:  # that of CUDA 12.8 knows sm_90a, but not compute_90a
            return attrs.evolve(self._verdict(f"--gpu-name={architecture}"), kernels={})
        return verdict

    def assemble(self, architecture: str, kernel: str, listed: bool = False) -> Verdict:
        """Checks as much, and makes the code of one kernel. `listed` asks for `Usage.listing`."""
        given = self._request.flags.ptxas if self._request else ()
        options = f"--gpu-name={architecture}", "--verbose", *given, *[_LINES] * listed
        self._asked.add(kernel)
        if len(self._asked) > _ONE_BY_ONE and not self._whole:
            verdict = self._verdict(*options)
            if kernel in verdict.kernels and not verdict.errors:
                return verdict
        verdict = self._verdict(*options, "--compile-only" if self._whole else f"--entry={kernel}")
        return verdict if verdict.errors or verdict.kernels else self.parse(architecture)

    def _verdict(self, *options: str) -> Verdict:
        if options not in self._verdicts:
            program = self._program or installed.find_ptxas()
            if program is None and self._request is None:
                return Verdict()
            version = process.version(program) if program else nvrtc.version()
            entry = cache.entry_for("ptxas", version, self._ptx, options)
            verdict = cache.read(entry, Verdict)
            if verdict is None:
                verdict = self._run(program, options) if program else _read(self._in_nvrtc(options))
                cache.write(entry, verdict)
            self._verdicts[options] = verdict
        return self._verdicts[options]

    def _run(self, program: str, options: Sequence[str]) -> Verdict:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "module.ptx").write_bytes(self._ptx)
            status, log = process.run("ptxas", [program, *options, "module.ptx"], scratch)
            cubin = Path(scratch, "elf.o")  # unless the user's options name another file
            is_listed = status == 0 and _LINES in options and cubin.exists()
            listed = listings(cubin.read_bytes(), self._ptx) if is_listed else {}
        if status == -9:  # SIGKILL
            raise CompileError("ptxas was killed, perhaps for want of memory")
        # It crashes on some legal programs, and that is no verdict.
        verdict = _read(log if status >= 0 else "")
        for name in listed.keys() & verdict.kernels.keys():
            verdict.kernels[name] = attrs.evolve(verdict.kernels[name], listing=listed[name])
        return verdict

    def _in_nvrtc(self, options: Sequence[str]) -> str:
        if self._request is None or not nvrtc.is_installed():
            return ""
        architecture = options[0].rpartition("_")[2]
        more = [f"--ptxas-options={option}" for option in ("-v", *self._request.flags.ptxas)]
        try:
            survey = take_survey(self._request)
            return nvrtc.assembler_log(self._request, survey, f"sm_{architecture}", more)
        except Rejected as rejected:
            return rejected.log


def _read(log: str) -> Verdict:
    if _TOO_OLD.search(log):
        return Verdict(is_too_old=True)
    errors = [(int(line or 0), text) for line, text in _ERROR.findall(log)]
    kernels = {}
    for report in log.split("Compiling entry function '")[1:]:
        found = {field: re.search(pattern, report) for field, pattern in _USAGE.items()}
        numbers = {field: int(match[1]) if match else 0 for field, match in found.items()}
        kernels[report.partition("'")[0]] = Usage(**numbers, listing=())
    causes = [error for error in errors if "aborted due to errors" not in error[1]]
    return Verdict(tuple(causes or errors), kernels)
