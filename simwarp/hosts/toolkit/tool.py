"""What the toolkit's programs share. Each has a `main(root, arguments)`, and starts quickly."""

from __future__ import annotations

import os
import signal
from collections.abc import Mapping, Sequence
from typing import NoReturn

from simwarp.ci import is_annotated

ARCHITECTURE = "SIMWARP_ARCHITECTURE"
"""In the environment, that of the target, such as `sm_90`."""
ASSEMBLER_OPTIONS = "SIMWARP_PTXAS_OPTIONS"
"""In the environment, how nvcc tells cicc what it will tell ptxas."""
CUBIN_FOLDER = "SIMWARP_CUBIN_TOOLS"
"""In the environment, what nvcc's profile puts first on the PATH."""
VENDORS = "libexec"
"""The toolkit's folder for NVIDIA's own programs."""


def machine() -> str:
    """A build that was configured under `simwarp exec` may go on without it."""
    named = os.environ.get(ARCHITECTURE, "")
    return named if named.startswith("sm_") else "sm_90"


def become(program: str, arguments: Sequence[str], variables: Mapping[str, str]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(program, [program, *arguments], variables)


def become_a_compiler(
    program: str, arguments: Sequence[str], variables: Mapping[str, str]
) -> NoReturn:
    if not is_annotated():
        become(program, arguments, variables)
    from simwarp.ci.compilers import call_annotating

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    raise SystemExit(call_annotating([program, *arguments], variables))


def call(program: str, arguments: Sequence[str]) -> None:
    """Returns if the program succeeds, and otherwise ends as it did."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    child = os.posix_spawn(program, [program, *arguments], os.environ)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status:
        raise SystemExit(status if status > 0 else 128 - status)
