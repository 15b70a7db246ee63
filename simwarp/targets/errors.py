"""What is said of a wrong setting."""

from __future__ import annotations

from collections.abc import Iterable

from simwarp.diagnostics.errors import LaunchError


class TargetError(LaunchError, ValueError):
    """A target is unknown, or its description is wrong."""


class WrongSetting(TargetError):
    """Names its dotted key."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"`{self.key}` {self.problem}"


def suggestion(word: object, known: Iterable[str]) -> str:
    import difflib

    names = sorted(known)
    close = difflib.get_close_matches(str(word), names, n=1)
    return f"did you mean `{close[0]}`?" if close else f"the choices are {', '.join(names)}"
