"""The timing model: see docs/timing-model.md."""

from simwarp.timing.assembler import machine_pass

__all__ = ["machine_pass"]
