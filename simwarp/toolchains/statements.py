"""What the statements of CUDA C++ say, where the code that is made of them does not."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache
from itertools import product

from tree_sitter import Node

from simwarp.toolchains.syntax import chain, parse, text, walk


def _first_line(node: Node) -> int:
    """Of its statement, which is the line that its code is given."""
    while node.parent and not node.type.endswith(("statement", "declaration")):
        node = node.parent
    return node.start_point[0] + 1


def _may_be_harmless(use: Node) -> bool:
    """Whether its line can run without it, or another instance of its template can have set it."""
    node = use
    while outer := node.parent:
        if outer.type == "template_declaration":
            earlier = (each for each in walk(outer) if each.start_byte < use.start_byte)
            return sum(each.type == "identifier" and each.text == use.text for each in earlier) > 1
        chooses = outer.type in ("conditional_expression", "if_statement")
        is_first = node == outer.child_by_field_name("condition" if chooses else "left")
        chooses |= text(outer.child_by_field_name("operator")) in ("&&", "||")
        on_line = outer.type != "if_statement" or outer.start_point[0] == use.start_point[0]
        if chooses and on_line and not is_first:
            return True
        node = outer
    return False


def computing_with(source: str, name: str, line: int) -> int | None:
    """The first line of the statement that, on this line, is sure to compute with the name."""
    around = walk(parse(source.encode()), lambda n: n.start_point[0] < line <= n.end_point[0] + 1)
    for node in around:
        if node.start_point[0] + 1 == line and node.type == "identifier" and text(node) == name:
            user = node.parent
            computes = user is not None and (
                user.type in ("binary_expression", "update_expression", "subscript_argument_list")
                or text(user.child_by_field_name("operator"))
                in ("+=", "-=", "*=", "/=", "|=", "&=", "^=")
            )
            if computes and not _may_be_harmless(node):
                return _first_line(node)
    return None


def _names(node: Node | None) -> set[str]:
    return {text(each) for each in walk(node) if each.type == "identifier"} if node else set()


def _rows_in(function: Node) -> set[tuple[int, str]]:
    named, walked = set[tuple[int, str]](), set[tuple[int, str]]()
    made_from = defaultdict[str, set[str]](set)
    for node in walk(function):
        field = node.child_by_field_name
        if node.type in ("init_declarator", "assignment_expression"):
            target = [*chain(field("declarator") or field("left"))][-1]
            for name in _names(field("value") or field("right")):
                made_from[text(target)] |= {name, *made_from[name]}
        is_subscript = node.type == "subscript_expression"
        is_read = node.type == "pointer_expression" and text(field("operator")) == "*"
        if (base := field("argument")) and (is_subscript or is_read):
            lines = range(_first_line(node), node.end_point[0] + 2)
            if base.type != "subscript_expression":
                through = _names(base) if base.type != "identifier" else made_from[text(base)]
                walked.update(product(lines, through))
            elif is_subscript:
                named.update(product(lines, [text(base.child_by_field_name("argument"))]))
    return named - walked


@lru_cache(maxsize=8)
def subscripted_twice(source: str) -> set[tuple[int, str]]:
    """Each `name[i][j]`, with every line from the start of its statement to its own. Without the
    lines that also reach the array through a cast or a pointer, which may cross its rows."""
    outermost = walk(parse(source.encode()), lambda node: node.type != "compound_statement")
    bodies = (node for node in outermost if node.type == "compound_statement")
    return {row for body in bodies for row in _rows_in(body)}
