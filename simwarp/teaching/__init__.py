"""Exercises that check themselves, in a notebook or under `simwarp grade`."""

from simwarp.grading.results import Result, Verdict
from simwarp.teaching.exercises import Exercise, exercise
from simwarp.teaching.expect import expect_equal

__all__ = ["Exercise", "Result", "Verdict", "exercise", "expect_equal"]
