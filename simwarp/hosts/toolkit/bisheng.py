"""bisheng, the compiler of Ascend C. A program's calls of ACL become calls of HIP's runtime."""

from __future__ import annotations

from simwarp.hosts.toolkit import hipcc
from simwarp.toolchains.dialects import ASCEND

_ACL_LIBRARIES = ("-lascendcl", "-lruntime", "-ltiling_api", "-lplatform", "-lascendc_runtime")


def main(root: str, arguments: list[str]) -> None:
    hipcc.main(root, [each for each in arguments if each not in _ACL_LIBRARIES], ASCEND)
