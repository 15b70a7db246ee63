"""A student's files, and what they define."""

from __future__ import annotations

import fnmatch
import importlib.util
import os
import re
import shutil
import symtable
import sys
import types
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, partial
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from simwarp.api.load import load
from simwarp.diagnostics.errors import SimwarpError
from simwarp.grading.submissions import is_litter
from simwarp.teaching.answers import Missing, find
from simwarp.teaching.notebooks import Notebook
from simwarp.teaching.programs import Runnable
from simwarp.toolchains.host_code import has_main

_PYTHON, _CXX = (".py", ".ipynb"), (".cu", ".hip", ".asc", ".ptx")


def _is_imported(path: Path) -> bool:
    return getattr(sys.modules.get(path.stem), "__file__", None) == str(path)


def _new_module(path: Path) -> types.ModuleType:
    """Under its file's name, so that its neighbours can import it, unless that name is taken."""
    name = path.stem
    spec = name.isidentifier() and name not in sys.modules and importlib.util.find_spec(name)
    if not (spec and spec.origin == str(path)):
        name = f"graded_{len(sys.modules)}"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path)
    return module


def run_script(path: Path) -> dict[str, Any]:
    """As an import, so that code under `if __name__ == "__main__"` does not run."""
    if _is_imported(path):
        return vars(sys.modules[path.stem])
    module = _new_module(path)
    SourceFileLoader(module.__name__, str(path)).exec_module(module)
    return vars(module)


def run_notebook(path: Path) -> Notebook:
    return Notebook(path, vars(_new_module(path)))


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){name}(?!\w)", text))


def _find_in_notebook(notebook: Notebook, name: str) -> Any:
    """A kernel comes from the last cell that has it."""
    holders = [module for module in notebook.modules if name in module]
    if holders and name not in notebook.namespace:
        return holders[-1][name]
    try:
        return find(notebook.namespace, name)
    except Missing as missing:
        causes = (error for text, error in notebook.failures if _mentions(text, name))
        raise next(causes, missing) from None


class _Source:
    def __init__(self, path: Path, teachers: Path) -> None:
        self.path, self._teachers = path, teachers
        self.suffix = path.suffix.lower()

    def may_define(self, name: str) -> bool:
        """Told without running it, so that a student's own scripts and tests are left alone."""
        data = self.path.read_bytes()
        if self.suffix == ".py":
            with suppress(SyntaxError, ValueError):
                text = importlib.util.decode_source(data)
                symbols = symtable.symtable(text, str(self.path), "exec").get_symbols()
                return any(each.get_name() == name and each.is_assigned() for each in symbols)
        if self.suffix in _CXX and name in ("module", "program"):
            return name == "module" or has_main(str(self.path))
        return name.encode() in data or name in ("module", "program")

    @cached_property
    def _loaded(self) -> Callable[[str], Any] | BaseException:
        sys.path.insert(-1, str(self.path.parent))  # after the libraries, before the teacher's
        os.chdir(self.path.parent)
        for own in self.path.parent.glob("*.py"):  # both may have a `utils.py`
            if _is_imported(self._teachers / own.name):
                del sys.modules[own.stem]
        try:
            if self.suffix == ".py":
                return partial(find, run_script(self.path))
            if self.suffix == ".ipynb":
                return partial(_find_in_notebook, run_notebook(self.path))
            include = [self._teachers] * (self.suffix != ".ptx")
            return partial(find, {"module": load(self.path, include=include)})
        except (Exception, SystemExit) as error:
            return error

    def answer_to(self, name: str) -> Any:
        if name == "program" and self.suffix in _CXX:
            if not has_main(str(self.path)):
                raise Missing(f"{self.path.name} has no `main`")
            return Runnable(self.path, [str(self._teachers)])
        if isinstance(self._loaded, BaseException):
            raise self._loaded
        return self._loaded(name)


def copy_out(submission: Path, to: Path, most_unpacked: float) -> None:
    """The student's code runs in the copy, so that the original stays as it was handed in."""
    to.mkdir()
    if submission.is_dir():
        shutil.copytree(
            submission,
            to,
            symlinks=True,
            ignore=lambda _, names: list(filter(is_litter, names)),
            dirs_exist_ok=True,
        )
    else:
        shutil.copyfile(submission, to / submission.name)
    for archive in _files(to, [".zip"]):
        try:
            with zipfile.ZipFile(archive) as opened:
                most_unpacked -= sum(member.file_size for member in opened.infolist())
                if most_unpacked < 0:  # zipfile never gives more than a member's stated size
                    raise SimwarpError(f"{archive.name} unpacks to more than the memory limit")
                _unpack(opened, archive.parent)
        except zipfile.BadZipFile as error:
            raise SimwarpError(f"cannot unpack {archive.name}: {error}") from None


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    """A file that is there stays, since an archive beside it may be an older copy."""
    for member in archive.infolist():
        place = (folder / member.filename).resolve()
        if not place.is_relative_to(folder.resolve()):  # as through a link
            raise zipfile.BadZipFile(f"{member.filename} is outside its folder")
        if not place.exists():
            archive.extract(member, folder)


def _files(folder: Path, suffixes: Iterable[str]) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in suffixes
        and path.is_file()
        and not any(map(is_litter, path.relative_to(folder).parts))
    ]


class Work:
    def __init__(self, folder: Path, pattern: str, teachers: Path) -> None:
        """Only files whose names match the pattern are looked at. `teachers` is the folder of the
        tests, which may hold modules and headers for the students."""
        self._folder, self._pattern, self._teachers = folder, pattern, teachers
        self._known: dict[Path, _Source] = {}

    def _sources(self, suffixes: Iterable[str]) -> list[_Source]:
        return [
            self._known.setdefault(path, _Source(path, self._teachers))
            for path in _files(self._folder, suffixes)
            if fnmatch.fnmatchcase(path.name.lower(), self._pattern.lower())
        ]

    def answer_to(self, name: str) -> Any:
        """Python comes first, since it may wrap a C++ file, or write one."""
        is_alone = len(self._sources(_PYTHON + _CXX)) == 1
        errors: list[BaseException] = []
        for suffixes in _PYTHON, _CXX:
            found = {}
            for source in self._sources(suffixes):
                if is_alone or source.may_define(name):
                    try:
                        found[str(source.path.relative_to(self._folder))] = source.answer_to(name)
                    except (Exception, SystemExit) as error:
                        errors.append(error)
            if len(set(map(id, found.values()))) > 1:
                raise SimwarpError(
                    f"{' and '.join(found)} each define `{name}`: choose with --file"
                )
            if found:
                return found.popitem()[1]
        if not self._known:
            wanted = ".py, .ipynb or .cu file" if self._pattern == "*" else self._pattern
            others = sorted(p.name for p in self._folder.iterdir() if not is_litter(p.name))
            only = f", only {', '.join(others[:3])}{', ...' * (len(others) > 3)}" if others else ""
            raise Missing(f"there is no {wanted}{only}")
        errors.sort(key=lambda error: isinstance(error, Missing))
        raise errors[0] if errors else Missing(f"no file defines `{name}`")
