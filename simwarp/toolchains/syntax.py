"""Declarations in CUDA C++, as tree-sitter parses them. It knows no types and expands no macros."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

DEVICE_WORDS = frozenset({"__global__", "__device__", "__constant__", "__shared__", "__managed__"})
CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
_BRACES = ("compound_statement", "field_declaration_list", "initializer_list")
_CONDITIONALS = ("preproc_if", "preproc_ifdef", "preproc_elif", "preproc_elifdef", "preproc_else")


@cache
def _language() -> Language:
    return Language(tree_sitter_cuda.language())


def parse(source: bytes) -> Node:
    return Parser(_language()).parse(source).root_node


def text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def walk(node: Node, enter: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """The node and those inside it, in order, but for what is inside those not to `enter`."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if enter(node):
            waiting += reversed(node.children)


def head(node: Node) -> set[str]:
    """The tokens of a declaration, outside its braces."""
    inside = walk(node, lambda each: each.type not in _BRACES)
    return {text(each) for each in inside if not each.child_count}


def condition(node: Node) -> str:
    """What an `#if` or its like tests; nothing for another node."""
    if node.type not in _CONDITIONALS:
        return ""
    return text(node.child_by_field_name("condition") or node.child_by_field_name("name"))


def declarations(scope: Node, skip: Callable[[Node], bool] = lambda _: False) -> Iterator[Node]:
    """Those of a file or a class, through namespaces, `extern "C"` and every side of an `#if`."""
    tested = scope.child_by_field_name("condition") or scope.child_by_field_name("name")
    for node in scope.named_children:
        body = node.child_by_field_name("body")
        if node.type == "comment" or node == tested or skip(node):
            continue
        if node.type in _CONDITIONALS:
            yield from declarations(node, skip)
        elif body is not None and body.type == "declaration_list":
            yield from declarations(body, skip)
        else:
            yield node


def core(node: Node) -> Node:
    """Without `template <...>`, `extern "C"` or `friend` before it."""
    wrappers = ("template_declaration", "linkage_specification", "friend_declaration")
    while node.type in wrappers and node.named_children:
        node = node.named_children[-1]
    return node


def members(node: Node) -> Node | None:
    """The body of the class that a declaration defines."""
    node = core(node)
    kind = node if node.type in CLASSES else node.child_by_field_name("type")
    return kind.child_by_field_name("body") if kind is not None and kind.type in CLASSES else None


def chain(declarator: Node | None) -> Iterator[Node]:
    """A declarator and those inside it, down to the name."""
    while declarator is not None:
        yield declarator
        inner = declarator.child_by_field_name("declarator")
        if declarator.type in ("reference_declarator", "parenthesized_declarator"):
            inner = declarator.named_children[-1] if declarator.named_children else None
        elif declarator.type in ("qualified_identifier", "template_function", "template_type"):
            inner = declarator.child_by_field_name("name")
        declarator = inner


def function_declarator(node: Node) -> Node | None:
    """The part with the parameters, if the declaration is of a function."""
    for each in chain(core(node).child_by_field_name("declarator")):
        inner = each.child_by_field_name("declarator")
        if each.type.endswith("function_declarator"):
            return None if inner and inner.type == "parenthesized_declarator" else each
    return None


def declared_names(node: Node) -> set[str]:
    node = core(node)
    kind = node.child_by_field_name("type")
    named = [*node.children_by_field_name("declarator"), node.child_by_field_name("name")]
    for specifier in (node, kind):
        body = specifier.child_by_field_name("body") if specifier else None
        if specifier and body and specifier.type.endswith("_specifier"):
            named.append(specifier.child_by_field_name("name"))
            values = [each for each in body.named_children if each.type == "enumerator"]
            named += [value.child_by_field_name("name") for value in values]
    if node.type == "using_declaration":
        named += node.named_children[-1:]
    return {text([*chain(each)][-1]) for each in named if each is not None}


class Written(NamedTuple):
    """A parameter of a kernel."""

    name: str = ""
    is_restricted: bool = False
    type: str = ""


def written_parameters(source: str, function: str, count: int) -> list[Written]:
    """Empty ones unless the source defines such a function in only one way."""
    found = {each for each in _definitions(source).get(function, ()) if len(each) == count}
    return list(found.pop()) if len(found) == 1 else [Written()] * count


def _written(parameter: Node) -> Written:
    name = min(declared_names(parameter), default="")
    declarators = list(chain(parameter.child_by_field_name("declarator")))
    pointers = [each for each in declarators if each.type == "pointer_declarator"]
    words = {text(word) for pointer in pointers[-1:] for word in pointer.children}
    is_restricted = not words.isdisjoint(("__restrict__", "__restrict"))
    base = parameter.child_by_field_name("type")
    is_plain = base is not None and len(declarators) <= len(pointers) + 1
    type = text(base) + "*" * len(pointers) if base and is_plain else ""
    return Written(name * name.isidentifier(), is_restricted, type)


@lru_cache(maxsize=8)
def _definitions(source: str) -> dict[str, list[tuple[Written, ...]]]:
    found: dict[str, list[tuple[Written, ...]]] = {}
    for node in declarations(parse(source.encode())):
        declarator = function_declarator(node)
        listed = declarator and declarator.child_by_field_name("parameters")
        if listed and core(node).type == "function_definition" and "__device__" not in head(node):
            parameters = (each for each in listed.named_children if each.type != "comment")
            name = text([*chain(declarator)][-1])
            found.setdefault(name, []).append(tuple(map(_written, parameters)))
    return found
