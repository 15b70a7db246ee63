"""rocRoller's names for the ways between registers and global memory."""

from __future__ import annotations

import enum
from typing import NoReturn

from simwarp.lib._checks import WrongArgument


class _Named(enum.Enum):
    """Prints, and is parsed, by its name."""

    @staticmethod
    def _generate_next_value_(name: str, *_: object) -> str:
        return name

    def __str__(self) -> str:
        return self.name

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise WrongArgument(f"{value!r} is not a {cls.__name__}: use {', '.join(cls.__members__)}")


class MemoryType(_Named):
    """rocRoller's names for the ways in which a wave's tile reaches memory."""

    WAVE = enum.auto()
    WAVE_FROM_GLOBAL = enum.auto()
    WAVE_LDS = enum.auto()
    WAVE_LDS_FROM_GLOBAL = enum.auto()
    WAVE_Direct2LDS = enum.auto()
    WAVE_TDMToLDS = enum.auto()


class _Path(_Named):
    """The members of a path come in the order of their memory types."""

    @property
    def memory_type(self) -> MemoryType:
        """The `MemoryType` that the path belongs to."""
        return list(MemoryType)[list(type(self)).index(self)]

    @property
    def uses_buffer(self) -> bool:
        """Whether it goes through a descriptor, with its range check."""
        return "Buffer" in self.name


class StorePath(_Path):
    """How `TileStore` moves a tile from registers to global memory, by rocRoller's names."""

    VGPRToGlobalMemoryWithBuffer = enum.auto()
    VGPRToGlobalMemoryWithGlobal = enum.auto()
    VGPRToGlobalMemoryViaLDSWithBuffer = enum.auto()
    VGPRToGlobalMemoryViaLDSWithGlobal = enum.auto()

    @property
    def is_lds_store(self) -> bool:
        """Whether the tile is rearranged in LDS on its way."""
        return "ViaLDS" in self.name


class LoadPath(_Path):
    """How `TileLoad` fetches a tile from global memory, by rocRoller's names."""

    BufferToVGPR = enum.auto()
    GlobalToVGPR = enum.auto()
    BufferToLDSViaVGPR = enum.auto()
    GlobalToLDSViaVGPR = enum.auto()
    BufferToLDS = enum.auto()
    TDMToLDS = enum.auto()

    @property
    def is_path_to_lds(self) -> bool:
        """As in rocRoller, this is false of `TDMToLDS`."""
        return "ToLDS" in self.name and self is not LoadPath.TDMToLDS
