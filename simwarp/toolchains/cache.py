"""Keeps the results of compilers and of the assembler on disk."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TypeVar

import cramjam
from cattrs.preconf.json import make_converter

from simwarp.native import store

T = TypeVar("T")
_CONVERTER = make_converter()


@cache
def _own_sources() -> str:
    files = sorted(Path(__file__).parent.rglob("*"))
    return store.digest(*(file.read_bytes() for file in files if file.suffix in (".py", ".h")))


def entry_for(tool: str, *inputs: object) -> str:
    return f"{tool}/{store.digest(_own_sources(), *inputs)}"


def read(entry: str, kind: type[T]) -> T | None:
    stored = store.fetch(entry)
    return (
        None if stored is None else _CONVERTER.loads(bytes(cramjam.zstd.decompress(stored)), kind)
    )


def write(entry: str, result: object) -> None:
    store.keep(entry, bytes(cramjam.zstd.compress(_CONVERTER.dumps(result).encode())))


def contents(paths: Iterable[str]) -> dict[str, str | None]:
    """A digest of each file; None where there is no file to read."""
    found: dict[str, str | None] = {}
    for path in paths:
        try:
            found[path] = store.digest(Path(path).read_bytes()) if Path(path).is_file() else None
        except OSError:
            found[path] = None
    return found
