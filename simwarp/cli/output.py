"""Files that the command writes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from simwarp.errors import SimwarpError


@contextmanager
def writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SimwarpError(f"cannot write {path}: {error.strerror}") from None


def check_writable(path: str) -> None:
    if os.path.isdir(path) or not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise SimwarpError(f"cannot write {path}: it must be a file in a writable folder")
