"""What the host code of a source shows: a `main`, and results that it drops."""

from __future__ import annotations

import os
from pathlib import Path

from tree_sitter import Node

from simwarp.toolchains.syntax import parse, text, walk


def has_main(file: str) -> bool:
    """False for a file that cannot be read, of which loading it will tell."""
    if not os.path.isfile(file) or not os.access(file, os.R_OK):
        return False
    return defines_main(Path(file).read_bytes())


def defines_main(source: bytes) -> bool:
    nodes = walk(parse(source), lambda node: node.type != "compound_statement")
    declarators = (node for node in nodes if node.type == "function_declarator")
    return any(text(node.child_by_field_name("declarator")) == "main" for node in declarators)


def _is_dropped(node: Node) -> bool:
    """A cast to void is the author's word that the result does not matter, and counts as a use."""
    parent = node.parent
    if parent is None or parent.has_error:
        return False
    if parent.type == "comma_expression":
        return node == parent.child_by_field_name("left") or _is_dropped(parent)
    return parent.type == "expression_statement"


def drops_result(source: str, function: str, line: int) -> bool:
    """Whether the line calls the function, and drops the result of each such call."""

    def is_on_the_line(node: Node) -> bool:
        return bool(node.start_point.row < line <= node.end_point.row + 1)

    calls = [
        node
        for node in walk(parse(source.encode()), is_on_the_line)
        if node.type == "call_expression"
        and is_on_the_line(node)
        and text(node.child_by_field_name("function")).lstrip(":").partition("<")[0] == function
    ]
    return bool(calls) and all(map(_is_dropped, calls))
