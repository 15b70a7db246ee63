"""How the command ends."""

import enum
import os
import sys

from simwarp.diagnostics.errors import KernelError, SimwarpError


class Status(enum.IntEnum):
    SUCCESS = 0
    FINDINGS = 1
    BAD_INPUT = 2
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def status_after(error: SimwarpError | KeyboardInterrupt | BrokenPipeError) -> Status:
    """Tells the user of the error."""
    if isinstance(error, KernelError):
        print(error, file=sys.stderr)
        return Status.FINDINGS
    if isinstance(error, SimwarpError):
        print(f"simwarp: {error}", file=sys.stderr)
        return Status.BAD_INPUT
    if isinstance(error, KeyboardInterrupt):
        print("simwarp: interrupted", file=sys.stderr)
        return Status.INTERRUPTED
    # Or Python would fail again as it flushes at exit.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return Status.BROKEN_PIPE
