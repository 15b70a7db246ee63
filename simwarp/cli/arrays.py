"""What `--save` writes: one archive, or a folder with a file for each array."""

from __future__ import annotations

import argparse
import os
import zipfile
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from simwarp.cli.files import Files, Output, same_file, writing
from simwarp.cli.outputs import OUTPUT_OPTIONS
from simwarp.diagnostics.errors import SimwarpError


def _archive(arrays: Mapping[str, Any], stream: BinaryIO) -> None:
    """`np.savez` would take an array called `file` or `allow_pickle` for its own keyword."""
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


class SavedArrays:
    """Nothing tells an earlier run's arrays from the user's own, so none is ever removed."""

    def __init__(self, arguments: argparse.Namespace, files: Files) -> None:
        self._name, self._files = arguments.save, files
        self._archive: Output | None = None
        self._outputs: dict[str, Output] = {}
        if self._name.lower().endswith(".npy"):
            raise SimwarpError("--save keeps every array: give it a folder or a .npz file")
        if self._name.lower().endswith(".npz"):
            self._archive = files.claim("--save", self._name)
            return
        for option in OUTPUT_OPTIONS:
            if (other := getattr(arguments, option)) and same_file(other, self._name):
                raise SimwarpError(f"--save would overwrite {other}, which --{option} writes")

    def expect(self, names: Iterable[str]) -> None:
        """Before the launch, so that neither an input nor a long run is lost."""
        if self._archive is None:
            with writing(self._name):
                os.makedirs(self._name, exist_ok=True)
            for name in names:
                file = os.path.join(self._name, f"{name}.npy")
                self._outputs[name] = self._files.claim("--save", file)

    def write(self, arrays: Mapping[str, Any]) -> None:
        if self._archive is not None:
            return self._archive.write(partial(_archive, arrays))
        for name, output in self._outputs.items():
            output.write(partial(np.save, arr=arrays[name]))
