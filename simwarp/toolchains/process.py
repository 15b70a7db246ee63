"""Runs a compiler or an assembler, so that Ctrl-C or the time limit ends it and its children."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache

from simwarp.diagnostics.errors import CompileError, OutOfMemory
from simwarp.diagnostics.memory import address_space_limit, shortage
from simwarp.diagnostics.waiting import waiting

TIMEOUT_SECONDS = 300
MAX_MEMORY_BYTES = 8 << 30
_STARVED = re.compile(
    "bad_alloc|MemoryError|failed to map segment|Memory allocation fail|ERROR: out of memory"
    "|memory exhausted|out of memory allocating"
)


def run(
    tool: str,
    command: Sequence[str],
    folder: str | None = None,
    given: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> tuple[int, str]:
    """The status, and all that it printed. `tool` is what an error calls it."""
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **(variables or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
    except OSError as error:
        raise CompileError(f"cannot start {tool}: {error}") from None
    with process, waiting(f"{tool} is compiling"):
        try:
            _limit_memory(process.pid)
            printed, _ = process.communicate(given, TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise CompileError(f"{tool} took over {TIMEOUT_SECONDS} s") from None
        finally:
            if process.poll() is None:
                _kill_with_its_children(process)
    text = printed.decode(errors="replace")
    if process.returncode and address_space_limit() and (sign := _STARVED.search(text)):
        raise OutOfMemory(shortage(f"to run {tool}", sign[0]))
    return process.returncode, text


def _kill_with_its_children(process: subprocess.Popen[bytes]) -> None:
    if hasattr(os, "killpg"):
        os.killpg(process.pid, signal.SIGKILL)
    else:  # Windows
        process.kill()


@cache
def version(program: str) -> str:
    return run(program, [program, "--version"])[1]


def _limit_memory(process: int) -> None:
    """Only Linux can limit another process, and that may have ended already."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if not 0 <= soft < MAX_MEMORY_BYTES:
            resource.prlimit(process, resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, hard))
