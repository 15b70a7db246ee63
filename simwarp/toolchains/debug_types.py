"""The names and types of kernels' parameters, from the debug information of a `-G` form."""

from __future__ import annotations

from simwarp.toolchains import c_types
from simwarp.toolchains.c_types import CType, Member
from simwarp.toolchains.dwarf import Attribute, Dwarf, Entry, Tag, member_offset

_ENCODINGS = {2: "bool", 4: "float", 5: "int", 6: "int", 7: "uint", 8: "uint", 16: "uint"}
_SIXTEEN_BIT_FLOATS = {
    **dict.fromkeys(("__half", "Half"), "float16"),
    **dict.fromkeys(("__nv_bfloat16", "BFloat16"), "bfloat16"),
}
_QUALIFIERS = (Tag.CONST, Tag.VOLATILE, Tag.RESTRICT, Tag.TYPEDEF)


class DebugTypes:
    def __init__(self, ptx: str) -> None:
        self.dwarf = Dwarf(ptx)
        self._entries = self.dwarf.entries
        self._types: dict[Entry, CType] = {}
        self.functions = {
            entry.values[Attribute.LINKAGE_NAME]: entry
            for entry in self._entries.values()
            if entry.tag == Tag.SUBPROGRAM and Attribute.LINKAGE_NAME in entry.values
        }

    def parameters(self, symbol: str) -> list[tuple[str, CType]]:
        children = self.functions[symbol].children
        return [(_name(each), self.type_of(each)) for each in children if each.tag == Tag.PARAMETER]

    def type_of(self, owner: Entry) -> CType:
        entry = self._entries.get(owner.values.get(Attribute.TYPE, -1))
        if entry is None:
            return CType("void", "opaque", 0)
        if entry not in self._types:
            self._types[entry] = self._build(entry)
        return self._types[entry]

    def _build(self, entry: Entry) -> CType:
        name, size = _name(entry), entry.values.get(Attribute.BYTE_SIZE, 0)
        if entry.tag in _QUALIFIERS:
            return self.type_of(entry)
        if entry.tag in (Tag.POINTER, Tag.REFERENCE):
            return c_types.pointer(self.type_of(entry))
        if entry.tag == Tag.ARRAY:
            element, extents = self.type_of(entry), [_extent(each) for each in entry.children]
            for count in reversed(extents):
                element = CType(f"{element.name}[]", "array", count * element.size, None, element)
            return element
        if entry.tag == Tag.ENUMERATION:
            return CType(name, "enum", size, c_types.dtype_named(f"int{8 * size}"))
        if entry.tag == Tag.BASE and (kind := _ENCODINGS.get(entry.values[Attribute.ENCODING])):
            if size < 16:
                return c_types.number(name, "bool" if kind == "bool" else f"{kind}{8 * size}")
            if kind != "float":
                return c_types.wide("unsigned " * (kind == "uint") + "__int128", kind == "int")
        if name in _SIXTEEN_BIT_FLOATS and size == 2:
            return c_types.number(name, _SIXTEEN_BIT_FLOATS[name])
        if entry.tag not in (Tag.STRUCTURE, Tag.CLASS, Tag.UNION) or not size:
            return CType(name or "void", "opaque", size)
        # It is noted before its members are read, since they may point to it.
        built = self._types[entry] = CType(
            name, "union" if entry.tag == Tag.UNION else "struct", size
        )
        built.members = tuple(self._member(each) for each in entry.children if _has_place(each))
        return built

    def _member(self, entry: Entry) -> Member:
        type, values, bits = self.type_of(entry), entry.values, None
        if width := values.get(Attribute.BIT_SIZE):
            # DWARF 2 counts from the most significant bit.
            end = 8 * values.get(Attribute.BYTE_SIZE, type.size) - values[Attribute.BIT_OFFSET]
            bits = range(end - width, end)
        offset = member_offset(values.get(Attribute.MEMBER_LOCATION, 0))
        # The front end turns a base class into a member with such a name.
        return Member("" if _name(entry).startswith("__b_") else _name(entry), offset, type, bits)


def _name(entry: Entry) -> str:
    return str(entry.values.get(Attribute.NAME, ""))


def _extent(subrange: Entry) -> int:
    values = subrange.values
    return int(values.get(Attribute.COUNT, values.get(Attribute.UPPER_BOUND, -1) + 1))


def _has_place(entry: Entry) -> bool:
    is_static = not entry.values.keys().isdisjoint((Attribute.EXTERNAL, Attribute.DECLARATION))
    is_padding = Attribute.BIT_SIZE in entry.values and not _name(entry)
    return entry.tag in (Tag.MEMBER, Tag.INHERITANCE) and not is_static and not is_padding
