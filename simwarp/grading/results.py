"""What came of one exercise."""

from __future__ import annotations

import enum
from typing import Any

import attrs

from simwarp.targets.table import UNSAVED


class Verdict(enum.StrEnum):
    """From the worst to the best. A submission has the worst of its exercises' verdicts."""

    FINDING = "finding"
    ENDLESS = "endless"
    OUTPUT = "too-much-output"
    MEMORY = "out-of-memory"
    TIMEOUT = "timeout"
    CRASHED = "crashed"
    COMPILE_ERROR = "compile-error"
    ERROR = "error"
    MISSING = "missing"
    WRONG = "wrong"
    SLOW = "slow"
    SOLVED = "solved"


@attrs.frozen
class Result:
    """What came of an attempt at an exercise. It is true if that is solved."""

    verdict: Verdict
    """What kind of outcome it is."""
    message: str = ""
    """What is wrong. Its first line stands alone."""
    hint: str = ""
    """The exercise's hint for this failure."""
    cycles: int | None = None
    """Of all the launches, if the answer is right and has any."""
    is_right: bool = False
    """Whether the test ran to its end, with no finding. It may still be over its budget."""
    has_finding: bool = False
    picture: Any = attrs.field(default=None, eq=False, repr=False, metadata=UNSAVED)

    def __bool__(self) -> bool:
        return self.verdict is Verdict.SOLVED

    def __str__(self) -> str:
        if self:
            return "Solved."
        return "\n".join(
            filter(None, [f"Not yet: {self.message}", self.hint and f"Hint: {self.hint}"])
        )

    def _ipython_display_(self) -> None:
        """The text has been printed."""
        if self.picture:
            from IPython.display import display

            display(self.picture)
