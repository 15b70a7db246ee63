"""Brings what a child process prints to the cell that started it."""

from __future__ import annotations

import codecs
import os
import pty
import threading
import tty
from collections.abc import Iterator
from contextlib import suppress
from typing import Self, TextIO

from simwarp.device.terminal import MAX_OUTPUT
from simwarp.diagnostics.cells import with_cell_names

_MOST_SHOWN = 100_000
"""Characters. A browser grows slow with more."""
_PATIENCE_SECONDS = 10


def _chunks(descriptor: int) -> Iterator[bytes]:
    with suppress(OSError):  # which is how a terminal ends
        while chunk := os.read(descriptor, 1 << 16):
            yield chunk


class Printing:
    """A terminal, since C holds back what it prints to a pipe, and loses that in a crash."""

    def __init__(self, shown_in: TextIO | None) -> None:
        self._shown_in, self._shown, self._room = shown_in, 0, _MOST_SHOWN
        self._pieces: list[str] = []
        ours, self.descriptor = pty.openpty()
        tty.setraw(self.descriptor)
        self._reader = threading.Thread(target=self._read, args=(ours,), daemon=True)

    def __enter__(self) -> Self:
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)
        self._reader.join(_PATIENCE_SECONDS)  # the program may have left a child running
        self.show()

    def _read(self, descriptor: int) -> None:
        room = MAX_OUTPUT
        for text in codecs.iterdecode(_chunks(descriptor), "utf-8", "replace"):
            if room >= 0:
                cut = f"\n[output cut at {MAX_OUTPUT} characters]\n" * (len(text) > room)
                self._pieces.append(text[:room] + cut)
                room -= len(text)
        os.close(descriptor)

    @property
    def text(self) -> str:
        return with_cell_names("".join(self._pieces))

    def show(self) -> None:
        """What is new. For the cell's own thread."""
        pieces = self._pieces[self._shown :]
        self._shown += len(pieces)
        if pieces and self._shown_in and self._room >= 0:
            text = with_cell_names("".join(pieces))
            cut = f"\n[only the first {_MOST_SHOWN:,} characters are shown]\n"
            self._shown_in.write(text[: self._room] + cut * (len(text) > self._room))
            self._shown_in.flush()
            self._room -= len(text)
