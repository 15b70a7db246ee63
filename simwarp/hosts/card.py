"""What programs ask about a GPU that a target does not say, since no kernel depends on it."""

from __future__ import annotations

from functools import cache

import attrs

from simwarp.targets import Target


@attrs.frozen
class Card:
    name: str
    uuid: bytes
    memory_bytes: int
    bus_bits: int
    memory_khz: int


_NVIDIA = "NVIDIA", 85_017_493_504, 5120, 2_619_000
"""As an H100 reports it. It stands for every target but AMD's."""
_AMD = "AMD Instinct", 192 << 30, 8192, 1_300_000
"""An MI300X's, from its data sheet."""


@cache
def card_of(target: Target) -> Card:
    maker, size, bus_bits, khz = _AMD if target.vendor == "amd" else _NVIDIA
    name = f"{maker} {target.name.upper()} (simulated by simwarp)"
    return Card(name, bytes.fromhex(target.digest()[:32]), size, bus_bits, khz)
