"""One call of NVRTC, as a script that answers in its folder. It imports nothing of simwarp."""

from __future__ import annotations

import json
import os
import pickle
import sys
from pathlib import Path
from typing import Any


def _text(program: Any, get_size: Any, get_text: Any) -> str:
    buffer = bytearray(get_size(program)[1])
    get_text(program, buffer)
    return buffer.rstrip(b"\0").decode(errors="replace")


def _headers_read() -> list[str] | None:
    """From its time trace, the only report in which NVRTC lists them."""
    try:
        events = json.loads(Path("trace.json").read_bytes())["traceEvents"]
    except (OSError, ValueError):
        return None
    return [
        e["args"]["detail"] for e in events if e.get("name") == "Processing Header File"
    ] or None


def _compile(job: dict[str, Any]) -> dict[str, Any]:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError, OSError) as error:
        return {"missing": str(error)}
    options = list(map(os.fsencode, job["options"]))
    headers, names = list(job["headers"].values()), list(map(os.fsencode, job["headers"]))
    _, program = nvrtc.nvrtcCreateProgram(
        job["text"].encode(), os.fsencode(job["file"]), len(names), headers, names
    )
    for template in job["templates"]:
        nvrtc.nvrtcAddNameExpression(program, template.encode())
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = _text(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
    if status:
        return {"log": log or status.name}
    symbols = {
        template: (nvrtc.nvrtcGetLoweredName(program, template.encode())[1] or b"").decode()
        for template in job["templates"]
    }
    ptx = _text(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
    return {"log": log, "ptx": ptx, "symbols": symbols, "read": _headers_read()}


if __name__ == "__main__":
    given = pickle.load(sys.stdin.buffer)
    sys.path[:] = given["path"]
    Path("answer.json").write_text(json.dumps(_compile(given)))
