"""One call of NVRTC, as a script that answers in its folder. It imports nothing of simwarp."""

from __future__ import annotations

import json
import os
import pickle
import sys
from pathlib import Path
from typing import Any


def _bytes(program: Any, get_size: Any, get_bytes: Any) -> bytearray:
    buffer = bytearray(get_size(program)[1] or 0)
    if buffer:
        get_bytes(program, buffer)
    return buffer


def _text(program: Any, get_size: Any, get_text: Any) -> str:
    return _bytes(program, get_size, get_text).rstrip(b"\0").decode(errors="replace")


def _headers_read(scratch: Path) -> list[str] | None:
    """From its time trace, the only report in which NVRTC lists them."""
    try:
        events = json.loads((scratch / "trace.json").read_bytes())["traceEvents"]
    except (OSError, ValueError):
        return None
    return [
        e["args"]["detail"] for e in events if e.get("name") == "Processing Header File"
    ] or None


def _compile(job: dict[str, Any], scratch: Path) -> dict[str, Any]:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError, OSError) as error:
        return {"missing": str(error)}
    options = list(map(os.fsencode, job["options"]))
    headers, names = list(job["headers"].values()), list(map(os.fsencode, job["headers"]))
    text, file = job["text"].encode(errors="surrogateescape"), os.fsencode(job["file"])
    _, program = nvrtc.nvrtcCreateProgram(text, file, len(names), headers, names)
    for template in job["templates"]:
        nvrtc.nvrtcAddNameExpression(program, template.encode())
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = _text(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
    if status:
        return {"status": int(status), "log": log or status.name}
    symbols = {
        template: (nvrtc.nvrtcGetLoweredName(program, template.encode())[1] or b"").decode()
        for template in job["templates"]
    }
    ptx = _text(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
    cubin = _bytes(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN).hex()
    made = {"ptx": ptx, "cubin": cubin, "symbols": symbols, "read": _headers_read(scratch)}
    return {"status": 0, "log": log, **made}


if __name__ == "__main__":
    given = pickle.load(sys.stdin.buffer)
    sys.path[:] = given["path"]
    own_folder = Path.cwd()
    if os.path.isdir(given.get("folder", "")):  # where a program's relative paths start
        os.chdir(given["folder"])
    (own_folder / "answer.json").write_text(json.dumps(_compile(given, own_folder)))
