"""What a class has handed in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from simwarp.diagnostics.errors import SimwarpError

_LITTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "venv", "site-packages"}


def is_litter(name: str) -> bool:
    """What systems and tools leave beside people's files."""
    return name.startswith(".") or name in _LITTER


def submissions(places: Iterable[Path], is_teachers: Callable[[Path], bool]) -> dict[str, Path]:
    """By name. Each file or folder in a folder is one, and so is a file that is given itself."""
    paths: list[Path] = []
    for place in places:
        try:
            inside = [place] if place.is_file() else sorted(place.iterdir())
        except OSError as error:
            raise SimwarpError(f"cannot read {place}: {error.strerror}") from None
        paths += [
            path
            for path in inside
            if path == place or not (is_litter(path.name) or is_teachers(path))
        ]
    if not paths:
        raise SimwarpError("there are no submissions")
    counts = Counter(path.name for path in paths)
    return {path.name if counts[path.name] == 1 else str(path): path for path in paths}
