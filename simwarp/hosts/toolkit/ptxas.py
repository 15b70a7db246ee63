"""NVIDIA's assembler, whose cubin also holds the PTX, since simwarp runs no machine code."""

from __future__ import annotations

from pathlib import Path

from simwarp.hosts.toolkit.tool import VENDORS, call
from simwarp.toolchains import cubins


def main(root: str, arguments: list[str]) -> None:
    call(f"{root}/{VENDORS}/ptxas", arguments)
    output = Path("elf.o")
    sources = []
    for word in (words := iter(arguments)):
        name, equals, value = word.partition("=")
        if name in ("-o", "--output-file"):
            output = Path(value if equals else next(words))
        elif word.endswith(".ptx"):
            sources.append(Path(word))
    if len(sources) == 1 and output.is_file():
        cubin = output.read_bytes()
        if cubin.startswith(cubins.MAGIC):
            output.write_bytes(cubins.with_ptx(cubin, sources[0].read_bytes()))
