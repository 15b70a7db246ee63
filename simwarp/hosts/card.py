"""The name and the identity under which programs find a target."""

from __future__ import annotations

from functools import cache

import attrs

from simwarp.targets import Target


@attrs.frozen
class Card:
    name: str
    uuid: bytes


@cache
def card_of(target: Target) -> Card:
    maker = "AMD Instinct" if target.vendor == "amd" else "NVIDIA"
    name = f"{maker} {target.name.upper()} (simulated by simwarp)"
    return Card(name, bytes.fromhex(target.digest()[:32]))
