"""Finds a target."""

from __future__ import annotations

import os
import pickle
from functools import cache

from simwarp.native import store
from simwarp.resources import PACKAGE, bundled
from simwarp.targets.errors import TargetError
from simwarp.targets.target import Target


@cache
def target_names() -> tuple[str, ...]:
    """The bundled targets."""
    return tuple(sorted({path.stem for path in bundled("isa").glob("*.toml")} - {"features"}))


def get_target(target: str | os.PathLike[str] | Target) -> Target:
    """A bundled target by name, a target file by path, or the target itself."""
    if isinstance(target, Target):
        return target
    if not isinstance(target, str | os.PathLike):
        raise TargetError(f"a target is a name, the path of a file or a Target, not {target!r}")
    return _bundled_target(target) if target in target_names() else _read(target)


@cache
def _bundled_target(name: str) -> Target:
    """Reading one takes longer than a small kernel does, so it is kept in the cache."""
    files = (
        *sorted(PACKAGE.glob("targets/*.py")),
        PACKAGE / "version.py",
        *sorted(bundled("isa").glob("*.toml")),
    )
    entry = f"targets/{store.digest(name, *(file.read_bytes() for file in files))}"
    pickled = store.fetch(entry)
    if pickled is None:
        store.keep(entry, pickled := pickle.dumps(_read(name)))
    target: Target = pickle.loads(pickled)
    return target


def _read(target: str | os.PathLike[str]) -> Target:
    from simwarp.targets.reading import read_target

    return read_target(target)
