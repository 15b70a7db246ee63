"""`simwarp demo`"""

from __future__ import annotations

import argparse
import ast
import difflib
import runpy
from pathlib import Path

from simwarp.cli.status import Status
from simwarp.diagnostics.errors import SimwarpError
from simwarp.resources import bundled

DEFAULT = "tour"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help=f"the program; without one, `{DEFAULT}` runs")
    parser.add_argument("--list", action="store_true", help="only list the programs")
    parser.set_defaults(command=_demo)


def programs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("programs").glob("[!_]*.py"))}


def _demo(arguments: argparse.Namespace) -> int:
    known = programs()
    if not arguments.list:
        name = (arguments.name or DEFAULT).replace("-", "_")
        if name not in known:
            closest = ", ".join(difflib.get_close_matches(name, known) or known)
            raise SimwarpError(f"there is no demo {arguments.name!r}; try {closest}")
        try:
            runpy.run_path(str(known[name]))["main"]()
        except ModuleNotFoundError as error:
            raise SimwarpError(
                f"the demo {name} needs a package: pip install {error.name}"
            ) from None
        print()
    if arguments.list or not arguments.name:
        print(f"Run one with `simwarp demo NAME`. The sources are in {bundled('programs')}\n")
        for name, path in known.items():
            summary = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
            print(f"  {name:{max(map(len, known))}}  {summary}")
    return Status.SUCCESS
