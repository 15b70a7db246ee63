"""Runs a notebook for what it defines."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.source import remember_source
from simwarp.frontend.module import Module
from simwarp.notebook.magic import CudaCell
from simwarp.teaching.programs import Runnable


def code_cells(path: Path) -> list[tuple[int, str]]:
    """Each with its place among all the cells, from 1."""
    try:
        cells = json.loads(path.read_bytes())["cells"]
        return [
            (number, "".join(cell["source"]).replace("\r\n", "\n"))
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise SimwarpError(f"{path.name} is not a Jupyter notebook: {error}") from None


def _ignore(*_: object, **__: object) -> None:
    pass


class Notebook:
    """It stands in for IPython's shell, so that `%pip` and `!command` change nothing."""

    def __init__(self, path: Path, namespace: dict[str, Any]) -> None:
        try:
            from IPython.core.inputtransformer2 import TransformerManager
        except ModuleNotFoundError:
            raise SimwarpError("a notebook needs IPython: pip install ipython") from None
        self._to_python: Callable[[str], str] = TransformerManager().transform_cell
        self._cell = ""
        self.namespace = namespace
        self.modules: list[Module] = []
        """Of every `%%cuda` cell, since several may bind one variable."""
        self.failures: list[tuple[str, BaseException]] = []
        """The text of each cell that failed, and its error. The cells after it still run."""
        namespace.update(get_ipython=lambda: self, display=_ignore)
        for number, text in code_cells(path):
            self._cell = f"{path.name}, cell {number}"
            try:
                self._run(text)
            except (Exception, SystemExit) as error:
                self.failures.append((text, error))

    def _run(self, text: str) -> None:
        code = self._to_python(text)
        remember_source(self._cell, code)
        exec(compile(code, self._cell, "exec", dont_inherit=True), self.namespace)

    def run_cell_magic(self, name: str, line: str, cell: str) -> None:
        if name == "cuda":
            self._define(CudaCell(line, cell, self._cell))
        elif name in ("writefile", "file"):
            with open(
                line.split()[-1], "a" if "-a" in line.split() else "w", encoding="utf-8"
            ) as to:
                to.write(cell)
        elif name in ("time", "capture"):
            self._run("\n" + cell)

    def _define(self, cell: CudaCell) -> None:
        """A program is built only if a test calls it."""
        if cell.is_program:
            self.namespace[cell.arguments.name or "program"] = Runnable(cell)
        else:
            variable = cell.arguments.name or "module"
            self.namespace.pop(variable, None)
            self.modules.append(cell.module)
            self.namespace[variable] = self.modules[-1]

    def run_line_magic(self, name: str, line: str) -> None:
        if name == "time":
            exec(line, self.namespace)

    system = getoutput = _ignore
