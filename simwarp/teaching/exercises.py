"""An exercise: a test, a budget and hints."""

from __future__ import annotations

import inspect
import io
import numbers
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, Unpack, overload

import attrs
import numpy as np

from simwarp.device.children import including_child_processes
from simwarp.device.options import (
    Alarm,
    Options,
    Settings,
    current_device,
    options,
    options_in_all_threads,
)
from simwarp.diagnostics.errors import KernelError, SimwarpError
from simwarp.diagnostics.findings import Kind
from simwarp.engine.drive import StepsPerBlock
from simwarp.grading.results import Result, Verdict
from simwarp.hosts.serving import serve
from simwarp.targets import Target, get_target
from simwarp.teaching import failures
from simwarp.teaching.answers import find
from simwarp.teaching.launches import Launches
from simwarp.teaching.programs import hear_programs

MAX_STEPS = StepsPerBlock(20_000_000)
_FIXED = Settings(
    check=True, timing=True, allow=(), max_steps=MAX_STEPS, max_work=None, registers=None
)
"""No launch of an attempt can change these, so that none hides a finding or a cost."""
_SHOWN_OUTPUT = 2000

is_grading = ContextVar("simwarp.is_grading", default=False)
"""Then a notebook is run only for what it defines."""


class _Beginning(io.StringIO):
    """Keeps the start of what is printed, since a flood would hang a browser."""

    def write(self, text: str) -> int:
        if 0 <= (room := _SHOWN_OUTPUT - self.tell()) < len(text):
            super().write(text[:room] + "\n[the rest of the output is left out]\n")
        elif room >= 0:
            super().write(text)
        return len(text)


def _runs_when_called(_: object, __: object, test: Callable[..., Any]) -> None:
    """Otherwise every answer would pass."""
    deferring = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
    if any(defers(test) for defers in deferring):
        raise SimwarpError(f"{test.__name__} would never run: a test cannot be async, or yield")


@attrs.frozen
class Exercise:
    """A test with its budget, hints and points. Make one with `@exercise`."""

    test: Callable[..., Any] = attrs.field(validator=_runs_when_called)
    at_most: Mapping[str, float]
    hint: str
    hints: Mapping[str, str]
    points: float
    speed_points: float
    targets: tuple[Target, ...]
    settings: Settings

    @property
    def needs(self) -> list[str]:
        """The names that an answer must define."""
        parameters = inspect.signature(self.test).parameters.values()
        return [each.name for each in parameters if each.default is each.empty]

    def check(self, **answers: Any) -> Result:
        """Runs the test, and prints "Solved." or what is wrong, with a hint.

        The test's parameters are taken from the keywords, or else from the caller's global
        variables and the kernels of its modules.
        """
        if is_grading.get():
            return Result(Verdict.SOLVED)
        with redirect_stdout(_Beginning()) as printed:
            result = self.attempt(partial(find, {**sys._getframe(1).f_globals, **answers}))
        if result.verdict is Verdict.MISSING and not result.hint:
            result = attrs.evolve(
                result, hint="Run the cell that defines it, and fix any error there."
            )
        print(result if result else f"{printed.getvalue()}{result}")
        return result

    def attempt(self, answer_to: Callable[[str], Any], on_findings: Alarm | None = None) -> Result:
        """On each target in turn, up to the first on which the answer is not right.

        `on_findings` is told at once, since the process may not live to give the result.
        """
        results = []
        for target in self.targets:
            result = self._attempt_on(target, answer_to, on_findings)
            if len(self.targets) > 1 and not result:
                result = attrs.evolve(result, message=f"on {target.name}, {result.message}")
            if not result.is_right:
                return result
            results.append(result)
        cycles = sum(each.cycles or 0 for each in results) or None
        return attrs.evolve(next((each for each in results if not each), result), cycles=cycles)

    def _attempt_on(
        self, target: Target, answer_to: Callable[[str], Any], on_findings: Alarm | None
    ) -> Result:
        launches, own, failure = Launches(), None, None
        settings = _FIXED | self.settings | {"target": target}
        with (
            including_child_processes(serve) as hear_children,
            options_in_all_threads(launches.observe, list(_FIXED), on_findings, **settings),
            options(**settings),
        ):
            token = hear_programs.set(hear_children)
            try:
                own = self.test(**{name: answer_to(name) for name in self.needs})
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # such as `SystemExit`, and that of `pytest.fail`
                failure = failures.of_error(error)
            finally:
                hear_programs.reset(token)
            if own is False or own is np.False_:
                failure = Result(Verdict.WRONG, "the test returned False")
            with suppress(KernelError):  # it is observed
                current_device().timeline.synchronize()
            hear_children()
        if launches.findings:  # also those that the answer has caught
            kind = launches.findings[0].kind
            result = self._hinted(failures.of_findings(launches.findings, launches.faulty), kind)
            return attrs.evolve(result, picture=_picture(kind, launches))
        if others := [each.name for each in launches.targets if each != target]:
            message = f"a launch chose its own target, {others[0]}, in place of {target.name}"
            return Result(Verdict.ERROR, message)
        if failure is not None:
            return self._hinted(failure)
        return self._within_budget(launches, own if isinstance(own, Mapping) else {})

    def _within_budget(self, launches: Launches, own: Mapping[str, float]) -> Result:
        if launches.total is None and self.at_most.keys() - own.keys():
            return self._hinted(Result(Verdict.WRONG, "no kernel was launched"))
        cycles = launches.total.cycles if launches.total else None
        for name, budget in self.at_most.items():
            if overrun := launches.overrun(name, budget, own):
                message = f"the result is right, but {overrun}"
                result = Result(Verdict.SLOW, message, cycles=cycles, is_right=True)
                return attrs.evolve(self._hinted(result, name), picture=_picture(name, launches))
        return Result(Verdict.SOLVED, cycles=cycles, is_right=True)

    def _hinted(self, result: Result, cause: str = "") -> Result:
        return failures.hinted(result, cause, self.hints, self.hint)


def _picture(cause: str, launches: Launches) -> Any:
    """Of the fault, where the launch has what that needs."""
    from simwarp import views

    with suppress(SimwarpError):
        if cause == Kind.RACE and launches.faulty:
            return views.race(KernelError(launches.findings, launches.faulty))
        if launches.longest and ("bank" in cause or "wavefronts" in cause):
            return views.banks(launches.longest)
        if launches.longest and "sectors" in cause:
            return views.sectors(launches.longest)
    return None


@overload
def exercise(test: Callable[..., Any], /) -> Exercise: ...
@overload
def exercise(
    *,
    at_most: Mapping[str, float] | None = None,
    hint: str = "",
    hints: Mapping[str, str] | None = None,
    points: float = 1,
    speed_points: float | None = None,
    targets: Any = None,
    **settings: Unpack[Settings],
) -> Callable[[Callable[..., Any]], Exercise]: ...
def exercise(
    test: Callable[..., Any] | None = None,
    /,
    *,
    at_most: Mapping[str, float] | None = None,
    hint: str = "",
    hints: Mapping[str, str] | None = None,
    points: float = 1,
    speed_points: float | None = None,
    targets: Any = None,
    **settings: Unpack[Settings],
) -> Any:
    """Makes an exercise of a test, whose parameters name what the student must define.

    It is solved if the test returns, no launch has a finding, and the figures of all the launches
    together are within `at_most`. A figure is one that `Report.assert_at_most` takes, or one in a
    dict that the test returns. `hints` are by figure, kind of finding or verdict, and `hint` is
    for the rest. The test runs once on each of `targets`. Other keywords are launch options.
    """
    at_most, hints = dict(at_most or {}), dict(hints or {})
    Options().updated(settings)
    if settings.get("check", True) is False or settings.get("timing", True) is False:
        raise SimwarpError("an exercise is always checked and timed; `allow` ignores a finding")
    if unknown := hints.keys() - {*at_most, *Kind, *Verdict}:
        raise SimwarpError(
            f"the hint for {min(unknown)!r} would never be shown: "
            "name a figure of `at_most`, a kind of finding or a verdict"
        )
    for name, value in {**at_most, "points": points, "speed_points": speed_points or 0}.items():
        if not (isinstance(value, numbers.Real) and float(value) >= 0):
            raise SimwarpError(f"{name} must be a number from 0 up, not {value!r}")
    chosen = [targets] if isinstance(targets, str) else targets or [settings.get("target", "h100")]
    make = partial(
        Exercise,
        at_most=at_most,
        hint=hint,
        hints=hints,
        points=points,
        speed_points=int(bool(at_most)) if speed_points is None else speed_points,
        targets=tuple(map(get_target, chosen)),
        settings=settings,
    )
    return make if test is None else make(test)
