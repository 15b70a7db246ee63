"""`simwarp cache`: what CI needs to keep the cache between runs."""

from __future__ import annotations

import argparse

from simwarp.cli.status import Status
from simwarp.resources import cache_folder


def key() -> str:
    """Changes with simwarp's sources, Numba, LLVM and the processor."""
    from simwarp.native.cache import source_digest

    return f"simwarp-{source_digest('**/*.py', '**/*.[ch]')}"


def describe(arguments: argparse.Namespace) -> int:
    from simwarp.native import store

    if arguments.folder:
        print(cache_folder().absolute())
    elif arguments.key:
        print(key())
    else:
        print(f"Folder: {cache_folder().absolute()}\nKey:    {key()}")
        print(f"Size:   {store.used_bytes() / 2**20:.1f} MiB of {store.LIMIT_BYTES >> 20} MiB")
    return Status.SUCCESS


def configure(parser: argparse.ArgumentParser) -> None:
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--folder", action="store_true", help="print only the folder")
    only.add_argument("--key", action="store_true", help="print only the key")
    parser.set_defaults(command=describe)
