"""Picks one of the architectures that a build names."""

from collections.abc import Collection

from simwarp.targets.gates import Architecture

OLDEST = Architecture(75, "")
"""That CUDA 13 compiles for."""


def runs_on(code: Architecture, machine: Architecture) -> bool:
    """Whether a driver would compile such PTX for the machine."""
    return Architecture(machine.number, "a").includes(code)


def choose(offered: Collection[Architecture], machine: Architecture) -> Architecture:
    """As a driver does: the newest that the machine runs. If it runs none, the nearest."""

    def newness(code: Architecture) -> tuple[int, int]:
        return code.number, ("", "f", "a").index(code.suffix)

    older = [code for code in offered if code.number <= machine.number]
    fitting = [code for code in older if runs_on(code, machine)] or older
    return max(fitting, key=newness) if fitting else min(offered)


def to_compile_for(offered: Collection[Architecture], machine: Architecture) -> Architecture:
    return max(choose(offered, machine), OLDEST)
