"""Turns what went wrong into a verdict and a few lines, with no traceback."""

from __future__ import annotations

import site
import sys
import sysconfig
import traceback
from collections.abc import Mapping, Sequence

import attrs

from simwarp.device.report import Report
from simwarp.diagnostics.errors import CompileError, KernelError, OverBudget, SimwarpError
from simwarp.diagnostics.findings import Finding, Kind
from simwarp.grading.results import Result, Verdict
from simwarp.resources import PACKAGE
from simwarp.teaching.answers import Missing
from simwarp.teaching.programs import Crashed

_FLOOD = 1 << 16
"""A kernel that prints so many characters and does not end is printing without end."""
_ENDLESS = Kind.MAX_STEPS, Kind.DEADLOCK


def of_findings(findings: Sequence[Finding], report: Report | None) -> Result:
    """Only the first is shown, since the others often follow from it."""
    first = findings[0]
    verdict = Verdict.ENDLESS if first.kind in _ENDLESS else Verdict.FINDING
    title = f"{first.kind}: {first.message}"
    if verdict is Verdict.ENDLESS and report and len(report.output) > _FLOOD:
        verdict, title = Verdict.OUTPUT, "the kernel prints without end"
    rest = str(first).partition("\n")[2]
    return Result(verdict, f"{title}\n{rest}".rstrip(), has_finding=True)


def hinted(result: Result, cause: str, hints: Mapping[str, str], otherwise: str) -> Result:
    """`cause` is a figure or a kind of finding."""
    default = "" if result.verdict is Verdict.MISSING else otherwise
    return attrs.evolve(result, hint=hints.get(cause) or hints.get(result.verdict, default))


def _last_line_of_users(error: BaseException) -> str:
    installed = sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((str(PACKAGE), "<frozen", *installed))
    ]
    return "".join(f"\nline {frame.lineno}: {frame.line}" for frame in frames[-1:] if frame.line)


def of_error(error: BaseException) -> Result:
    text, line = str(error).strip(), _last_line_of_users(error)
    match error:
        case KernelError():
            return of_findings(error.findings, error.report)
        case Missing():
            return Result(Verdict.MISSING, text)
        case Crashed():
            return Result(Verdict.CRASHED, text)
        case CompileError():
            return Result(Verdict.COMPILE_ERROR, text)
        case SyntaxError():
            place = f"{error.filename}:{error.lineno}: " * bool(error.filename and error.lineno)
            source = f"\n    {error.text.strip()}" if error.text else ""
            return Result(Verdict.COMPILE_ERROR, f"{place}{error.msg}{source}")
        case MemoryError():
            return Result(Verdict.MEMORY, f"there is not enough memory{line}")
        case OverBudget():
            return Result(Verdict.SLOW, text)
        case AssertionError():
            return Result(Verdict.WRONG, text or f"an assertion fails{line}")
        case _ if (pytest := sys.modules.get("pytest")) and type(error) is pytest.fail.Exception:
            return Result(Verdict.WRONG, text + line)
        case TypeError() if text == "'function' object is not subscriptable":
            return Result(Verdict.ERROR, f"a plain function is launched: add @cuda.jit{line}")
        case SimwarpError():
            return Result(Verdict.ERROR, text + line)
    return Result(Verdict.ERROR, f"{type(error).__name__}: {text}".removesuffix(": ") + line)
