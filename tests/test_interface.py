"""Pins the names that the manual shows. A line of interface.txt is removed or narrowed only with an
upgrade step in the changelog.

To write the file anew after a deliberate addition: `python -m tests.test_interface`.
"""

import argparse
import enum
import inspect
import json
import re
from pathlib import Path

import attrs
import numpy as np

import simwarp
from simwarp.api.sweep import Row, Sweep
from simwarp.checks import formats
from simwarp.cli import _parser
from simwarp.device.device_array import DeviceArray
from simwarp.device.options import Run, Settings
from simwarp.targets import target_names
from simwarp.timing.results import Counters, Line, Occupancy, Timing
from simwarp.tracing import Access, Step
from simwarp.views import Page, Picture

ROOT = Path(__file__).parent.parent
PINNED = Path(__file__).with_name("interface.txt")
CONSTRUCTED = tuple(f"simwarp.{name}" for name in ["Target", "TensorMap", "Version", "cuda", "lib"])


def manual():
    """The code in the pages and the lessons, set apart or within a sentence."""
    texts = [page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))]
    for lesson in ROOT.glob("notebooks/*.ipynb"):
        for cell in json.loads(lesson.read_text())["cells"]:
            source = "".join(cell["source"])
            texts.append(f"```{source}```" if cell["cell_type"] == "code" else source)
    return "\n".join(code for text in texts for _, code in re.findall(r"(`+)(.+?)\1", text, re.S))


SHOWN = set(re.findall(r"\w+", manual()))


def parameters(function):
    """Names, order and plain defaults. Annotations may change."""
    try:
        signature = inspect.signature(
            function.__call__ if isinstance(function, enum.Enum) else function
        )
    except (TypeError, ValueError):
        return ""

    def plain(parameter):
        default = parameter.default
        if default is not parameter.empty and not isinstance(default, int | str | tuple | None):
            default = ...
        return parameter.replace(annotation=parameter.empty, default=default)

    return str(inspect.Signature(list(map(plain, signature.parameters.values()))))


def members(value):
    if inspect.ismodule(value):
        own = (n for n, v in vars(value).items() if getattr(v, "__module__", "") == value.__name__)
        return getattr(value, "__all__", own)
    ours = [base for base in value.__mro__ if base.__module__.startswith("simwarp")]
    fields = [field.name for field in attrs.fields(value)] if attrs.has(value) else []
    return [*fields, *(name for base in ours for name in vars(base))]


def is_called_by_users(name, value):
    """Results, such as a `Report`, are made by simwarp alone, so their constructors may change."""
    if inspect.isclass(value):
        return name.startswith(CONSTRUCTED) and not issubclass(
            value, enum.Enum | Exception | np.ndarray
        )
    return callable(value)


def describe(name, value, seen):
    home = getattr(value, "__module__", None) or getattr(value, "__name__", "")
    ours = home.startswith("simwarp")
    has_members = ours and (inspect.ismodule(value) or inspect.isclass(value))
    yield name + (parameters(value) if ours and is_called_by_users(name, value) else "")
    if has_members and value not in seen:
        seen.add(value)
        as_a_whole = value is Counters or isinstance(value, enum.EnumType)  # by pattern or value
        for member in sorted({*members(value), *getattr(value, "__members__", ())}):
            if (as_a_whole or member in SHOWN) and not member.startswith("_"):
                yield from describe(f"{name}.{member}", getattr(value, member, None), seen)


def flags(name, parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, subparser in action.choices.items():
                yield from flags(f"{name} {command}", subparser)
        else:
            yield from (f"$ {name} {flag}" for flag in action.option_strings)


def interface():
    results = [Run, Sweep, Row, Timing, Counters, Line, Occupancy, DeviceArray]
    results += [Step, Access, Page, Picture]
    others = {kind.__name__: kind for kind in results}
    others |= {formats.__name__: formats, "simwarp.targets.target_names": target_names}
    returned = [line for name, value in others.items() for line in describe(name, value, set())]
    options = [f"option {name}" for name in Settings.__annotations__]
    return [*describe("simwarp", simwarp, set()), *returned, *options, *flags("simwarp", _parser())]


def test_the_public_interface_is_as_pinned():
    assert interface() == PINNED.read_text().splitlines()


def test_the_manual_names_everything_at_the_top_level():
    page = (ROOT / "docs/api.md").read_text()
    assert [name for name in simwarp.__all__ if f"`{name}" not in page] == []


def test_every_name_that_the_manual_imports_or_spells_in_full_is_pinned():
    code, pinned = manual(), {line.partition("(")[0] for line in interface()}
    names = set(re.findall(r"(?<![\w/.-])simwarp(?:\.\w+)+", re.sub(r"(from|-m) \S+", "", code)))
    for module, imported in re.findall(r"from (simwarp[\w.]*) import ([\w, ]+)", code):
        names |= {f"{module}.{name.split()[0]}" for name in imported.split(",")}
    assert sorted(names - pinned) == []


if __name__ == "__main__":
    PINNED.write_text("\n".join(interface()) + "\n")
