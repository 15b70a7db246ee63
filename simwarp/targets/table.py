"""Tables of settings that check themselves against their annotations.

The check runs whenever a table is made, so a file and `attrs.evolve` meet the same rules. A field
may be a bool, int, float, str, `Version`, `Literal`, tuple, frozenset, `Mapping` with str keys,
another `Table`, or a union of these. Numbers are finite and not negative; `Between` narrows that.
"""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import attrs

from simwarp.diagnostics.errors import LaunchError
from simwarp.version import Version, VersionError


class TargetError(LaunchError, ValueError):
    """A target is unknown, or its description is wrong."""


class WrongSetting(TargetError):
    """Names its key. Each table on the way out adds its own part of the key."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"`{self.key}` {self.problem}"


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
    """Base of frozen attrs classes. Lists become tuples, and dicts become tables."""

    __slots__ = ()

    def __attrs_post_init__(self) -> None:
        table: Any = type(self)
        for name, kind in _annotations(table).items():
            object.__setattr__(self, name, checked(getattr(self, name), kind, name))
        self.check()

    def check(self) -> None:
        """Raises `WrongSetting` for values that are each allowed but do not go together."""


@cache
def _annotations(table: Any) -> dict[str, Any]:
    return get_type_hints(table, include_extras=True)


def keys_of(table: Any) -> list[str]:
    """The fields that are settings."""
    return [field.name for field in attrs.fields(table) if field.eq]


def suggestion(word: object, known: Iterable[str]) -> str:
    import difflib

    names = sorted(known)
    close = difflib.get_close_matches(str(word), names, n=1)
    return f"did you mean `{close[0]}`?" if close else f"the choices are {', '.join(names)}"


def build(table: Any, settings: Mapping[str, Any]) -> Any:
    fields = attrs.fields_dict(table)
    for key in settings:
        if key not in fields:
            raise WrongSetting(key, f"is not a setting; {suggestion(key, fields)}")
    for key, field in fields.items():
        if key not in settings and field.default is attrs.NOTHING:
            raise WrongSetting(key, "is missing")
    return table(**settings)


def checked(value: Any, kind: Any, key: str) -> Any:
    """The value in the form that the annotation asks for, or `WrongSetting`."""

    def need(holds: bool, expected: str) -> None:
        if not holds:
            raise WrongSetting(key, f"must be {expected}, not {value!r}")

    kind, limits = get_args(kind) if get_origin(kind) is Annotated else (kind, Between())
    shape, parts = get_origin(kind) or kind, get_args(kind)
    if shape in (Union, UnionType):
        if value is None and NoneType in parts:
            return None
        # A union is one plain kind or one list.
        wants_list = isinstance(value, list | tuple)
        fitting = [part for part in parts if (get_origin(part) is tuple) == wants_list]
        return checked(value, (fitting or parts)[0], key)
    if shape is Literal:
        need(value in parts, " or ".join(map(repr, parts)))
        return parts[parts.index(value)]
    if shape in (int, float):
        family, name = (numbers.Integral, "whole ") if shape is int else (numbers.Real, "")
        need(isinstance(value, family) and not isinstance(value, bool), f"a {name}number")
        need(value >= limits.low, f"at least {limits.low}")
        need(value <= limits.high, f"at most {limits.high}")
        return shape(value)
    if shape in (tuple, frozenset):
        need(isinstance(value, list | tuple | Set), "a list")
        if shape is frozenset or parts[-1] is Ellipsis:
            parts = parts[:1] * len(value)
        need(len(value) == len(parts), f"a list of {len(parts)}")
        return shape(checked(v, parts[n], f"{key}[{n}]") for n, v in enumerate(value))
    if shape is Mapping:
        need(isinstance(value, Mapping), "a table")
        return FrozenMap({name: checked(v, parts[1], f"{key}.{name}") for name, v in value.items()})
    if isinstance(value, shape):
        return value
    if shape is Version:
        try:
            return Version.parse(value)
        except VersionError:
            need(False, 'a version in quotes, such as "9.0"')
    need(issubclass(shape, Table), "true or false" if shape is bool else "text")
    need(isinstance(value, Mapping), "a table")
    try:
        return build(shape, value)
    except WrongSetting as wrong:
        raise WrongSetting(f"{key}.{wrong.key}", wrong.problem) from None
