"""`simwarp targets`"""

from __future__ import annotations

import argparse

from simwarp.cli.status import Status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="show every setting of this target or target file")
    parser.set_defaults(command=_show)


def _show(arguments: argparse.Namespace) -> int:
    from simwarp.targets import get_target, target_names
    from simwarp.toolchains.dialects import DIALECTS

    if arguments.name:
        target = get_target(arguments.name)
        rows = [["setting", "source", "value"]]
        for key, value in target.settings().items():
            shown = " ".join(sorted(value)) if isinstance(value, frozenset) else str(value)
            rows.append([key, target.mark(key), shown])
    else:
        rows = [["target", "vendor", "architecture", "lanes", "scheduling", "units", "kernels"]]
        for each in map(get_target, target_names()):
            languages = ["Python", "CUDA C++", "PTX"] if "ptx" in each.features else ["Python"]
            languages += [d.name for d in DIALECTS.values() if d.architecture == each.architecture]
            facts = each.warp_size, each.scheduling, each.multiprocessors, ", ".join(languages)
            rows.append([each.name, each.vendor, each.architecture, *map(str, facts)])
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    return Status.SUCCESS
