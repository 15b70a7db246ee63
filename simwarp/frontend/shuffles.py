"""What is wrong with a shuffle among the active lanes, in any language."""

from simwarp.diagnostics.findings import Kind
from simwarp.ir import Failure

INACTIVE_SOURCE = Failure(
    Kind.SYNC_MASK,
    "a shuffle reads lane {0}, which is not active, so the value is undefined",
    "shuffle outside the branch, or choose a source that runs it too",
)


def wrong_width(widest: int) -> str:
    """A message that formats the width."""
    return f"a shuffle's width must be a power of two up to {widest}, not {{0}}"
