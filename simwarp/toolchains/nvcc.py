"""Compiles with nvcc, for whole programs that NVRTC cannot take."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import attrs

from simwarp.toolchains.request import TIMEOUT_SECONDS, Compiled, Rejected, Request

_DEFINE = re.compile(r"-D([^=]+)(?:=(.*))?")
_LINK = re.compile(r'(?<![^\s"])[^\s"]*?(simwarp-folder-\d+)')


def find_nvcc() -> str | None:
    return shutil.which("nvcc")


def compile_with_nvcc(nvcc: str, request: Request) -> Compiled:
    """nvcc hands its options to a shell, so macros go in the source and folders go by links."""
    links = {f"simwarp-folder-{number}": path for number, path in enumerate(request.folders)}
    options = tuple(option for option in request.options if not _DEFINE.fullmatch(option))
    arguments = attrs.evolve(request, folders=tuple(links), options=options).arguments()
    arguments += ["--expt-relaxed-constexpr", "--extended-lambda"]
    if not all(re.fullmatch(r"[\w=:,./+-]+", argument) for argument in arguments):
        raise Rejected("an option is not safe to pass to nvcc")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "simwarp-source.cu").write_text(_source(request), encoding="utf-8")
            for link, folder in links.items():
                os.symlink(folder, Path(scratch, link), target_is_directory=True)
            done = subprocess.run(
                [nvcc, "-ptx", "simwarp-source.cu", "-o", "simwarp-source.ptx", *arguments],
                cwd=scratch,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=TIMEOUT_SECONDS,
            )
            if done.returncode:
                raise Rejected(_LINK.sub(lambda match: links[match[1]], done.stdout + done.stderr))
            ptx = Path(scratch, "simwarp-source.ptx").read_text(encoding="utf-8", errors="replace")
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Rejected(f"nvcc failed: {error}") from None
    ptx = _LINK.sub(lambda match: _quoted(links[match[1]])[1:-1], ptx)
    found = dict(re.findall(r"\bsimwarp_template_(\d+) = ([\w$]+)", ptx))
    return Compiled(ptx, {name: found.get(str(n), "") for n, name in enumerate(request.templates)})


def _quoted(path: str) -> str:
    return json.dumps(path, ensure_ascii=False)


def _source(request: Request) -> str:
    macros = filter(None, map(_DEFINE.fullmatch, request.options))
    lines = [f"#define {macro[1]} {1 if macro[2] is None else macro[2]}" for macro in macros]
    lines += [f"#line 1 {_quoted(request.file)}", request.text]
    # Taking a template's address compiles it, and leaves its symbol in the PTX.
    for number, template in enumerate(request.templates):
        lines.append(f"__device__ void* simwarp_template_{number} = (void*)&{template};")
    return "\n".join([*lines, ""])
