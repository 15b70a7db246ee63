"""A submission's verdict and score."""

from __future__ import annotations

from collections.abc import Mapping

import attrs

from simwarp.grading.results import Result, Verdict


@attrs.frozen
class Points:
    result: float
    speed: float


@attrs.frozen
class Grade:
    name: str
    results: Mapping[str, Result]
    """By exercise."""
    points: Mapping[str, Points]
    """Those that each has earned."""

    @staticmethod
    def of(name: str, results: Mapping[str, Result], offered: Mapping[str, Points]) -> Grade:
        """A finding in any exercise forfeits the speed of all: its cycles and its points."""
        is_clean = not any(each.has_finding for each in results.values())
        if not is_clean:
            results = {key: attrs.evolve(each, cycles=None) for key, each in results.items()}
        earned = {
            key: Points(
                offered[key].result * each.is_right, offered[key].speed * (bool(each) and is_clean)
            )
            for key, each in results.items()
        }
        return Grade(name, results, earned)

    @property
    def worst(self) -> Result:
        return min(self.results.values(), key=lambda each: list(Verdict).index(each.verdict))

    @property
    def cycles(self) -> int | None:
        """Only of a submission that is right throughout, so that they can be compared."""
        if not all(each.is_right for each in self.results.values()):
            return None
        return sum(each.cycles or 0 for each in self.results.values()) or None

    @property
    def speed_score(self) -> float:
        return sum(each.speed for each in self.points.values())

    @property
    def score(self) -> float:
        return self.speed_score + sum(each.result for each in self.points.values())
