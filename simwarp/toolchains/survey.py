"""What a source and the user's headers hold, found before any compiler is chosen.

Only clear evidence counts as host code, since nvcc has other types and macros than NVRTC, for which
kernels may have been written. Both sides of an `#if` count, unless it is plainly false.
"""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

import attrs
from tree_sitter import Node

from simwarp.diagnostics.source import Span
from simwarp.toolchains import syntax
from simwarp.toolchains.headers import HOST_ONLY
from simwarp.toolchains.request import Request

_HOLDS_NO_DIRECTIVE = ("expression", "declarator", "identifier", "literal", "expression_statement")
_ATTRIBUTE = re.compile(
    rb"\b(__align__|__builtin_align__|alignas|__attribute__)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
)
"""The parser takes some of these for a function's name."""
_HOST_TYPE = re.compile(r"thrust|torch|Tensor|Device[A-Z]\w+|(unique|shared)_ptr|mt19937\w*")
_SIMPLE_TEST = re.compile(r"(!?)\s*(?:defined\b)?[\s(]*(\w+)[\s)]*")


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
    has_guard: bool = False
    """Whether anything is under a test of `__CUDACC_RTC__`."""
    names_host_type: bool = False
    """Whether code outside such a test seems to use a header that only nvcc has."""
    foreign_name: Span | None = None
    """The first name that is not ASCII."""
    plain_constexpr: bool = False
    """Whether a `constexpr` function is not marked for the device."""


def _is_guard(node: Node) -> bool:
    return "__CUDACC_RTC__" in syntax.condition(node)


def take_survey(request: Request) -> Survey:
    survey, folders = Survey(), request.flags.folders
    first = "".join(f'#include "{name}"\n' for name in request.flags.first_headers)
    macros = {name.partition("(")[0]: body or "" for name, body in request.flags.macros}
    sources = [(request.file, request.text.encode(), False), (request.file, first.encode(), False)]
    parsed = []
    for file, content, hidden in sources:
        content = _ATTRIBUTE.sub(lambda match: b" " + b"\n" * match[0].count(b"\n"), content)
        root = syntax.parse(content.removeprefix(codecs.BOM_UTF8))
        parsed += [] if hidden else [(file, root)]
        if not (hidden or content.isascii() or survey.foreign_name):
            names = (node for node in syntax.walk(root) if node.type.endswith("identifier"))
            foreign = next((node for node in names if not syntax.text(node).isascii()), None)
            survey.foreign_name = foreign and Span(file, foreign.start_point.row + 1)
        for node in syntax.walk(root, lambda each: not each.type.endswith(_HOLDS_NO_DIRECTIVE)):
            survey.has_guard |= _is_guard(node)
            if node.type in ("preproc_def", "preproc_function_def"):
                name, body = (syntax.text(node.child_by_field_name(f)) for f in ("name", "value"))
                macros[name] = f"{macros.get(name, '')} {body}"
            elif node.type in ("type_definition", "alias_declaration"):
                survey.types |= syntax.declared_names(node)
            elif node.type == "preproc_include":
                guarded = hidden or _is_guarded(node)
                paths = _include(survey, node, file, folders, guarded)
                sources += [(path, survey.headers[path], guarded) for path in paths]
    search = _Search(survey, macros)
    for file, root in parsed:
        if survey.host_code is None and (host := search.host_code(root)):
            survey.host_code = Span(file, host.start_point.row + 1)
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


def _with_aliases(words: Iterable[str], macros: dict[str, str]) -> set[str]:
    """The words, and the macros that stand for them."""
    bodies = {name: re.findall(r"\w+", body) for name, body in macros.items()}
    found = set(words)
    while new := {name for name, body in bodies.items() if not found.isdisjoint(body)} - found:
        found |= new
    return found


class _Search:
    """Looks for host code."""

    def __init__(self, survey: Survey, macros: dict[str, str]) -> None:
        self._survey, self._macros = survey, macros
        self._marks = _with_aliases(syntax.DEVICE_WORDS, macros)
        self._constexpr = _with_aliases(("constexpr", "consteval"), macros)
        self._const = _with_aliases(("const",), macros)
        self._expanded: set[str] = set()

    def host_code(self, root: Node) -> Node | None:
        scopes = [root]
        for scope in scopes:
            for node in syntax.declarations(scope, self._is_left_out):
                if not node.type.startswith("preproc"):
                    scopes += filter(None, [syntax.members(node)])
                    if self._is_host(node, is_member=scope != root):
                        return node
        for node in syntax.walk(root, lambda each: not self._is_left_out(each)):
            if node.type in ("type_identifier", "namespace_identifier"):
                name = syntax.text(node)
                self._survey.names_host_type |= bool(
                    HOST_ONLY.match(name) or _HOST_TYPE.fullmatch(name)
                )
            elif node.type == "function_declarator" and syntax.text(node).startswith("main("):
                return node  # a macro before it may have hidden it from the loop above
        return None

    def _is_left_out(self, node: Node) -> bool:
        parent = node.parent
        if _is_guard(node) or parent is None:
            return _is_guard(node)
        test = _SIMPLE_TEST.fullmatch(syntax.condition(parent))
        if test is None or node == parent.child_by_field_name("alternative"):
            return False
        if test[1] or parent.children[0].type.endswith("ndef"):
            return test[2] == "__CUDACC__"
        return test[2] not in self._macros and not re.match(r"_|CU|[1-9]|true$", test[2])

    def _is_host(self, node: Node, is_member: bool) -> bool:
        head, kind = syntax.head(node), syntax.core(node)
        words = (match[0] for match in re.finditer(r"\w+|{", syntax.text(node)))
        leading = takewhile(lambda word: word != "{" and word not in syntax.DEVICE_WORDS, words)
        if any(self._defines_host_code(word) for word in leading if word in self._macros):
            return True
        if (before := node.prev_sibling) and before.is_error:  # a macro's call may take words along
            head |= set(syntax.text(before).rpartition(")")[2].split())
        if head & self._marks or head & {"typedef", "default", "delete", "using"}:
            return False
        if kind.type not in ("function_definition", "declaration", "field_declaration"):
            return False
        parts = (each for each in kind.children if each != kind.child_by_field_name("body"))
        if any(each.has_error for each in parts) and head.isdisjoint(self._macros):
            return False
        chain = list(syntax.chain(kind.child_by_field_name("declarator")))
        if not chain or syntax.text(chain[-1]) in self._macros:
            return False
        if any(each.type == "qualified_identifier" for each in chain):
            return False  # its declaration tells
        if syntax.function_declarator(node):
            if head & self._constexpr:
                self._survey.plain_constexpr = True
                return False
            has_type = kind.child_by_field_name("type") is not None
            return has_type or is_member or "PYBIND11_MODULE" in head
        if head & self._constexpr or (is_member and "static" not in head) or node.has_error:
            return False
        if chain[0].type == "parenthesized_declarator":  # a macro's call
            return False
        pointers = [each for each in chain if each.type == "pointer_declarator"]
        qualifiers = set(map(syntax.text, pointers[-1].children)) if pointers else head
        return qualifiers.isdisjoint(self._const)

    def _defines_host_code(self, macro: str) -> bool:
        if macro in self._expanded:
            return False
        self._expanded.add(macro)
        body = re.sub(r"\s*##\s*|\\\n", "", self._macros[macro])
        return "{" in body and self.host_code(syntax.parse(body.encode())) is not None
