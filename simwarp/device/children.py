"""Extends the options that hold in all threads, and their observers, to child processes."""

from __future__ import annotations

import multiprocessing.spawn
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import attrs

from simwarp.device.mailbox import VARIABLE, Mailbox
from simwarp.device.options import follow, leading, tell_observers


@attrs.frozen
class _Greeting:
    """Acts as it is unpickled, which a spawned child does before it imports the main module."""

    folder: str
    prepare: Callable[[], None]

    def __reduce__(self) -> tuple[Any, ...]:
        return _start_child, (self.folder, self.prepare)

    def send_to_children(self) -> Callable[[], None]:
        """Gives the function that undoes it. Multiprocessing has no hook that runs early enough."""
        spawn: Any = multiprocessing.spawn
        plain = spawn.get_preparation_data
        spawn.get_preparation_data = lambda name: {**plain(name), "simwarp": self}
        return lambda: setattr(spawn, "get_preparation_data", plain)


def _start_child(folder: str, prepare: Callable[[], None]) -> None:
    os.environ[VARIABLE] = folder  # a fork server's environment may be older
    follow(Mailbox(folder))
    _Greeting(folder, prepare).send_to_children()
    prepare()


@contextmanager
def including_child_processes(prepare: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Yields a function that tells the observers of the children's launches so far.

    A child that multiprocessing spawns calls `prepare` first. Any other that uses simwarp finds the
    mailbox in its environment.
    """
    mailbox, owner = Mailbox(tempfile.mkdtemp(prefix="simwarp-")), os.getpid()
    hearing = threading.RLock()

    def hear() -> None:
        if os.getpid() == owner:
            with hearing:
                for report, findings in mailbox.take_launches():
                    tell_observers(report, findings)

    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(mailbox.folder, ignore_errors=True)

    with ExitStack() as stack:
        stack.callback(remove)
        if VARIABLE in os.environ:
            stack.callback(os.environ.update, {VARIABLE: os.environ[VARIABLE]})
        os.environ[VARIABLE] = str(mailbox.folder)
        stack.callback(os.environ.pop, VARIABLE, None)
        stack.callback(_Greeting(str(mailbox.folder), prepare).send_to_children())
        stack.enter_context(leading(mailbox))
        yield hear
