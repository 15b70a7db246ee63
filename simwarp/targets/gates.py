"""The contents of `isa/features.toml`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from simwarp.resources import bundled
from simwarp.version import Version


class Architecture(NamedTuple):
    """A PTX `.target`, such as `sm_100a`."""

    number: int
    suffix: str

    @classmethod
    def parse(cls, name: str) -> Architecture | None:
        match = re.fullmatch(r"(?:sm|compute)_(\d{2,3})([af]?)", name)
        return cls(int(match[1]), match[2]) if match else None

    def includes(self, other: Architecture) -> bool:
        """Whether this has everything that `other` has."""
        if other.suffix == "a":
            return self == other
        same_family = bool(self.suffix) and self.number // 10 == other.number // 10
        return self.number >= other.number and (not other.suffix or same_family)

    def __str__(self) -> str:
        return f"sm_{self.number}{self.suffix}"

    def with_successors(self) -> str:
        return f"{self}{({'': ' or later', 'f': ' or later in its family'}).get(self.suffix, '')}"


class Gate(NamedTuple):
    """What the instructions with certain words in their spelling need."""

    words: str
    since: Mapping[Architecture, Version]
    feature: str | None

    def covers(self, spelling: str) -> bool:
        mnemonic, *words = self.words.split()
        dotted = f".{spelling}."
        return any(dotted.startswith(f".{start}.") for start in mnemonic.split("|")) and all(
            any(f".{choice}." in dotted for choice in word.lstrip("!").split("|"))
            != word.startswith("!")
            for word in words
        )

    def first_version(self, architecture: Architecture) -> Version | None:
        versions = [v for first, v in self.since.items() if architecture.includes(first)]
        return min(versions, default=None)


@cache
def _document() -> dict[str, Any]:
    import tomllib  # a Python kernel seldom needs it

    return tomllib.loads((bundled("isa") / "features.toml").read_text(encoding="utf-8"))


def _versions(table: Mapping[str, str]) -> dict[Architecture, Version]:
    return {
        architecture: Version.parse(version)
        for name, version in table.items()
        if (architecture := Architecture.parse(name))
    }


def feature_descriptions() -> Mapping[str, str]:
    return _document()["features"]  # type: ignore[no-any-return]


@cache
def architectures() -> Mapping[Architecture, Version]:
    """The first PTX version that knows each `.target`."""
    return _versions(_document()["architectures"])


@cache
def gates(table: str = "gates") -> tuple[Gate, ...]:
    """What instructions need; or, of the table `removed`, since when they are illegal."""
    return tuple(
        Gate(words, _versions(row), row.get("feature")) for words, row in _document()[table].items()
    )
