"""What a source and the user's headers hold, found before any compiler is chosen.

Every side of an `#if` counts, and what cannot be told from host code counts as host code. A wrong
guess costs time or gives a compiler's error; it never changes what the source means.
"""

from __future__ import annotations

import codecs
import os
import re
from pathlib import Path

import attrs
from tree_sitter import Node

from simwarp.diagnostics.source import Span
from simwarp.toolchains import syntax
from simwarp.toolchains.request import Request

_HOLDS_NO_DIRECTIVE = ("expression", "declarator", "identifier", "literal", "expression_statement")


@attrs.define
class Survey:
    headers: dict[str, bytes] = attrs.Factory(dict)
    """The user's, by path."""
    own: dict[str, set[str]] = attrs.Factory(dict)
    """The user's files that a name in an `#include` may mean."""
    outside: dict[str, Span] = attrs.Factory(dict)
    """The other names, with where each is first included."""
    guarded: set[str] = attrs.Factory(set)
    """Names that are included under a test of `__CUDACC_RTC__`."""
    types: set[str] = attrs.Factory(set)
    """What `typedef` and `using` declare."""
    host_code: Span | None = None
    """The first."""
    plain_constexpr: bool = False
    """Whether a `constexpr` function is not marked for the device."""


def _is_guard(node: Node) -> bool:
    return "__CUDACC_RTC__" in syntax.condition(node)


def take_survey(request: Request) -> Survey:
    survey, folders = Survey(), request.flags.folders
    first = "".join(f'#include "{name}"\n' for name in request.flags.first_headers)
    macros = {name: body or "" for name, body in request.flags.macros}
    sources = [(request.file, request.text.encode(), False), (request.file, first.encode(), False)]
    parsed = []
    for file, content, hidden in sources:
        root = syntax.parse(content.removeprefix(codecs.BOM_UTF8))
        parsed += [] if hidden else [(file, root)]
        for node in syntax.walk(root, lambda each: not each.type.endswith(_HOLDS_NO_DIRECTIVE)):
            if node.type in ("preproc_def", "preproc_function_def"):
                name, body = (syntax.text(node.child_by_field_name(f)) for f in ("name", "value"))
                macros[name] = f"{macros.get(name, '')} {body}"
            elif node.type in ("type_definition", "alias_declaration"):
                survey.types |= syntax.declared_names(node)
            elif node.type == "preproc_include":
                guarded = hidden or _is_guarded(node)
                paths = _include(survey, node, file, folders, guarded)
                sources += [(path, survey.headers[path], guarded) for path in paths]
    marks = _marks(macros)
    for file, root in parsed:
        _find_host_code(survey, file, root, marks)
    return survey


def _is_guarded(node: Node | None) -> bool:
    while node is not None and not _is_guard(node):
        node = node.parent
    return node is not None


def _include(
    survey: Survey, node: Node, file: str, folders: tuple[str, ...], guarded: bool
) -> list[str]:
    """Notes an `#include`, and gives the headers that it is the first to reach."""
    spelled = syntax.text(node.child_by_field_name("path"))
    if not spelled.startswith(("<", '"')):  # a macro
        return []
    name = spelled[1:-1]
    near = [os.path.dirname(file)] * spelled.startswith('"')
    for folder in (*near, *folders):
        path = os.path.abspath(os.path.join(folder, name))
        if os.path.isfile(path) and os.access(path, os.R_OK):
            survey.own.setdefault(name, set()).add(path)
            if path in survey.headers:
                return []
            survey.headers[path] = Path(path).read_bytes()
            return [path]
    if guarded:
        survey.guarded.add(name)
    else:
        survey.outside.setdefault(name, Span(file, node.start_point.row + 1))
    return []


def _marks(macros: dict[str, str]) -> set[str]:
    """The words that mark a declaration for the device, with the macros that stand for them."""
    bodies = {name.partition("(")[0]: re.findall(r"\w+", body) for name, body in macros.items()}
    marks = set(syntax.DEVICE_WORDS)
    while new := {name for name, body in bodies.items() if not marks.isdisjoint(body)} - marks:
        marks |= new
    return marks


def _find_host_code(survey: Survey, file: str, root: Node, marks: set[str]) -> None:
    scopes = [root]
    for scope in scopes:
        for node in syntax.declarations(scope, _is_guard):
            if survey.host_code is not None:
                return
            if node.type.startswith("preproc"):
                continue
            head, kind = syntax.head(node), syntax.core(node)
            scopes += filter(None, [syntax.members(node)])
            if not marks.isdisjoint(head) or head & {"typedef", "default", "delete", "using"}:
                continue
            if kind.type == "function_definition" or syntax.function_declarator(node):
                is_host = not head & {"constexpr", "consteval"}
                survey.plain_constexpr |= not is_host
            elif kind.type in ("declaration", "field_declaration"):
                is_variable = scope == root or "static" in head
                is_constant = "constexpr" in head or ("const" in head and "*" not in head)
                is_host = is_variable and not is_constant
            else:
                is_host = kind.type in ("ERROR", "expression_statement") and head != {";"}
            if is_host:
                survey.host_code = Span(file, node.start_point.row + 1)
