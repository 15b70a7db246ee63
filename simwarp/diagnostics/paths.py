"""The names of source files in what is handed round, which must not show its author's folders."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path, PureWindowsPath

from simwarp.diagnostics.cells import cell_name, with_cell_names

_START = r"(?<![\w/\\.~])"
_FOLDER = r"""(?!\s)[^\n/\\:"'<>]{1,255}+(?<!\s)[/\\]{1,2}"""
_SOURCE_PATH = re.compile(
    rf"""(?P<quote>["'<]?){_START}(?P<folders>(?:[A-Za-z]:[/\\]{{1,2}}|/)(?:{_FOLDER}){{1,64}})"""
    r"""(?=[^\n/\\:"'<>]{1,255}\.(?:cuh?|[ch](?:pp|xx)?|cc|hh|inl|hip|asc|ptx|py|ipynb)\b)"""
)


def public_names(
    files: Iterable[str], taken: Callable[[str], bool] = lambda _: False
) -> dict[str, str]:
    """Each file's base name. Those that share one are told apart: `k.cu`, `k.cu (2)`."""
    names: dict[str, str] = {}
    used: set[str] = set()
    for file in sorted(set(files)):
        base = cell_name(file) or PureWindowsPath(file).name  # parts at either kind of slash
        choices = (f"{base} ({n})" if n > 1 else base for n in count(1))
        names[file] = next(name for name in choices if name not in used and not taken(name))
        used.add(names[file])
    return names


def repository_root() -> Path:
    """Of the working folder. Without Git's own folder, a job's checkout or the working folder."""
    folder = Path.cwd()
    found = (each for each in (folder, *folder.parents) if os.path.exists(each / ".git"))
    return next(found, Path(os.environ.get("GITHUB_WORKSPACE") or folder))


def path_within(file: str, folder: Path) -> str | None:
    """From the root, or from above the home folder, a relative path would tell all the same."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    if PureWindowsPath(file).anchor and not os.path.isabs(file):  # of another system
        return None
    for path in Path(os.path.abspath(file)), Path(os.path.realpath(file)):
        names_home = folder in home.parents and home in path.parents
        if folder.name and folder in path.parents and not names_home:
            return path.relative_to(folder).as_posix()
    return None


def project_names(files: Iterable[str], folder: Path | None = None) -> dict[str, str]:
    """Paths from a folder, by default the working one, which editors and code scanning can follow.
    A file outside it has a public name that no file in that folder has."""
    root = folder or Path.cwd()
    found = {file: None if cell_name(file) else path_within(file, root) for file in set(files)}
    inside = {file: name for file, name in found.items() if name}
    outside = public_names(
        found.keys() - inside.keys(),
        lambda name: name in inside.values() or os.path.lexists(root / name),
    )
    return inside | outside


def _shortened(path: re.Match[str]) -> str:
    # Unquoted, it may as well be arithmetic: `a /b/ c.h`.
    return path["quote"] if path["quote"] or os.path.isdir(path["folders"]) else path[0]


def _replaced(text: str, path: str, by: str) -> str:
    """Where the path stands whole, or as the start of a longer one."""
    if path not in text or not PureWindowsPath(path).parent.parts:
        return text
    return re.sub(rf"{_START}{re.escape(path)}(?![\w-])", lambda _: by, text)


def without_folders(text: str, names: Mapping[str, str]) -> str:
    """These files get their names, and other source files their base names. In any other path, the
    folder of one of these becomes `.`, and the home folder `~`."""
    text = with_cell_names(text)
    if "/" not in text and "\\" not in text:
        return text
    for file in sorted(names, key=len, reverse=True):
        text = _replaced(text, file, names[file])
    text = _SOURCE_PATH.sub(_shortened, text)
    for folder in sorted({os.path.dirname(f) for f in names if os.path.isabs(f)}, reverse=True):
        if os.path.dirname(folder).strip("/\\"):  # in `a /tmp`, the slash may divide
            text = _replaced(text, folder, ".")
    home = os.path.expanduser("~")
    return _replaced(text, home, "~") if os.path.basename(home) else text
