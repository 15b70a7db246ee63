"""Version numbers, compared field by field."""

from __future__ import annotations

import re
from typing import Any

import attrs

from simwarp.diagnostics.errors import SimwarpError


class VersionError(SimwarpError, ValueError):
    """Not a version, or not one that can be packed."""


def _whole(_: Version, field: Any, value: int) -> None:
    if type(value) is not int or value < 0:
        raise VersionError(f"a version's {field.name} is an int from 0 up, not {value!r}")


@attrs.frozen(order=True)
class Version:
    """A version number whose fields compare as integers, so that 8.10 is later than 8.9."""

    major: int = attrs.field(validator=_whole)
    minor: int = attrs.field(default=0, validator=_whole)
    patch: int = attrs.field(default=0, validator=_whole)

    @classmethod
    def parse(cls, text: str) -> Version:
        """Reads `12`, `12.4` or `12.4.1`. Missing fields are 0."""
        if not isinstance(text, str) or not re.fullmatch(r"\s*\d{1,9}(\.\d{1,9}){0,2}\s*", text):
            raise VersionError(f"{text!r} is not a version: write it as text, such as '12.4.1'")
        return cls(*map(int, text.split(".")))

    @property
    def packed(self) -> int:
        """`major*10000 + minor*100 + patch`, as the cuBLAS macros compute it."""
        for name, value in attrs.asdict(self).items():
            if value > 99:
                raise VersionError(f"{self} cannot be packed: its {name} is over 99")
        return self.major * 10000 + self.minor * 100 + self.patch

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"
