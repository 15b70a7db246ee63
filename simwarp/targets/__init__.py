"""Targets: the machines, as data in `isa/`."""

import os
import tomllib
from functools import cache

import cattrs

from simwarp.resources import bundled
from simwarp.targets.target import Target

__all__ = ["Target", "get_target"]


@cache
def get_target(target: str | os.PathLike[str] | Target) -> Target:
    """A bundled target by name, a target file by path, or the target itself."""
    if isinstance(target, Target):
        return target
    return cattrs.structure(tomllib.loads((bundled("isa") / f"{target}.toml").read_text()), Target)
