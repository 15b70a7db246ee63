"""Finds what a student has defined, by its name."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import Any

from simwarp.api.program import Program
from simwarp.diagnostics.errors import SimwarpError
from simwarp.frontend.module import Module
from simwarp.teaching.programs import Runnable


class Missing(SimwarpError):
    """The student's work has nothing of the name."""


def find(namespace: Mapping[str, Any], name: str) -> Any:
    """A variable, or else a kernel of a module that a variable holds."""
    if name in namespace:
        value = namespace[name]
        if isinstance(value, Program) and value._cell:  # its own run may have been unchecked
            return Runnable(value._cell)
        return value[name] if isinstance(value, Module) and name in value else value
    # IPython keeps earlier outputs under names such as `_3`.
    public = {key: value for key, value in namespace.items() if not key.startswith("_")}
    modules = {value: key for key, value in public.items() if isinstance(value, Module)}
    holders = [module for module in modules if name in module]
    if len(holders) > 1:
        listed = " and ".join(f"`{modules[each]}`" for each in holders)
        raise SimwarpError(f"{listed} each have a kernel `{name}`: keep one")
    if holders:
        return holders[0][name]
    known = {each.lower(): each for names in (public, *modules) for each in names}
    close = difflib.get_close_matches(name.lower(), known, 1)
    raise Missing(f"`{name}` is not defined" + "".join(f", but `{known[c]}` is" for c in close))
