"""Whole programs: what stands in for the libraries and frameworks that they call."""

import sys

from simwarp.diagnostics.errors import SimwarpError


def need_linux(advice: str = "") -> None:
    """To be called before the modules for whole programs are imported."""
    if sys.platform != "linux":
        raise SimwarpError(
            f"whole programs need Linux: use WSL, or simwarp's dev container. {advice}".strip()
        )
