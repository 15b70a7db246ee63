"""What the classes of settings are declared with. It is apart from `structure`, so that a process
that finds its target in the cache never imports cattrs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple

import attrs

UNSAVED = {"saved": False}
"""The metadata of a field that no file holds."""


class Between(NamedTuple):
    low: float = 0
    high: float = 2**63 - 1


Count = Annotated[int, Between(1, 2**31 - 1)]


class FrozenMap(Mapping[str, Any]):
    """A mapping that hashes and pickles."""

    def __init__(self, items: Mapping[str, Any]) -> None:
        self._items = dict(items)

    def __getitem__(self, key: str) -> Any:
        return self._items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)


class Table:
    """Base of the frozen attrs classes whose files people write. A key with a default may be left
    out, and an unknown key is refused. `attrs.evolve` meets the same rules as a file."""

    __slots__ = ()

    def __attrs_post_init__(self) -> None:
        from simwarp.targets.structure import structure

        table: Any = type(self)
        for field in attrs.fields(attrs.resolve_types(table)):
            value = structure(getattr(self, field.name), field.type, field.name)
            object.__setattr__(self, field.name, value)
        self.check()

    def check(self) -> None:
        """Raises `WrongSetting` for values that are each allowed but do not go together."""


def keys_of(kind: Any) -> list[str]:
    """The fields that a file holds."""
    return [field.name for field in attrs.fields(kind) if field.metadata != UNSAVED]
