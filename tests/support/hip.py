"""HIP sources, each compiled once."""

import os
from functools import cache
from pathlib import Path

import pytest

import simwarp

FOLDER = Path(__file__).parent.parent / "frontend" / "llvm"
RUNTIME = "#include <hip/hip_runtime.h>\n"
ROCPRIM = tuple(filter(None, [os.environ.get("ROCPRIM_INCLUDE")]))
"""The folder of a newer release than Debian's, if the environment names one."""
needs_rocprim = pytest.mark.skipif(
    not (ROCPRIM or Path("/usr/include/rocprim").is_dir()), reason="needs librocprim-dev"
)


@cache
def from_text(text, **settings):
    pytest.importorskip("ziglang")
    return simwarp.load_source(text, "hip", **settings)


@cache
def from_file(name, **settings):
    pytest.importorskip("ziglang")
    return simwarp.load(FOLDER / name, **settings)


def launch(kernel, grid, block, *args, **options):
    return simwarp.launch(kernel, grid, block, args, target="mi300x", **options)


def marked_line(name, mark):
    """The one line of the file that ends with this comment."""
    lines = enumerate((FOLDER / name).read_text().splitlines(), 1)
    (number,) = (number for number, line in lines if line.endswith(f"// {mark}"))
    return number
