"""Takes the host's part out of a preprocessed program, whose host libraries are not there.

What stays is what is marked for the device, and the types and variables that it names. Every line
keeps its number, and a class keeps its data, its virtual functions and so its layout.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from simwarp.toolchains import syntax
from simwarp.toolchains.libraries import is_library

_LINE_MARKER = re.compile(rb'^# \d+ "(.*)"[ \d]*$', re.MULTILINE)
_SPELLINGS = {
    f"__attribute__(({word}))".encode(): f"__{word}__".encode()
    for word in ("global", "device", "host", "constant", "shared", "managed")
}
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_USED_WITHOUT_A_NAME = {*syntax.DEVICE_WORDS, "operator"}
_ALWAYS = ("static_assert_declaration", "ERROR")


def device_part(program: bytes) -> bytes:
    root = syntax.parse(_users_text(program))
    everything = [node for node in syntax.declarations(root) if not node.type.startswith("preproc")]
    edits: list[tuple[Node, bytes]] = []
    unused: dict[Node, set[str]] = {}
    needed = []
    for node in everything:
        head = syntax.head(node)
        if _is_host_function(node):
            edits.append((node, b""))
        elif head & _USED_WITHOUT_A_NAME or node.type in _ALWAYS or {"using", "namespace"} <= head:
            needed.append(node)
        else:
            unused[node] = syntax.declared_names(node)
    while needed:
        named: set[str] = set()
        for node in needed:
            cut = dict(_host_methods(node))
            edits += cut.items()
            inside = syntax.walk(node, lambda each: each not in cut)  # noqa: B023
            named |= {syntax.text(each) for each in inside if _may_name_a_global(each)}
        needed = [node for node, names in unused.items() if not named.isdisjoint(names)]
        for node in needed:
            del unused[node]
    return _edited(program, edits + [(node, b"") for node in unused])


def _users_text(program: bytes) -> bytes:
    """With blanks for line markers and for libraries, and CUDA's words as the user wrote them."""
    users = bytearray(program.translate(_BLANKS))
    markers = list(_LINE_MARKER.finditer(program))
    for marker, end in zip(markers, [*(each.start() for each in markers[1:]), len(program)]):
        if not is_library(marker[1].decode(errors="replace")):
            users[marker.end() : end] = program[marker.end() : end]
    for attribute, word in _SPELLINGS.items():
        users = users.replace(attribute, word.ljust(len(attribute)))
    return bytes(users)


def _may_name_a_global(node: Node) -> bool:
    return not node.child_count and node.type != "field_identifier"


def _is_host_function(node: Node) -> bool:
    if syntax.core(node).type != "function_definition" and not syntax.function_declarator(node):
        return False
    stays = {*syntax.DEVICE_WORDS, "constexpr", "consteval", "typedef", "default", "virtual"}
    head = syntax.head(node)
    return not head & stays and not {"=", "delete"} <= head


def _host_methods(node: Node) -> Iterator[tuple[Node, bytes]]:
    """Each with the text to take its place."""
    body = syntax.members(node)
    if body is None or body.parent is None:
        return
    name = syntax.text([None, *syntax.chain(body.parent.child_by_field_name("name"))][-1])
    for member in syntax.declarations(body):
        if not _is_host_function(member) or syntax.head(member) & {"override", "final"}:
            yield from _host_methods(member)
            continue
        declarator = syntax.function_declarator(member)
        called = syntax.text(declarator and declarator.child_by_field_name("declarator"))
        parameters = declarator and declarator.child_by_field_name("parameters")
        # Having a constructor or a destructor at all bears on a class's layout.
        if called == name and parameters and parameters.named_children:
            yield member, f"{name}(char(*)[{member.start_byte}]);".encode()
        else:
            yield member, f"{called}();".encode() * (called in (name, f"~{name}"))


def _edited(program: bytes, edits: list[tuple[Node, bytes]]) -> bytes:
    """The line markers inside a part that goes stay, as do the directives."""
    pieces, position = [], 0
    for node, replacement in sorted(edits, key=lambda edit: edit[0].start_byte):
        lines = program[node.start_byte : node.end_byte].split(b"\n")
        kept = [line if line.startswith(b"#") else b"" for line in lines]
        pieces += [program[position : node.start_byte], replacement, b"\n".join(kept)]
        position = node.end_byte
    return b"".join([*pieces, program[position:]])
