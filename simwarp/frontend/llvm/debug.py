"""What the metadata says of the source: its lines, its variables and their types."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

import attrs

from simwarp.diagnostics.source import Span
from simwarp.frontend.llvm.outline import Outline
from simwarp.frontend.llvm.syntax import Routine
from simwarp.frontend.llvm.tokens import MAX_DEPTH, name_in
from simwarp.toolchains import c_types
from simwarp.toolchains.c_types import CType, Member
from simwarp.toolchains.debug_scopes import Local

Node = dict[str, str]
"""The fields of a node, or the items of a list by their places."""
_ALIASES = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
_POINTERS = ("pointer_type", "reference_type", "rvalue_reference_type")
_ENCODINGS = {"float": "float", "signed": "int", "signed_char": "int"}
_BFLOAT16 = ("__bf16", "__hip_bfloat16", "hip_bfloat16")
_VECTOR = re.compile(r"HIP_vector_type<(unsigned )?([a-z ]+), (\d)U?>")
_OPAQUE = CType("", "opaque", 0)


def _number(node: Node, field: str) -> int:
    text = node.get(field, "")
    return int(text) if re.fullmatch(r"[0-9]{1,12}", text) else 0


def _tag(node: Node) -> str:
    return node.get("tag", "").removeprefix("DW_TAG_")


def _well_known(name: str) -> CType | None:
    """As the rules for arguments know it."""
    if name in _BFLOAT16:
        return c_types.number(name, "bfloat16")
    if name == "__hip_bfloat162":
        name = "__nv_bfloat162"
    elif match := _VECTOR.fullmatch(name):
        name = "u" * bool(match[1]) + match[2].replace(" ", "") + match[3]
    return c_types.known_type(name)


class DebugInfo:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._nodes: dict[str | None, Node] = {}
        self._frames: dict[str, tuple[Span, ...]] = {}
        self._types: dict[str | None, CType] = {}

    def _node(self, name: str | None) -> Node:
        if name not in self._nodes:
            line = self._outline.metadata.get(name or "")
            self._nodes[name] = {} if line is None else self._parse(line)
        return self._nodes[name]

    def _parse(self, line: int) -> Node:
        parser, node = self._outline.parser(line), Node()
        while parser.take() not in ("(", "{"):
            pass
        while parser.next not in (")", "}"):
            key = str(len(node))
            if parser.second == ":":
                key = parser.take()
                parser.take()
            node[key] = name_in(parser.next) if parser.next[:1] == '"' else parser.next
            while parser.next not in (",", ")", "}"):
                if parser.accept("|"):
                    node[key] += f" {parser.next}"
                parser.skip()
            parser.accept(",")
        return node

    def _span(self, node: Node, holder: Node) -> Span | None:
        """`holder` has the file."""
        file = self._node(holder.get("file"))
        if not (name := file.get("filename")) or not _number(node, "line"):
            return None
        # A source that is not on disk has a name and no folder.
        folder = file.get("directory", "")
        path = name if folder == "/" and "/" not in name else os.path.join(folder, name)
        return Span(path, _number(node, "line"), _number(node, "column"))

    def frames(self, location: str) -> tuple[Span, ...]:
        """A place, and those at which its function was inlined, innermost first."""
        if location not in self._frames:
            found, node = list[Span | None](), self._node(location)
            while node and len(found) < 10 * MAX_DEPTH:
                found.append(self._span(node, self._node(node.get("scope"))))
                node = self._node(node.get("inlinedAt"))
            self._frames[location] = tuple(filter(None, found))
        return self._frames[location]

    def start(self, routine: Routine) -> Span | None:
        node = self._node(routine.subprogram)
        return self._span(node, node)

    def variable(self, name: str) -> Local:
        node = self._node(name)
        return Local(node.get("name", ""), self._type(node.get("type")), self._span(node, node))

    def lacks_initialiser(self, description: str | None) -> bool:
        """Of a variable of the module. The IR shows none as it shows zeros, so its line decides."""
        node = self._node(self._node(description).get("var"))
        if self._has_constructor(node.get("type")):
            return False
        bare = rf"\b{re.escape(node.get('name', ''))}\s*(\[[^\]]*\]\s*)*[;,]"
        span = self._span(node, node)
        return bool(span and re.search(bare, span.text.partition("//")[0]))

    def _has_constructor(self, type: str | None, depth: int = 0) -> bool:
        node = self._node(type)
        if _tag(node) in (*_ALIASES, "array_type") and depth < MAX_DEPTH:
            return self._has_constructor(node.get("baseType"), depth + 1)
        return "DIFlagNonTrivial" in node.get("flags", "")

    def parameters(self, routine: Routine) -> Iterator[tuple[str, CType, bool]]:
        """The name and the type of each, and whether it is `__restrict__`. Only optimised code
        lists the names here."""
        node = self._node(routine.subprogram)
        locals = map(self._node, self._node(node.get("retainedNodes")).values())
        names = {_number(local, "arg"): local.get("name", "") for local in locals}
        types = list(self._node(self._node(node.get("type")).get("types")).values())
        for number, type in enumerate(types[1:], 1):
            yield names.get(number, ""), self._type(type), self._is_restricted(type)

    def _is_restricted(self, name: str) -> bool:
        node = self._node(name)
        inner = self._node(node.get("baseType")) if _tag(node) in _ALIASES else {}
        return "restrict_type" in (_tag(node), _tag(inner))

    def _type(self, name: str | None, depth: int = 0) -> CType:
        if name not in self._types:
            self._types[name] = _OPAQUE  # for a structure that points to its own kind
            if depth < MAX_DEPTH and (node := self._node(name)):
                self._types[name] = self._new_type(node, depth + 1)
        return self._types[name]

    def _new_type(self, node: Node, depth: int) -> CType:
        tag, name, size = _tag(node), node.get("name", ""), _number(node, "size") // 8
        base = self._type(node.get("baseType"), depth)
        if tag in _ALIASES:
            return base if base.name or not name else attrs.evolve(base, name=name)
        if tag in _POINTERS:
            return c_types.pointer(base if base.size else None)
        if (known := _well_known(name)) and known.size == size:
            return known
        if "encoding" in node and size == 16:
            return c_types.wide(name, node["encoding"] == "DW_ATE_signed")
        if "encoding" in node and size in (1, 2, 4, 8):
            kind = _ENCODINGS.get(node["encoding"].removeprefix("DW_ATE_"), "uint")
            return c_types.number(name, f"{kind if size > 1 else 'uint'}{8 * size}")
        if tag == "enumeration_type" and base.dtype is not None:
            return CType(name, "enum", base.size, base.dtype)
        elements = [self._node(each) for each in self._node(node.get("elements")).values()]
        if tag == "array_type":
            for count in (_number(each, "count") for each in reversed(elements)):
                base = CType(f"{base.name}[{count}]", "array", base.size * count, element=base)
            return attrs.evolve(base, size=size or base.size)
        if tag not in ("structure_type", "class_type", "union_type") or not size:
            return CType(name, "opaque", size)
        members = tuple(
            self._member(each, depth)
            for each in elements
            if _tag(each) in ("member", "inheritance") and not _is_static(each)
        )
        return CType(name, "union" if tag == "union_type" else "struct", size, members=members)

    def _member(self, node: Node, depth: int) -> Member:
        name, type = node.get("name", ""), self._type(node.get("baseType"), depth)
        offset, bits = _number(node, "offset"), _number(node, "size")
        if "DIFlagBitField" in node.get("flags", "") and type.size:
            unit, first = divmod(offset, 8 * type.size)
            return Member(name, unit * type.size, type, range(first, first + bits))
        return Member(name, offset // 8, type)


def _is_static(member: Node) -> bool:
    return "DIFlagStaticMember" in member.get("flags", "")
