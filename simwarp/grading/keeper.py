"""A process that holds a worker, and all that it starts, to the limits, and then ends them.

It reads a line with its orders, and prints how the worker ended. It also ends them when its
standard input closes, so that nothing outlives a grader that is interrupted or killed.
"""

from __future__ import annotations

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import psutil

WALL_TIMES = 3
"""The clock may run so many times the limit, so that a busy machine costs nobody a verdict."""
JOURNAL, OUTPUT = "journal", "output"
_POLL_SECONDS = 0.1
_SET_CHILD_SUBREAPER = 36


@attrs.frozen
class Limits:
    """For loading a submission, and anew for each exercise."""

    seconds: float
    memory_bytes: float
    output_bytes: float


def read_journal(folder: Path) -> list[Any]:
    """The worker writes a line as it begins each step, with what it has `printed` so far, and one
    at a step's first finding. The last may be unfinished."""
    return [json.loads(line) for line in (folder / JOURNAL).read_bytes().split(b"\n")[:-1]]


class Family:
    """This process's descendants, also those whose parents have ended since they were seen."""

    def __init__(self) -> None:
        self._seen: set[Any] = set()

    def members(self) -> set[Any]:
        living = {each for each in self._seen if each.is_running()}
        self._seen = living | set(psutil.Process().children(recursive=True))
        return self._seen

    def use(self) -> tuple[float, int]:
        """Processor seconds so far, and resident bytes."""
        seconds, resident = 0.0, 0
        for each in self.members():
            with suppress(psutil.Error):
                seconds += sum(each.cpu_times()[:4])  # with the children that it has waited for
                resident += each.memory_info().rss
        return seconds, resident

    def end(self) -> None:
        """One may start another meanwhile, so it looks again until none is left."""
        while sum(map(_kill, self.members())):
            time.sleep(0.01)


def _kill(process: Any) -> bool:
    with suppress(psutil.Error):
        is_alive = bool(process.status() != psutil.STATUS_ZOMBIE)
        process.kill()
        return is_alive
    return False


def _watch(
    worker: subprocess.Popen[bytes],
    family: Family,
    limits: Limits,
    folder: Path,
    dismissed: threading.Event,
) -> str | int:
    """Gives the name of the limit that was passed, or else the worker's status."""
    steps, began, used_before = 0, 0.0, 0.0
    while not dismissed.is_set():
        with suppress(subprocess.TimeoutExpired):
            worker.wait(_POLL_SECONDS)
        printed = (folder / OUTPUT).stat().st_size
        journal = [entry for entry in read_journal(folder) if "printed" in entry]
        used, resident = family.use()
        if len(journal) != steps:
            steps, began, used_before = len(journal), time.monotonic(), used
        if steps and printed - journal[-1]["printed"] > limits.output_bytes:
            return "output_bytes"
        if worker.returncode is not None:
            return worker.returncode
        if steps and resident > limits.memory_bytes:
            return "memory_bytes"
        spent = max(used - used_before, (time.monotonic() - began) / WALL_TIMES)
        if steps and spent > limits.seconds:
            return "seconds"
    return 0


def _dismiss_at_end_of_input(dismissed: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    dismissed.set()


def main() -> None:
    orders = json.loads(sys.stdin.readline())
    folder, family, dismissed = Path(orders["folder"]), Family(), threading.Event()
    threading.Thread(target=_dismiss_at_end_of_input, args=(dismissed,), daemon=True).start()
    if sys.platform == "linux":  # there even a daemon stays a descendant
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with open(folder / OUTPUT, "ab") as output:
        worker = subprocess.Popen(
            orders["command"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        ending = _watch(worker, family, Limits(**orders["limits"]), folder, dismissed)
    finally:
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(worker.pid, signal.SIGKILL)
        family.end()
    print(json.dumps(ending))


if __name__ == "__main__":
    main()
