"""Reads target files."""

from __future__ import annotations

import os
import tomllib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import attrs

from simwarp.resources import bundled
from simwarp.targets.errors import TargetError, WrongSetting, suggestion
from simwarp.targets.files import target_names
from simwarp.targets.structure import structure
from simwarp.targets.table import keys_of
from simwarp.targets.target import Mark, Target, fingerprint

FORMAT = 1
Settings = dict[tuple[str, ...], tuple[Any, Mark | None]]
"""By path of keys: the value and its mark."""


def read_target(target: str | os.PathLike[str]) -> Target:
    # Files are read every time, since a timestamp can miss a quick edit. Parsing is what costs.
    files: dict[Path, str] = {}
    path: Path | None = _locate(target, Path())
    while path is not None:
        try:
            if path.resolve() in map(Path.resolve, files):
                raise WrongSetting("extends", "leads back to this file")
            files[path] = path.read_text(encoding="utf-8-sig")
            _, base = _parse(files[path])
            path = None if base is None else _locate(base, path.parent)
        except (OSError, ValueError) as error:
            raise TargetError(f"{path}: {error}") from None
    return _combine(tuple(files.items()))


def _locate(target: str | os.PathLike[str], folder: Path) -> Path:
    if target in target_names():
        return bundled("isa") / f"{target}.toml"
    path = folder / os.path.expanduser(target)
    if os.path.isfile(path):
        return path
    if path.suffix == ".toml":
        raise TargetError(f"there is no target file {path}")
    names = ", ".join(target_names())
    raise TargetError(f"unknown target {os.fspath(target)!r}: give a TOML file or one of {names}")


@lru_cache(64)
def _parse(text: str) -> tuple[Settings, str | None]:
    """A file's own settings, and what it extends."""
    document = tomllib.loads(text)
    format = structure(document.pop("format", FORMAT), int, "format")
    if format != FORMAT:
        raise WrongSetting("format", f"is {format}, but this simwarp reads format {FORMAT}")
    base = structure(document.pop("extends", None), str | None, "extends")
    settings: Settings = {}

    def visit(table: dict[str, Any], path: tuple[str, ...], mark: Mark | None) -> None:
        for key, value in table.items():
            if key in get_args(Mark) and isinstance(value, dict):
                visit(value, path, key)  # type: ignore[arg-type]
            elif isinstance(value, dict):
                visit(value, (*path, key), mark)
            elif (*path, key) in settings:
                raise WrongSetting(".".join((*path, key)), "is given twice")
            else:
                settings[*path, key] = value, mark

    visit(document, (), None)
    known = [*keys_of(Target), "extends", "format"]
    for key, *_ in settings:
        if key not in known:
            raise WrongSetting(key, f"is not a setting; {suggestion(key, known)}")
    return settings, base


@lru_cache(64)
def _combine(files: tuple[tuple[Path, str], ...]) -> Target:
    """The target that the first file describes. Each file extends the next."""
    path, text = files[0]
    settings: Settings = {}
    for _, inherited in reversed(files[1:]):
        settings |= _parse(inherited)[0]
    settings |= {("name",): (path.stem, None)} | _parse(text)[0]
    try:
        target: Target = structure(_nested(settings), Target)
    except WrongSetting as wrong:
        key = tuple(wrong.key.partition("[")[0].split("."))
        setters = (f for f, text in files for keys in _parse(text)[0] if keys[: len(key)] == key)
        raise TargetError(f"{next(setters, path)}: {wrong}") from None
    given = {".".join(keys): mark for keys, (_, mark) in settings.items()}
    marks = {
        key: (mark, fingerprint(value))
        for key, value in target.settings().items()
        if (mark := given.get(key))
    }
    return attrs.evolve(target, marks=marks, vouched_for=_vouched_for(target, files))


def _vouched_for(target: Target, files: tuple[tuple[Path, str], ...]) -> str:
    """`timing.validated` is about the figures of the file that says it. A file that extends nothing
    may be a copy of a bundled one, claim and all, so it vouches for nothing."""
    for place, (path, text) in enumerate(files):
        settings, base = _parse(text)
        claims = settings.get(("timing", "validated"), [False])[0] is True
        if claims and (base or path.parent == bundled("isa")):
            with suppress(TargetError):  # that file may be only a part of a target
                return (_combine(files[place:]) if place else target).digest()
    return ""


def _nested(settings: Settings) -> dict[str, Any]:
    """Where a key is both a table and a value, the later wins, and the table's check judges it."""
    root: dict[str, Any] = {}
    for (*parents, key), (value, _) in settings.items():
        table = root
        for parent in parents:
            if not isinstance(table.get(parent), dict):
                table[parent] = {}
            table = table[parent]
        table[key] = value
    return root
