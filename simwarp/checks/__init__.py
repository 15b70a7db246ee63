"""Finds races, uses of undefined values and misused barriers and masks, as a kernel runs."""

from simwarp.checks.checker import Checker

__all__ = ["Checker"]
