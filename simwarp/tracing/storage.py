"""The file of a trace: a NumPy archive of its logs and a JSON header. Loading runs no code."""

from __future__ import annotations

import io
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.targets.banks import Banks
from simwarp.tracing.code import Array, Instruction, Operand
from simwarp.tracing.recorder.state import LOGS
from simwarp.tracing.trace import Trace, TraceError

FORMAT = 1
_DAMAGE = ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error
"""zipfile raises a RuntimeError for a flag or a method of compression that it does not know."""
_PLAIN = ("kernel", "target", "warp_size", "cut", "cap")


def write_file(path: str | os.PathLike[str], data: bytes) -> None:
    try:
        Path(path).write_bytes(data)
    except (OSError, ValueError) as error:
        raise TraceError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from None


def header_of(trace: Trace) -> dict[str, Any]:
    """Everything but the logs, ready for JSON."""
    return {
        "simwarp_trace": FORMAT,
        **{name: getattr(trace, name) for name in (*_PLAIN, "grid", "block")},
        "banks": attrs.asdict(trace.banks),
        "sector_bytes": trace.sector_bytes,
        "code": {pc: attrs.asdict(instruction) for pc, instruction in trace.code.items()},
        "sources": trace.sources,
        "arrays": [attrs.asdict(array) for array in trace.arrays],
    }


def logs_of(trace: Trace) -> dict[str, NDArray[Any]]:
    return {name: getattr(trace, f"_{name}") for name in LOGS}


def save(trace: Trace, path: str | os.PathLike[str]) -> None:
    header = np.frombuffer(json.dumps(header_of(trace)).encode(), np.uint8)
    buffer = io.BytesIO()
    members: dict[str, Any] = {"header": header, **logs_of(trace)}
    np.savez_compressed(buffer, **members)
    write_file(path, buffer.getvalue())


def _instruction(fields: dict[str, Any]) -> Instruction:
    for key in ("outputs", "inputs"):
        fields[key] = tuple(Operand(**operand) for operand in fields[key])
    return Instruction(**fields)


def _read(archive: Any, path: object) -> Trace:
    header = json.loads(archive["header"].tobytes())
    if header["simwarp_trace"] != FORMAT:
        raise TraceError(
            f"{path} is a trace of format {header['simwarp_trace']}, and this simwarp reads "
            f"format {FORMAT}: upgrade simwarp"
        )
    code = {int(pc): _instruction(fields) for pc, fields in header["code"].items()}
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
        banks=Banks(**header["banks"]),
        sector_bytes=header["sector_bytes"],
        code=code,
        sources=header["sources"],
        arrays=[Array(**fields | {"shape": tuple(fields["shape"])}) for fields in header["arrays"]],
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
