"""Copies, and conversions between address spaces."""

from __future__ import annotations

from simwarp.frontend.ptx.lowering import Lowering, expect_operands, lowers, without_hints
from simwarp.frontend.ptx.syntax import Statement
from simwarp.ir import TYPES, Space, Special
from simwarp.ir.addresses import FIRST_ARGUMENT, FIRST_CONST, PARAM_ADDRESS, SPACING, WINDOWS
from simwarp.ir.types import B64, U64

_SPACES = {space.name.lower(): space for space in Space if space is not Space.GENERIC}
_SPACES["shared::cluster"] = Space.SHARED
_GENERIC_RANGES = {
    **{space: (start, start + SPACING) for space, start in WINDOWS.items()},
    Space.PARAM: (PARAM_ADDRESS, PARAM_ADDRESS + SPACING),
    Space.GLOBAL: (FIRST_ARGUMENT, FIRST_CONST),
    Space.CONST: (FIRST_CONST, 1 << 63),
}


@lowers("mov")
def move(lowering: Lowering, statement: Statement) -> None:
    result, source = expect_operands(statement, 2)
    results, sources = lowering.spread([result]), lowering.spread([source])
    *modifiers, name = statement.words[1:] or ("",)
    type = B64 if name == "b128" else TYPES.get(name)
    if type is None or modifiers not in ([], ["v2"], ["v4"]):
        raise lowering.unsupported()
    if modifiers or name == "b128":
        if name == "b128" and len(sources) == 4:
            words = [lowering.read(each, TYPES["b32"]) for each in sources]
            sources = [lowering.value("pack.b64.b32", *words[at : at + 2]) for at in (0, 2)]
        if name == "b128" and len(results) == 4 and len(sources) == 2:
            for at, half in zip((0, 2), sources):
                lowering.apply(lowering.opcode("unpack.b64.b32"), results[at : at + 2], [half])
            return
        if not len(results) == len(sources) == (int(modifiers[0][1]) if modifiers else 2):
            raise lowering.unsupported()
        # Through copies, since the two vectors may share registers.
        copies = [lowering.value(f"mov.b{type.bits}", lowering.read(s, type)) for s in sources]
        for each, copy in zip(results, copies):
            lowering.assign(each, type, copy)
    elif len(results) == len(sources) == 1:
        lowering.generic(
            f"mov.{name}"
            if type.is_integer or type.is_native_float or type.bits == 1
            else f"mov.b{type.bits}",
            statement.operands,
        )
    else:
        parts = max(len(results), len(sources), 1)
        verb = "pack" if len(results) == 1 else "unpack"
        lowering.generic(f"{verb}.b{type.bits}.b{type.bits // parts}", statement.operands)


@lowers("cvta")
def convert_address(lowering: Lowering, statement: Statement) -> None:
    result, source = expect_operands(statement, 2)
    match without_hints(statement)[0][1:]:
        case [*direction, space, "u64"] if space in _SPACES and direction in ([], ["to"]):
            window = WINDOWS.get(_SPACES[space])
        case _:
            raise lowering.unsupported()
    if space == "param" and not direction:
        lowering.generic("or.b64", [result, source, PARAM_ADDRESS])
    elif window is None:
        lowering.assign(result, U64, source)
    else:
        lowering.generic("add.u64", [result, source, -window if direction else window])


@lowers("isspacep")
def is_in_space(lowering: Lowering, statement: Statement) -> None:
    result, source = expect_operands(statement, 2)
    name = ".".join(without_hints(statement)[0][1:])
    space = _SPACES.get(name)
    if space is None:
        raise lowering.unsupported()
    start, end = _GENERIC_RANGES[space]
    address = lowering.read(source, U64)
    if name == "shared" and lowering.linker.outline.names_clusters:
        own = lowering.value("mapa.u64", address, Special.CLUSTER_CTARANK)
        address = lowering.value(
            "selp.b64", address, 0, lowering.value("setp.eq.u64", own, address)
        )
    distance = lowering.value("add.u64", address, -start)
    lowering.generic("setp.lt.u64", [result, distance, end - start])
