"""NVIDIA's linker, as the judge of what a kernel uses that calls functions in other files."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from simwarp.toolchains import cache, installed, process

_REPORT = re.compile(r"properties for '(\S+)':\n.*used (\d+) registers.* (\d+) stack")


def linked_usage(
    files: Sequence[tuple[str, Sequence[str]]], architecture: str
) -> dict[str, tuple[int, int]]:
    """Each kernel's registers and bytes of stack, if the files link. Each is PTX, with its options
    for ptxas."""
    nvlink, ptxas = map(installed.find_in_wheels, ("bin/nvlink", "bin/ptxas"))
    if nvlink is None or ptxas is None:
        return {}
    entry = cache.entry_for("nvlink", process.version(nvlink), architecture, *files)
    if (log := cache.read(entry, str)) is None:
        objects = [f"{number}.cubin" for number in range(len(files))]
        with tempfile.TemporaryDirectory() as scratch:
            for name, (ptx, options) in zip(objects, files):
                Path(scratch, "file.ptx").write_bytes(ptx.encode("ascii", "replace"))
                arguments = [f"-arch={architecture}", "--compile-only", *options, "-o", name]
                process.run("ptxas", [ptxas, *arguments, "file.ptx"], scratch)
            objects += filter(None, [installed.find_in_wheels("lib/libcudadevrt.a")])
            arguments = [f"-arch={architecture}", "--verbose", *objects, "-o", "linked.cubin"]
            _, log = process.run("nvlink", [nvlink, *arguments], scratch)
        cache.write(entry, log)
    return {name: (int(registers), int(stack)) for name, registers, stack in _REPORT.findall(log)}
