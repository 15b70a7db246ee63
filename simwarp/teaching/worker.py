"""The process in which one submission runs. With no submission, it lists the exercises
and fills the cache."""

from __future__ import annotations

import inspect
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from simwarp.cli.warmup import compile_engine
from simwarp.device.options import options
from simwarp.diagnostics.errors import SimwarpError
from simwarp.grading.keeper import Family
from simwarp.hosts.serving import serve
from simwarp.teaching import failures
from simwarp.teaching.exercises import MAX_STEPS, Exercise, exercise, is_grading
from simwarp.teaching.journal import FirstFinding, Journal, plain
from simwarp.teaching.programs import Runnable
from simwarp.teaching.work import Work, copy_out, run_notebook, run_script


def _run_tests_file(tests: Path) -> dict[str, Any]:
    sys.path.append(str(tests.parent))
    os.chdir(tests.parent)
    if tests.suffix.lower() != ".ipynb":
        return run_script(tests)
    notebook = run_notebook(tests)
    for text, error in notebook.failures:
        if "@exercise" in text:
            raise error
    return notebook.namespace


def _has_tests(kind: type) -> bool:
    return any(name.startswith("test") for name in dir(kind))


def _exercises_in(namespace: dict[str, Any]) -> dict[str, Exercise]:
    found = {
        name: value if isinstance(value, Exercise) else exercise(value)
        for name, value in namespace.items()
        if isinstance(value, Exercise) or (name.startswith("test") and inspect.isfunction(value))
    }
    for name, each in found.items():
        if hasattr(each.test, "pytestmark"):
            raise SimwarpError(f"{name} has a mark of pytest, which is not supported: use a loop")
    for name, value in namespace.items():
        if name.startswith("Test") and inspect.isclass(value) and _has_tests(value):
            raise SimwarpError(f"{name} is a class of tests, which is not supported: use functions")
    if not found:
        raise SimwarpError("it has no @exercise, and no function whose name starts with `test`")
    return found


def _answers(job: dict[str, Any], copy: Path, needs: list[str]) -> Callable[[str], Any]:
    """All is loaded first, so that no exercise pays for it, in time or in cycles."""
    found: dict[str, Any] = {}
    errors: dict[str, BaseException] = {}
    work = Work(copy, job["pattern"], Path(job["tests"]).parent)
    for name in dict.fromkeys(needs):
        try:
            found[name] = work.answer_to(name)
        except (Exception, SystemExit) as error:
            errors[name] = error

    def answer_to(name: str) -> Any:
        if name in errors:
            raise errors[name]
        return found[name]

    return answer_to


def _warm_up(needs: set[str], namespace: dict[str, Any], folder: Path) -> None:
    """Whole programs also need the stand-in libraries, which the first of them builds."""
    compile_engine()
    if any(name == "program" or isinstance(namespace.get(name), Runnable) for name in needs):
        source = folder / "empty.cu"
        source.write_text("__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n")
        exercise(lambda program: program()).attempt(lambda _: Runnable(source))


def _grade(job: dict[str, Any], folder: Path, journal: Journal) -> None:
    tests, copy = Path(job["tests"]), folder / "work"
    with options(max_steps=MAX_STEPS):
        namespace = _run_tests_file(tests)
        exercises = _exercises_in(namespace)
        if job["submission"] is None:
            _warm_up({name for e in exercises.values() for name in e.needs}, namespace, folder)
            journal.write(points={n: [e.points, e.speed_points] for n, e in exercises.items()})
            return
        journal.write()
        chosen = [exercises[name] for name in job["exercises"]]
        copy_out(Path(job["submission"]), copy, job["memory_bytes"])
        os.chdir(copy)
        answer_to = _answers(job, copy, [name for each in chosen for name in each.needs])
    journal.write(result=None)
    for each in chosen:
        first = FirstFinding(folder, (copy, tests.parent), each.hints, each.hint)
        journal.write(result=plain(each.attempt(answer_to, first), copy, tests.parent))


def main() -> None:
    job = json.loads(sys.argv.pop())
    folder = Path(job["folder"])
    journal = Journal(folder, job["output_bytes"])
    is_grading.set(True)
    serve()
    try:
        _grade(job, folder, journal)
    except (Exception, SystemExit) as error:
        journal.write(failure=plain(failures.of_error(error), folder / "work"))
    Family().end()
    os._exit(0)  # without waiting for the submission's threads and exit handlers


if __name__ == "__main__":
    main()
