"""What one run leaves in its folder for the comparison. It is written as the run goes, since a
program may end in any way."""

from __future__ import annotations

import hashlib
import os
import pickle
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.device.report import Report
from simwarp.diagnostics.findings import Finding
from simwarp.engine.address_map import Pointer

MAX_KEPT_BYTES = 2 << 30
"""Of arrays, on disk. Later ones are known by their digests alone."""


@attrs.frozen
class Array:
    """An argument, as a launch left it."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    content: str
    changed: str | None
    """Digests, which name files. The second is of a flag for each element; None if none changed."""


@attrs.frozen
class Launch:
    kernel: str
    arrays: tuple[Array, ...]


@attrs.frozen
class Found:
    """Two are equal if they are of one kind, at the same lines."""

    kind: str
    lines: frozenset[tuple[str, int]]
    text: str = attrs.field(eq=False)


Entry = Launch | Found | str
"""A text names a target that a launch ran on."""


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A row for each element."""
    flat: NDArray[np.uint8] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return flat.reshape(array.size, array.itemsize)


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._room, self._process, self._lock = MAX_KEPT_BYTES, os.getpid(), threading.Lock()
        self._untried: dict[tuple[int, int, int], NDArray[np.uint8]] = {}

    def _append(self, entry: Entry) -> None:
        with self._lock, open(self.folder / "entries", "ab") as stream:
            pickle.dump(entry, stream)

    def _keep(self, data: NDArray[Any]) -> str:
        name = hashlib.sha256(data.reshape(-1).data).hexdigest()
        if data.nbytes <= self._room and not (self.folder / name).exists():
            self._room -= data.nbytes
            data.tofile(self.folder / name)
        return name

    def kept(self, name: str) -> NDArray[np.uint8] | None:
        return np.fromfile(self.folder / name, np.uint8) if (self.folder / name).exists() else None

    @contextmanager
    def watch(self, kernel: str, pointers: Sequence[Pointer], is_trial: bool) -> Iterator[None]:
        """What an autotuner's trials change counts as the work of the launch that follows them."""
        keys = [(p.array.ctypes.data, p.array.size, p.array.itemsize) for p in pointers]
        before = [
            self._untried[key] if key in self._untried else bytes_of(pointer.array).copy()
            for key, pointer in zip(keys, pointers)
        ]
        self._untried = dict(zip(keys, before)) if is_trial else {}
        yield
        if is_trial or os.getpid() != self._process:  # forks launch in no fixed order
            return
        arrays = []
        for pointer, old in zip(pointers, before):
            array, new = pointer.array, bytes_of(pointer.array)
            flags = (old != new).any(1)
            changed = self._keep(np.packbits(flags)) if flags.any() else None
            arrays.append(Array(pointer.name, array.dtype, array.shape, self._keep(new), changed))
        self._append(Launch(kernel, tuple(arrays)))

    def observe(self, report: Report | None, findings: Sequence[Finding]) -> None:
        if report:
            self._append(report.target.name)
        for finding in findings:
            sites = [site for site in finding.sites if site.block] or finding.sites
            lines = frozenset((os.path.realpath(site.file), site.line) for site in sites)
            self._append(Found(finding.kind, lines, str(finding)))

    def entries(self) -> Iterator[Entry]:
        cut_short = FileNotFoundError, EOFError, pickle.UnpicklingError
        with suppress(*cut_short), open(self.folder / "entries", "rb") as stream:
            while True:
                yield pickle.load(stream)
