"""Writes the command's files, so that none is half written, stale, or in the place of an input."""

from __future__ import annotations

import os
import re
import stat
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, BinaryIO

import attrs

from simwarp.diagnostics.errors import SimwarpError

Writer = Callable[[BinaryIO], object]
Stamp = list[int] | None
_SOURCE = re.compile(r"\.(py|cuh?|ptx|[ch](pp|xx)?|cc|hh|in[cl]|hip|asc|toml)$", re.IGNORECASE)
"""These may be read unseen, by a compiler or from a cache."""
_watching: list[Files] = []


@contextmanager
def writing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SimwarpError(f"cannot write {name}: {error.strerror or error}") from None


def stamp_of(path: str) -> Stamp:
    """What changes when a file does."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def same_file(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except (OSError, ValueError):
        return "\0" not in first + second and os.path.realpath(first) == os.path.realpath(second)


def paths_in(words: Iterable[str]) -> list[str]:
    """The files that arguments may mean: `x.npy`, `name=x.npy`, `--in=x.npy`, `-ix.npy`."""
    paths: list[str] = []
    for word in words:
        joined = word[2:] if re.match(r"-\w.", word) else ""
        paths += filter(None, [word, word.partition("=")[2], joined])
    return [os.path.abspath(path) for path in paths]


@attrs.define(eq=False)
class Output:
    option: str
    name: str
    """As it was given."""
    path: str
    is_stream: bool
    """A pipe or a device, such as `/dev/stdout`. It is written once, and never replaced."""
    mode: int | None = None
    """Of the file that it replaces."""
    is_taken: bool = False
    """Whether the run has opened the file for its own ends."""
    stamp: Stamp = None
    """Of the file as the command last left it."""
    is_foreign: bool = False
    """Whether a file that is no earlier report stands in its place."""
    is_stale: bool = False
    """Whether an earlier run's report does."""

    def remove_if_stale(self) -> None:
        if self.is_stale and not self.is_taken and stamp_of(self.path) == self.stamp:
            with writing(self.name):
                os.unlink(self.path)
        self.is_stale = False

    def check(self) -> None:
        if self.is_taken or (not self.is_stream and stamp_of(self.path) not in (None, self.stamp)):
            raise SimwarpError(f"{self.option} would overwrite {self.name}, which the run uses")

    def write(self, writer: Writer) -> None:
        self.check()
        with writing(self.name):
            if self.is_stream:
                with open(self.path, "ab") as stream:
                    writer(stream)
                return
            part = os.path.join(
                os.path.dirname(self.path), f".simwarp-{os.getpid()}-{threading.get_ident()}"
            )
            try:
                with open(part, "wb") as stream:
                    if self.mode is not None:
                        os.chmod(part, self.mode)
                    writer(stream)
                stamp = stamp_of(part)
                os.replace(part, self.path)
                self.stamp, self.is_stale = stamp, False
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(part)


class Files:
    """The outputs of one command. Their paths are fixed before the program can change folder."""

    def __init__(self, inputs: Iterable[str]) -> None:
        self._inputs, self._process = list(inputs), os.getpid()
        self._outputs: list[Output] = []

    def is_input(self, path: str) -> bool:
        return any(same_file(path, each) for each in self._inputs)

    def claim(self, option: str, name: str, signature: bytes | None = None) -> Output:
        """Changes no file. An earlier run's report is known by a `signature` near its start."""
        path = os.path.abspath(name)
        if os.path.isdir(name) or name.endswith(("/", os.sep)):
            raise SimwarpError(f"cannot write {name}: it is a folder")
        is_descriptor = re.match(r"/dev/(std|fd/)|/proc/", path)
        if is_descriptor or (os.path.exists(name) and not os.path.isfile(name)):
            return Output(option, name, path, is_stream=True)
        path = os.path.realpath(name)
        exists = os.path.exists(path)
        if self.is_input(path) or (exists and _SOURCE.search(path)):
            raise SimwarpError(f"{option} would overwrite the input {name}")
        for other in self._outputs:
            if same_file(path, other.path):
                raise SimwarpError(f"{option} would overwrite {name}, which {other.option} writes")
        folder = os.path.dirname(path)
        if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
            raise SimwarpError(f"cannot write {name}: it must be a file in a writable folder")
        if exists and not os.access(path, os.W_OK):
            raise SimwarpError(f"cannot write {name}: it is read-only")
        output = Output(option, name, path, is_stream=False)
        if exists:
            with writing(name):
                output.mode = stat.S_IMODE(os.stat(path).st_mode)
                with open(path, "rb") as stream:
                    start = stream.read(4096)
            output.stamp = stamp_of(path)
            output.is_stale = bool(signature and re.search(signature, start))
            output.is_foreign = not output.is_stale
        self._outputs.append(output)
        return output

    def remove_stale(self) -> None:
        """Earlier reports that this run has not opened, which would pass for its own."""
        if os.getpid() == self._process:
            for output in self._outputs:
                output.remove_if_stale()

    def check(self) -> None:
        for output in self._outputs:
            output.check()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Notes the outputs that anything opens: as a header, a target's base, a script's data."""
        if self._outputs:
            _install_hook()
        _watching.append(self)
        try:
            yield
        finally:
            _watching.remove(self)

    def _opened(self, path: str, flags: int) -> None:
        if flags & os.O_CREAT or os.path.exists(path):
            for output in self._outputs:
                output.is_taken |= same_file(path, output.path)


@cache
def _install_hook() -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            for files in _watching:
                with suppress(OSError):  # the working folder may be gone
                    files._opened(os.fsdecode(arguments[0]), arguments[2])

    sys.addaudithook(audit)
