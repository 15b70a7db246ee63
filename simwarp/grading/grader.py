"""Runs submissions against a teacher's tests, each in its own process."""

from __future__ import annotations

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from simwarp.device.mailbox import VARIABLE
from simwarp.diagnostics.errors import SimwarpError
from simwarp.grading import keeper
from simwarp.grading.grades import Grade, Points
from simwarp.grading.keeper import Limits
from simwarp.grading.results import Result, Verdict
from simwarp.resources import cache_folder

_PYTHON = sys.executable, "-P", "-m"
"""`-P` keeps a student's `numpy.py` in the working folder from being imported."""
_NOT_INHERITED = VARIABLE, "SIMWARP_FINDINGS_FOLDER", "GITHUB_ACTIONS", "PYTHONOPTIMIZE"
"""A student's findings are not those of the grader's own job, and the tests need `assert`."""


def _result(fields: Mapping[str, Any]) -> Result:
    return Result(**{**fields, "verdict": Verdict(fields["verdict"])})


def _unfinished_step(journal: Sequence[Any]) -> dict[str, Any]:
    """What the worker has noted since its last result. The first of each kind stands."""
    noted: dict[str, Any] = {}
    for entry in journal:
        noted = {} if "result" in entry else entry | noted
    return noted


def _cache_changes() -> dict[Path, int]:
    changes = {}
    for folder in cache_folder().glob("native/*"):
        with suppress(FileNotFoundError):  # another process has pruned the cache
            changes[folder] = folder.stat().st_mtime_ns
    return changes


class Grader:
    def __init__(self, worker: str, tests: Path, limits: Limits, pattern: str) -> None:
        """`worker` is the module that runs a submission. Its first run, with none, lists the
        exercises and fills the cache, so that no student pays for that."""
        if not tests.is_file():
            raise SimwarpError(f"cannot read {tests}: the tests must be a .py or .ipynb file")
        self._tests, self._limits, self._pattern = tests.absolute(), limits, pattern
        self._worker = worker
        self._keepers: set[subprocess.Popen[str]] = set()
        self._lock, self._is_stopped = threading.Lock(), False
        journal, ending = self._run(None, [], Limits(math.inf, math.inf, math.inf))
        if not (journal and "points" in journal[0]):
            reason = _result(journal[0]["failure"]) if journal else self._cut_short(ending)
            raise SimwarpError(f"cannot load the tests in {tests}: {reason.message}")
        self.points = {name: Points(*each) for name, each in journal[0]["points"].items()}

    def grade(self, submissions: Mapping[str, Path], jobs: int) -> Generator[Grade]:
        """In their order. When the iterator is closed, those that still run are ended."""
        pool = ThreadPoolExecutor(jobs)
        try:
            for name, results in zip(submissions, pool.map(self._results, submissions.values())):
                yield Grade.of(name, results, self.points)
        finally:
            with self._lock:
                self._is_stopped = True
                for each in self._keepers:
                    assert each.stdin
                    each.stdin.close()
            pool.shutdown(cancel_futures=True)

    def _results(self, submission: Path) -> dict[str, Result]:
        """After an exercise that ends the process, the rest get a new one."""
        results: dict[str, Result] = {}
        retried = set()
        while left := [name for name in self.points if name not in results]:
            cache = _cache_changes()
            journal, ending = self._run(submission, left, self._limits)
            steps = [entry["result"] for entry in journal if "result" in entry]
            results |= {name: _result(fields) for name, fields in zip(left, steps[1:])}
            if not (left := left[max(len(steps) - 1, 0) :]):
                break
            noted = _unfinished_step(journal)
            may_have_compiled = ending == "seconds" and _cache_changes() != cache
            if may_have_compiled and "finding" not in noted and left[0] not in retried:
                retried.add(left[0])  # the time may have gone into compiling simwarp itself
                continue
            result = _result(noted["failure"]) if "failure" in noted else self._cut_short(ending)
            if "finding" in noted:
                found = _result(noted["finding"])
                result = attrs.evolve(found, message=f"{found.message}\nThen {result.message}")
            results |= dict.fromkeys(left[:1] if steps else left, result)
        return results

    def _cut_short(self, ending: str | int) -> Result:
        limits = self._limits
        match ending:
            case "seconds":
                return Result(Verdict.TIMEOUT, f"it ran over the limit of {limits.seconds:g} s")
            case "memory_bytes":
                size = limits.memory_bytes / (1 << 20)
                return Result(Verdict.MEMORY, f"it used more than {size:g} MiB of memory")
            case "output_bytes":
                size = limits.output_bytes / (1 << 10)
                return Result(Verdict.OUTPUT, f"it printed more than {size:g} KiB")
            case int() if ending < 0:
                return Result(Verdict.CRASHED, f"a signal ended it: {signal.strsignal(-ending)}")
        return Result(Verdict.CRASHED, f"it ended its process, with status {ending}")

    def _run(
        self, submission: Path | None, exercises: Sequence[str], limits: Limits
    ) -> tuple[list[Any], str | int]:
        """Gives the worker's journal, and how it ended."""
        with tempfile.TemporaryDirectory(prefix="simwarp-", ignore_cleanup_errors=True) as name:
            folder = Path(name).resolve()
            (folder / keeper.JOURNAL).touch()
            (folder / "tmp").mkdir()
            job = {
                "folder": str(folder),
                "tests": str(self._tests),
                "submission": submission and str(submission.absolute()),
                "pattern": self._pattern,
                "exercises": exercises,
                **attrs.asdict(limits),
            }
            orders = {
                "folder": str(folder),
                "limits": attrs.asdict(limits),
                "command": [*_PYTHON, self._worker, json.dumps(job)],
            }
            ending = self._keep(orders, _environment(folder))
            try:
                return keeper.read_journal(folder), ending
            except (OSError, ValueError):  # the submission has tidied up more than its own files
                return [], ending

    def _keep(self, orders: Mapping[str, Any], environment: Mapping[str, str]) -> str | int:
        with self._lock:
            if self._is_stopped:
                raise KeyboardInterrupt
            process = subprocess.Popen(
                [*_PYTHON, keeper.__name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=environment,
                start_new_session=True,  # Ctrl-C is for the grader
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            print(json.dumps(orders), file=process.stdin, flush=True)
            self._keepers.add(process)
        assert process.stdin and process.stdout
        try:
            answer = process.stdout.read()
        finally:
            with self._lock, suppress(OSError):
                self._keepers.remove(process)
                process.stdin.close()
            process.wait()
            process.stdout.close()
        ending: str | int = json.loads(answer) if answer else process.returncode
        return ending


def _environment(folder: Path) -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if k not in _NOT_INHERITED}
    return kept | {
        "TMPDIR": str(folder / "tmp"),
        "SIMWARP_CACHE_DIR": str(cache_folder().absolute()),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUTF8": "1",
        "MPLBACKEND": "agg",  # `plt.show()` would wait for somebody to close a window
        # Idle threads of NumPy's BLAS spin, and that would count as the submission's time.
        **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    }
