"""The file of a trace: a NumPy archive of its logs and a JSON header. Loading runs no code."""

from __future__ import annotations

import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import cattrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.paths import public_names, without_folders
from simwarp.targets.banks import Banks
from simwarp.tracing.code import Array, Instruction
from simwarp.tracing.recorder.state import LOGS
from simwarp.tracing.trace import Trace, TraceError

FORMAT = 2
_DAMAGE = (
    *(ValueError, KeyError, TypeError, EOFError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, cattrs.BaseValidationError),
)
"""zipfile raises a RuntimeError for a flag or a method of compression that it does not know."""
_PLAIN = ("kernel", "target", "warp_size", "cut", "cap")
_PTX_FILE = re.compile(r'(\.file\s+\d+\s+)(?:"[^"]*"\s+)?"(?:[^"]*[/\\])?')
_PTX_DEBUG_BYTES = re.compile(r"^\s*\.b8\s+\d.*")
_PTX_STRING = re.compile(r"\{(\d{1,3}(?:, ?\d{1,3})+)\}")


def write_file(path: str | os.PathLike[str], data: bytes) -> None:
    try:
        Path(path).write_bytes(data)
    except (OSError, ValueError) as error:
        raise TraceError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from None


def _ptx_without_folders(line: str) -> str:
    """PTX also spells paths as lists of bytes: in debug sections, and for `__FILE__`."""

    def string(numbers: re.Match[str]) -> str:
        text = "".join(chr(int(number)) for number in numbers[1].split(","))
        return numbers[0] if without_folders(f'"{text}', {}) == f'"{text}' else "{...}"

    return _PTX_STRING.sub(string, _PTX_FILE.sub(r'\1"', _PTX_DEBUG_BYTES.sub("", line)))


def _shareable(file: str, lines: Sequence[str], names: Mapping[str, str]) -> list[str]:
    if ".ptx" in names[file].lower():
        lines = [*map(_ptx_without_folders, lines)]
    return [without_folders(line, names) for line in lines]


def header_of(trace: Trace, names: Mapping[str, str]) -> dict[str, Any]:
    """Everything but the logs, ready for JSON, with these names for its files."""
    return {
        "simwarp_trace": FORMAT,
        **{name: getattr(trace, name) for name in (*_PLAIN, "grid", "block", "unwritten_word")},
        "cluster": trace.cluster,
        "banks": attrs.asdict(trace.banks),
        "sector_bytes": trace.sector_bytes,
        "code": {pc: attrs.asdict(i) | {"file": names[i.file]} for pc, i in trace.code.items()},
        "sources": {names[f]: _shareable(f, lines, names) for f, lines in trace.sources.items()},
        "arrays": [attrs.asdict(array) for array in trace.arrays],
    }


def logs_of(trace: Trace) -> dict[str, NDArray[Any]]:
    return {name: getattr(trace, f"_{name}") for name in LOGS}


def save(trace: Trace, path: str | os.PathLike[str]) -> None:
    described = header_of(trace, public_names(trace.sources))
    header = np.frombuffer(json.dumps(described).encode(), np.uint8)
    buffer = io.BytesIO()
    members: dict[str, Any] = {"header": header, **logs_of(trace)}
    np.savez_compressed(buffer, **members)
    write_file(path, buffer.getvalue())


def _read(archive: Any, path: object) -> Trace:
    header = json.loads(archive["header"].tobytes())
    if header["simwarp_trace"] not in range(1, FORMAT + 1):
        raise TraceError(
            f"{path} is a trace of format {header['simwarp_trace']}, and this simwarp reads "
            f"formats up to {FORMAT}: upgrade simwarp"
        )
    code = cattrs.structure(header["code"], dict[int, Instruction])
    logs = {name: archive[name].astype(dtype) for name, dtype in LOGS.items()}
    sizes = {
        pc: sum(operand.row_bytes(header["warp_size"]) for operand in (*i.outputs, *i.inputs))
        for pc, i in code.items()
    }
    if sum(sizes[pc] for pc in logs["records"]["pc"].tolist()) != len(logs["rows"]):
        raise ValueError
    return Trace(
        **{name: header[name] for name in _PLAIN},
        grid=tuple(header["grid"]),
        block=tuple(header["block"]),
        cluster=tuple(header.get("cluster", (1, 1, 1))),  # format 1 has none
        banks=Banks(**header["banks"]),
        sector_bytes=header["sector_bytes"],
        unwritten_word=header.get("unwritten_word", 0),  # 0.1.0 started from zeros
        code=code,
        sources=header["sources"],
        arrays=cattrs.structure(header["arrays"], list[Array]),
        **logs,
    )


def load(path: str | os.PathLike[str]) -> Trace:
    try:
        with open(path, "rb") as stream:
            return _read(np.lib.npyio.NpzFile(stream), path)
    except OSError as error:
        raise TraceError(f"cannot read {path}: {error.strerror or error}") from None
    except _DAMAGE:
        raise TraceError(f"{path} is not a simwarp trace, or is damaged") from None
