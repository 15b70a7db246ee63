"""One call of NVRTC, as a script that reads and writes JSON. It imports nothing of simwarp."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

MAX_MEMORY_BYTES = 8 << 30


def _text(program: Any, get_size: Any, get_text: Any) -> str:
    buffer = bytearray(get_size(program)[1])
    get_text(program, buffer)
    return buffer.rstrip(b"\0").decode(errors="replace")


def _compile(job: dict[str, Any]) -> dict[str, Any]:
    try:
        from cuda.bindings import nvrtc
        from cuda.pathfinder import find_nvidia_header_directory

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError, OSError) as error:
        return {"missing": str(error)}
    toolkit = filter(None, map(find_nvidia_header_directory, ("cudart", "cccl")))
    options = list(map(os.fsencode, [*job["options"], *(f"-I{folder}" for folder in toolkit)]))
    headers = [text.encode() for text in job["headers"].values()]
    names = list(map(os.fsencode, job["headers"]))
    _, program = nvrtc.nvrtcCreateProgram(
        job["text"].encode(), os.fsencode(job["file"]), len(names), headers, names
    )
    for template in job["templates"]:
        nvrtc.nvrtcAddNameExpression(program, template.encode())
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    if status:
        log = _text(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
        return {"log": log or status.name}
    symbols = {
        template: nvrtc.nvrtcGetLoweredName(program, template.encode())[1].decode()
        for template in job["templates"]
    }
    return {"ptx": _text(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX), "symbols": symbols}


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if not 0 <= soft < MAX_MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, hard))
    given = json.load(sys.stdin)
    sys.path[:] = given["path"]
    # On a line of its own, since some options make NVRTC print.
    print("\n" + json.dumps(_compile(given)))
