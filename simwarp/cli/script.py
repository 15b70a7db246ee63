"""`simwarp run` on a Python script."""

from __future__ import annotations

import os
import runpy
import sys
import traceback
from collections.abc import Sequence

import simwarp
from simwarp.diagnostics.errors import KernelError, SimwarpError


def run_script(file: str, arguments: Sequence[str]) -> int:
    """As `python FILE ARGUMENTS` would, with simwarp as `numba.cuda`. Gives the exit status."""
    if not os.path.isfile(file):
        raise SimwarpError(f"cannot read {file}: no such file")
    simwarp.replace_numba_cuda()
    sys.argv = [file, *arguments]
    sys.path.insert(0, os.path.dirname(os.path.abspath(file)))
    try:
        runpy.run_path(file, run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except (KernelError, BrokenPipeError):
        raise
    except Exception as error:
        _show_frames(error, file)
        if isinstance(error, SimwarpError):
            raise
        print("".join(traceback.format_exception_only(error)), end="", file=sys.stderr)
        return 1
    return 0


def _show_frames(error: Exception, file: str) -> None:
    """From the script inwards, and for simwarp's own errors only as far as simwarp."""
    frames = traceback.extract_tb(error.__traceback__)
    first = next((place for place, frame in enumerate(frames) if frame.filename == file), None)
    shown = [] if first is None else frames[first:]
    if isinstance(error, SimwarpError):
        package = os.path.dirname(simwarp.__file__) + os.sep
        shown = [frame for frame in shown if not frame.filename.startswith(package)]
    if shown:
        lines = ["Traceback (most recent call last):\n", *traceback.format_list(shown)]
        print("".join(lines), end="", file=sys.stderr)
