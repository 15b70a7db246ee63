"""The languages that clang compiles. Each is HIP to the compiler, with headers of its own."""

from __future__ import annotations

from pathlib import Path

import attrs

_INCLUDE = Path(__file__).parent / "include"
_SYSTEM_PREFIXES = "simwarp_", "hip/hip", "acl/acl.h", "kernel_operator.h", "simt_api/"


@attrs.frozen
class Dialect:
    name: str
    suffix: str
    compiler: str
    architecture: str
    """Of the targets that its kernels run on."""
    warp_size: int
    target: str
    """The one that they run on unless the user names another."""
    header_folders: tuple[str, ...] = ("amd",)
    preludes: tuple[str, ...] = ("simwarp_prelude.h",)

    @property
    def folders(self) -> list[str]:
        return [str(_INCLUDE / each) for each in self.header_folders]

    @property
    def header_options(self) -> list[str]:
        """Our headers come before the user's folders, which may hold the vendor's. Yet they count
        as the system's, which keeps warnings out of them."""
        prefixes = (f"--system-header-prefix={each}" for each in _SYSTEM_PREFIXES)
        return [*(f"-I{folder}" for folder in self.folders), *prefixes]

    def refusal(self, target: str) -> str:
        return (
            f"a program in {self.name} cannot run on {target}: choose {self.target}, or no target"
        )


HIP = Dialect("HIP", "hip", "hipcc", "gfx942", 64, "mi300x")
ASCEND = Dialect(
    "Ascend C",
    "asc",
    "bisheng",
    "dav_3510",
    32,
    "ascend950",
    ("ascend", "amd"),
    (*HIP.preludes, "simwarp_ascend.h"),
)
DIALECTS = {each.suffix: each for each in (HIP, ASCEND)}
ARCHITECTURES = {each.architecture for each in DIALECTS.values()}
