"""Targets: the machines, as data in `isa/`."""

from simwarp.targets.errors import TargetError
from simwarp.targets.files import get_target, target_names
from simwarp.targets.target import Target

__all__ = ["Target", "TargetError", "get_target", "target_names"]
