"""Between attrs classes and the plain values of TOML and JSON.

cattrs follows the annotations. The hooks here make it strict, since by itself it takes "3" or 3.7
for an int and a string for a list, and word its errors for someone who is editing a file.
Numbers are finite and not negative; `Between` narrows that.
"""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping, Set
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import attrs
import cattrs
from cattrs.cols import is_mapping, list_structure_factory, mapping_structure_factory
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn

from simwarp.targets.errors import WrongSetting, suggestion
from simwarp.targets.table import Between, FrozenMap, Table, keys_of
from simwarp.version import Version, VersionError

Hook = Callable[[Any, Any], Any]


def _unsaved(kind: Any) -> dict[str, Any]:
    return dict.fromkeys(attrs.fields_dict(kind).keys() - keys_of(kind), cattrs.override(omit=True))


def _need(holds: bool, expected: str, value: Any) -> None:
    if not holds:
        raise WrongSetting("", f"must be {expected}, not {value!r}")


def _number(value: Any, kind: Any) -> Any:
    kind, limits = get_args(kind) or (kind, Between())
    family, name = (numbers.Integral, "whole ") if kind is int else (numbers.Real, "")
    _need(isinstance(value, family) and not isinstance(value, bool), f"a {name}number", value)
    _need(value >= limits.low, f"at least {limits.low}", value)
    _need(value <= limits.high, f"at most {limits.high}", value)
    return kind(value)


def _exactly(value: Any, kind: Any) -> Any:
    _need(isinstance(value, kind), "true or false" if kind is bool else "text", value)
    return value


def _choice(value: Any, kind: Any) -> Any:
    choices = get_args(kind)
    _need(value in choices, " or ".join(map(repr, choices)), value)
    return choices[choices.index(value)]


def _version(value: Any, _: Any) -> Any:
    try:
        return value if isinstance(value, Version) else Version.parse(value)
    except VersionError:
        _need(False, 'a version in quotes, such as "9.0"', value)


def _one_or_list(value: Any, kind: Any) -> Any:
    return _converter.structure(value, get_args(kind)[isinstance(value, list | tuple)])


def _list(kind: Any) -> Hook:
    parts = get_args(kind)
    fixed = get_origin(kind) is tuple and parts[-1] is not Ellipsis
    items = (
        _converter.gen_structure_hetero_tuple(kind)
        if fixed
        else list_structure_factory(kind, _converter)
    )

    def hook(value: Any, _: Any) -> Any:
        _need(isinstance(value, list | tuple | Set), "a list", value)
        _need(not fixed or len(value) == len(parts), f"a list of {len(parts)}", value)
        return get_origin(kind)(items(value, kind))

    return hook


def _mapping(kind: Any) -> Hook:
    items = mapping_structure_factory(kind, _converter)

    def hook(value: Any, _: Any) -> Any:
        _need(isinstance(value, Mapping), "a table", value)
        return FrozenMap(items(value, kind))

    return hook


def _class(kind: Any) -> Hook:
    keys, fields, by_hand = keys_of(kind), attrs.fields_dict(kind), issubclass(kind, Table)
    # A count that a saved result has lost must not pass for its default.
    needed = [key for key in keys if not by_hand or fields[key].default is attrs.NOTHING]
    build = make_dict_structure_fn(kind, _converter, **_unsaved(kind))

    def hook(value: Any, _: Any) -> Any:
        if isinstance(value, kind):
            return value
        _need(isinstance(value, Mapping), "a table", value)
        for key in value:
            if by_hand and key not in keys:
                raise WrongSetting(key, f"is not a setting; {suggestion(key, keys)}")
        for key in needed:
            if key not in value:
                raise WrongSetting(key, "is missing")
        return build(value, kind)

    return hook


def _shaped(*origins: Any) -> Callable[[Any], bool]:
    return lambda kind: get_origin(kind) in origins


def _is_one_or_list(kind: Any) -> bool:
    return get_origin(kind) is Union and get_origin(get_args(kind)[-1]) is tuple


_converter = cattrs.Converter(unstruct_collection_overrides={frozenset: sorted})
for _kind, _hook in (int, _number), (float, _number), (bool, _exactly), (str, _exactly):
    _converter.register_structure_hook(_kind, _hook)
_converter.register_structure_hook(Version, _version)
_converter.register_structure_hook_func(_shaped(Annotated), _number)
_converter.register_structure_hook_func(_shaped(Literal), _choice)
_converter.register_structure_hook_func(_is_one_or_list, _one_or_list)
_converter.register_structure_hook_factory(_shaped(tuple, frozenset), _list)
_converter.register_structure_hook_factory(is_mapping, _mapping)
_converter.register_structure_hook_factory(attrs.has, _class)
_converter.register_unstructure_hook(Version, str)
_converter.register_unstructure_hook_factory(
    attrs.has, lambda kind: make_dict_unstructure_fn(kind, _converter, **_unsaved(kind))
)


def structure(value: Any, kind: Any, key: str = "") -> Any:
    """The value as its annotation asks, or `WrongSetting` for the first thing that is wrong."""
    try:
        return _converter.structure(value, kind)
    except (WrongSetting, cattrs.BaseValidationError) as caught:
        error: Exception = caught
    while isinstance(error, cattrs.BaseValidationError):
        error = error.exceptions[0]
        for note in getattr(error, "__notes__", ()):
            step = note.name if isinstance(note, cattrs.AttributeValidationNote) else note.index
            key += f"[{step}]" if isinstance(step, int) else f".{step}"
    if not isinstance(error, WrongSetting):
        raise error
    raise WrongSetting(f"{key}.{error.key}".strip("."), error.problem)


def unstructure(value: Any) -> Any:
    """What `json.dumps` takes."""
    return _converter.unstructure(value)
