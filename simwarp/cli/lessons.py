"""`simwarp lessons`"""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from simwarp.cli.files import writing
from simwarp.cli.status import Status
from simwarp.resources import bundled


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", type=Path, default=Path("lessons"), help="default: lessons")
    add("--solutions", action="store_true", help="copy the solutions too")
    parser.set_defaults(command=_copy)


def _copy(arguments: argparse.Namespace) -> int:
    """A file that is there already may hold a student's work, so it stays."""
    source, folder = bundled("notebooks"), arguments.folder
    patterns = ["*.ipynb", "README.md", *["solutions/*.md"] * arguments.solutions]
    files = [path for pattern in patterns for path in sorted(source.glob(pattern))]
    kept = 0
    for path in files:
        copy = folder / path.relative_to(source)
        with writing(str(copy)):
            copy.parent.mkdir(parents=True, exist_ok=True)
            try:
                with copy.open("xb") as stream:
                    stream.write(path.read_bytes())
            except FileExistsError:
                kept += 1
    copied = len(files) - kept
    also = f", and kept the {kept} that it already had" * bool(kept)
    print(f"Copied {copied} file{'s' * (copied != 1)} to {folder}{also}. To start:\n")
    print(f"    jupyter lab {shlex.quote(str(folder))}")
    return Status.SUCCESS
