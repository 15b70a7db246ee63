"""Groups of launches whose cycles were recorded on a GPU.

A group is a folder with kernel sources, `cases.py` and `recorded.json`.
"""

import json
import lzma
import runpy
import subprocess
import tempfile
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

import attrs
import numpy as np

ROOT = Path(__file__).parent
NVCC = ["nvcc", "-ptx", "-arch=sm_90", "-std=c++17", "-lineinfo"]


@attrs.frozen
class Case:
    name: str
    source: str
    kernel: str
    grid: int | tuple[int, ...]
    block: int | tuple[int, ...]
    args: Callable[[np.random.RandomState], list]
    family: str
    """Cases of one family do the same job on the same data."""
    shared_bytes: int = 0

    def arguments(self):
        return self.args(np.random.RandomState(zlib.crc32(self.family.encode())))


def family(name, args, variants, source=None):
    """Kernels NAME_VARIANT, each with its (grid, block), in `source` or else in NAME.cu."""
    return [
        Case(f"{name}_{variant}", source or f"{name}.cu", f"{name}_{variant}", *shape, args, name)
        for variant, shape in variants.items()
    ]


def alike(variants, grid, block=256):
    """Variants, separated by spaces, that have the same shape."""
    return dict.fromkeys(variants.split(), (grid, block))


def uniform(rng, *shape, dtype=np.float32):
    return rng.uniform(-1, 1, shape).astype(dtype)


def integers(rng, low, high, *shape, dtype=np.int32):
    return rng.randint(low, high, shape, dtype=dtype)


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def cases(group):
    return runpy.run_path(str(ROOT / group / "cases.py"))["CASES"]


def recorded(group, target="h100"):
    """Empty if the group was not recorded on that card."""
    path = ROOT / group / ("recorded.json" if target == "h100" else f"recorded-{target}.json")
    return json.loads(path.read_text()) if path.exists() else {}


@cache
def ptx(source):
    """What nvcc makes of a file, or what is stored in it, kept in the temporary folder."""
    out = Path(tempfile.gettempdir(), f"{source.stem}-{zlib.crc32(source.read_bytes()):x}.ptx")
    if source.suffix == ".xz":
        out.write_bytes(lzma.decompress(source.read_bytes()))
    elif not out.exists():
        subprocess.run([*NVCC, source, "-o", out], check=True)
    return out


def checksums(args):
    """Enough to tell that two runs did the same work."""
    arrays = [array.reshape(-1) for array in args if isinstance(array, np.ndarray)]
    return [float(np.abs(array.astype(np.float64)).sum()) for array in arrays]
