"""A lock that a forked process can still take."""

from __future__ import annotations

import os
import threading
import weakref


class ProcessLock:
    """Reentrant. In a fork it is free, since the thread that may have held it is gone."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _all.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


_all = weakref.WeakSet[ProcessLock]()


def _free_all() -> None:
    for each in _all:
        if each._lock.acquire(blocking=False):
            each._lock.release()
        else:
            each._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_all)
