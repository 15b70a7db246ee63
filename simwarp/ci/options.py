"""The options for a baseline, which the command and the pytest plugin spell alike."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable


def _percent(text: str) -> float:
    """A bare 0.05 could be meant either way."""
    if not re.fullmatch(r"0|(\d{1,9}(\.\d*)?|\.\d+) ?%", text):
        raise argparse.ArgumentTypeError(f"{text!r} is no percentage, such as 5% or 0.5%")
    return float(text.removesuffix("%"))


def add_baseline_options(add: Callable[..., object], prefix: str = "--") -> None:
    add(f"{prefix}baseline", metavar="FILE", help="fail if a kernel takes more cycles than stored")
    add(f"{prefix}update-baseline", action="store_true", help="store this run's cycles instead")
    add(
        f"{prefix}tolerance", type=_percent, metavar="N%", help="(default: as stored, at first 2%%)"
    )
