"""The timing model: see docs/timing-model.md."""

from simwarp.timing.assembler import changing_lines, machine_pass

__all__ = ["changing_lines", "machine_pass"]
