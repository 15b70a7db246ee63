"""The timing model: see docs/timing-model.md."""

from simwarp.timing.assembler import machine_pass
from simwarp.timing.timer import Timer

__all__ = ["Timer", "machine_pass"]
