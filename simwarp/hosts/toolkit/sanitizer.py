"""`compute-sanitizer`, for builds that call it. The program is checked without it."""

from __future__ import annotations

import argparse
import os
import shutil
import sys

from simwarp.hosts.toolkit.tool import become

_WITHOUT_EFFECT = (
    *("tool", "error-exitcode", "check-exit-code", "leak-check", "padding", "target-processes"),
    *("launch-timeout", "print-level", "print-limit", "racecheck-report", "report-api-errors"),
    *("require-cuda-init", "show-backtrace"),
)
_NOTICE = "simwarp: its own checks stand in for compute-sanitizer's. They do not look for leaks"


def main(root: str, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("compute-sanitizer", description=_NOTICE, allow_abbrev=False)
    for name in _WITHOUT_EFFECT:
        parser.add_argument(f"--{name}")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    given = parser.parse_args(arguments)
    if (program := shutil.which(given.program) or shutil.which(f"./{given.program}")) is None:
        parser.error(f"{given.program} is no program")
    print(_NOTICE, file=sys.stderr)
    become(program, given.arguments, os.environ)
