"""Records what chosen warps do, step by step."""

from simwarp.tracing.selection import Selection
from simwarp.tracing.step import Access, Step
from simwarp.tracing.trace import Trace, TraceError

__all__ = ["Access", "Selection", "Step", "Trace", "TraceError"]
