"""Stands between nvcc and its compiler of device code, and adds the source to the PTX."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from simwarp.hosts.toolkit.tool import ASSEMBLER_OPTIONS, VENDORS, call
from simwarp.toolchains import carried

_NAME_FILES = (
    *("-o", "--include_file_name", "--module_id_file_name", "--orig_src_path_name"),
    *("--gen_c_file_name", "--stub_file_name", "--gen_device_file_name"),
)


def main(root: str, arguments: list[str]) -> None:
    call(f"{root}/{VENDORS}/cicc", arguments)
    files, options = {}, []
    for word in (words := iter(arguments)):
        if word in _NAME_FILES:
            files[word] = next(words)
        elif word != "--gen_module_id_file":
            options.append(word)
    if "--orig_src_path_name" not in files or not os.path.isfile(files.get("-o", "")):
        return
    output = Path(files["-o"])
    code = output.read_bytes()
    if not code.startswith(b"//") or not any(w in code for w in (b".entry", b".func", b".const")):
        return
    source = arguments[arguments.index("-o") - 1]
    options.remove(source)
    program, texts = carried.with_whole_paths(carried.decoded(Path(source).read_bytes()))
    module_id = Path(files["--module_id_file_name"])  # made only if a name needs it
    whole = carried.attach(
        carried.decoded(code),
        carried.Carried(
            os.path.abspath(files["--orig_src_path_name"]),
            program,
            options,
            shlex.split(os.environ.get(ASSEMBLER_OPTIONS, "")),
            texts,
            carried.decoded(module_id.read_bytes()) if module_id.is_file() else "",
        ),
    )
    output.write_bytes(carried.encoded(whole))
