"""What ties the servers of a command's programs to the command, so that none outlasts it."""

from __future__ import annotations

import fcntl
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import attrs

VARIABLE = "SIMWARP_SESSION"
ANY_TARGET = "SIMWARP_ANY_TARGET"
"""Set if the user has named no target, so that a HIP program may take its own."""
_GRACE_SECONDS = 10


@attrs.frozen
class Session:
    """Files in a private folder. A lock ends with its process, however that ends."""

    folder: Path

    @staticmethod
    def inherited() -> Session:
        return Session(Path(os.environ[VARIABLE]))

    @property
    def environment(self) -> dict[str, str]:
        return {VARIABLE: str(self.folder), "SIMWARP_PYTHON": sys.executable}

    @contextmanager
    def leading(self) -> Iterator[None]:
        """At its end, tells the servers to stop, and waits for their last findings."""
        with (self.folder / "command").open("w") as own, (self.folder / "servers").open("w") as all:
            fcntl.flock(own, fcntl.LOCK_EX)
            try:
                yield
            finally:
                print("ended", file=own)
                own.close()
                deadline = time.monotonic() + _GRACE_SECONDS
                while time.monotonic() < deadline:
                    with suppress(BlockingIOError):
                        fcntl.flock(all, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(0.005)

    def join(self) -> None:
        """For a server, until it exits."""
        with suppress(FileNotFoundError):
            fcntl.flock(os.open(self.folder / "servers", os.O_RDONLY), fcntl.LOCK_SH)

    def wait_for_the_command(self) -> None:
        with suppress(FileNotFoundError), (self.folder / "command").open() as command:
            fcntl.flock(command, fcntl.LOCK_SH)

    def tidy_if_abandoned(self) -> None:
        """A command that is killed cannot remove its folder."""
        with suppress(OSError), (self.folder / "command").open() as command:
            fcntl.flock(command, fcntl.LOCK_SH | fcntl.LOCK_NB)
            if not command.read():
                shutil.rmtree(self.folder, ignore_errors=True)

    def refuse(self) -> None:
        """A build tool may hide the status of a program that simwarp could not run."""
        with suppress(FileNotFoundError):
            (self.folder / "refused").touch()

    @property
    def has_refused(self) -> bool:
        return (self.folder / "refused").exists()
