"""Asynchronous copies, mbarriers and tensor maps."""

from __future__ import annotations

from collections.abc import Sequence

from simwarp.engine.async_state import MAX_RANK, TensorMapFields
from simwarp.frontend.ptx.lowering import Lowering, Source, expect_operands, lowers, without_hints
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Address, Name, Node, Statement
from simwarp.ir import Operand, Space, Width
from simwarp.ir.types import PRED, U32

_BYTE_COUNT = "mbarrier::complete_tx::bytes"
_SHORT_WORDS = {
    _BYTE_COUNT: "mbarrier",
    "tile::gather4": "gather4",
    "tile::scatter4": "scatter4",
    "multicast::cluster": "multicast",
    "shared::cluster": "shared",
    "tile": "",
    "cta_group::1": "",
}


def _count(statement: Statement, operands: Sequence[Node], *counts: int) -> None:
    if len(operands) not in counts:
        raise Refusal(f"{statement.spelling} has the wrong number of operands")


def _is_predicate(lowering: Lowering, operand: Node) -> bool:
    register = lowering.register(operand.text) if isinstance(operand, Name) else None
    return register is not None and register.cells[0].width is Width.PRED


@lowers("cp.async.ca", "cp.async.cg")
def copy(lowering: Lowering, statement: Statement) -> None:
    words, operands = without_hints(statement)
    _count(statement, operands, 3, 4)
    destination, source, size = operands[:3]
    sizes = (16,) if "cg" in words else (4, 8, 16)
    if not isinstance(size, int) or size not in sizes:
        raise Refusal(f"{statement.spelling} copies {' or '.join(map(str, sizes))} bytes")
    read: Source = operands[-1]
    if _is_predicate(lowering, operands[-1]):
        lowering.spelling += ".ignore-src"
        read = lowering.value("selp.b32", 0, size, lowering.read(read, PRED))
    elif isinstance(read, int) and not 0 <= read <= size:
        raise Refusal(f"a copy of {size} bytes cannot read {read}")
    if words[3:] != ["shared", "global"]:
        raise lowering.unsupported()
    addresses = [
        lowering.whole_address(destination, Space.SHARED),
        lowering.whole_address(source, Space.GLOBAL),
    ]
    lowering.generic(".".join(words), [*addresses, size, read])


@lowers("cp.async.wait_group", "cp.async.bulk.wait_group")
def wait_group(lowering: Lowering, statement: Statement) -> None:
    (groups,) = expect_operands(statement, 1)
    if not isinstance(groups, int) or groups < 0:
        raise Refusal(f"{statement.spelling} takes a constant number of groups")
    lowering.generic(statement.spelling, [groups])


@lowers("cp.async.bulk.commit_group", "mbarrier.pending_count")
def as_written(lowering: Lowering, statement: Statement) -> None:
    lowering.generic(statement.spelling, statement.operands)


@lowers("cp.async.bulk.prefetch")
def prefetch(lowering: Lowering, statement: Statement) -> None:
    """Changes no value."""


@lowers("mbarrier", "cp.async.mbarrier")
def mbarrier(lowering: Lowering, statement: Statement) -> None:
    words, nodes = without_hints(statement)
    form = lowering.opcode(".".join(words))
    place, operands = len(form.outputs), list[Source](nodes)
    arrives = words[0] == "mbarrier" and not {"arrive", "arrive_drop"}.isdisjoint(words)
    if len(operands) == 2 and arrives and "expect_tx" not in words:
        operands.append(1)
    elif len(operands) == 4 and "try_wait" in words:
        operands.pop()  # how long the thread may be suspended: a hint
    _count(statement, nodes[: len(operands)], *range(place + 1, 4))
    operands[place] = lowering.whole_address(operands[place], form.space)
    lowering.apply(form, operands[:place], operands[place:])


def _bulk_form(lowering: Lowering, words: Sequence[str]) -> tuple[str, Space, Space]:
    """The opcode, and the spaces of the destination and of the source."""
    if "cta_group::2" in words:
        raise Refusal(f"{lowering.spelling}: pairs of blocks are not supported")
    if any(word.startswith("im2col") for word in words):
        raise Refusal(f"{lowering.spelling}: im2col tensor maps are not supported")
    short = [each for word in words if (each := _SHORT_WORDS.get(word, word))]
    spaces = [Space[word.upper()] for word in short if word in ("shared", "global")]
    if len(spaces) != 2 or (spaces[0] is Space.SHARED) != (_BYTE_COUNT in words):
        raise lowering.unsupported()
    return ".".join(short), spaces[0], spaces[1]


def _ranks(words: Sequence[str], operands: list[Node]) -> list[Node]:
    """Takes a multicast's mask off the operands."""
    return [operands.pop()] if operands and "multicast::cluster" in words else []


@lowers("cp.async.bulk", "cp.reduce.async.bulk")
def bulk_copy(lowering: Lowering, statement: Statement) -> None:
    words, operands = without_hints(statement)
    spelling, to, origin = _bulk_form(lowering, words)
    lowering.opcode(spelling)
    ranks = _ranks(words, operands)
    _count(statement, operands, 4 if to is Space.SHARED else 3)
    destination, source, size, *mbarriers = operands
    lowering.generic(
        spelling,
        [
            lowering.whole_address(destination, to),
            lowering.whole_address(source, origin),
            size,
            *(lowering.whole_address(operand, Space.SHARED) for operand in mbarriers),
            *ranks,
        ],
    )


@lowers("cp.async.bulk.tensor", "cp.reduce.async.bulk.tensor")
def tensor_copy(lowering: Lowering, statement: Statement) -> None:
    words, operands = without_hints(statement)
    spelling, to, _ = _bulk_form(lowering, words)
    ranks = _ranks(words, operands)
    _count(statement, operands, 3 if to is Space.SHARED else 2)
    tile, box = operands[:2] if to is Space.SHARED else operands[::-1]
    if not isinstance(box, Address) or not box.rest:
        raise Refusal(f"{statement.spelling} needs [tensor map, {{coordinates}}]")
    lowering.generic(
        spelling,
        [
            lowering.whole_address(tile, Space.SHARED),
            lowering.whole_address(Address(box.base, box.offset), Space.GENERIC),
            *box.rest,
            *(lowering.whole_address(operand, Space.SHARED) for operand in operands[2:]),
            *ranks,
        ],
    )


@lowers("st.async", "red.async")
def store(lowering: Lowering, statement: Statement) -> None:
    words = [word for word in statement.words if word not in ("weak", "relaxed", "cluster")]
    words = ["mbarrier" if word == _BYTE_COUNT else word for word in words]
    form = lowering.opcode(".".join(words))
    destination, value, mbarrier = expect_operands(statement, 3)
    to, signalled = (lowering.whole_address(each, form.space) for each in (destination, mbarrier))
    lowering.apply(form, [], [to, value, signalled])


@lowers("tensormap.replace")
def replace_field(lowering: Lowering, statement: Statement) -> None:
    words, operands = without_hints(statement)
    name = words[3] if words[2:3] == ["tile"] and len(words) > 3 else ""
    kind = dict(field[:2] for field in TensorMapFields._fields_).get(name)
    if kind is None or name == "unused":
        raise lowering.unsupported()
    length, size = getattr(kind, "_length_", 0), 8 if words[-1] == "b64" else 4
    field = getattr(TensorMapFields, name)
    _count(statement, operands, 3 if length else 2)
    axis = operands[1] if length else 0
    if not isinstance(axis, int) or not 0 <= axis < MAX_RANK or field.size != size * (length or 1):
        raise Refusal(f"{statement.spelling} has the wrong type, or a dimension that is not 0 to 4")
    if axis < (length or 1):
        store = lowering.opcode(".".join(["st", *(w for w in words[4:] if w != "b1024")]))
        start = lowering.whole_address(operands[0], store.space)
        place = lowering.value("add.u64", start, field.offset + axis * size)
        lowering.apply(store, [], [place, operands[-1]])


@lowers("tensormap.cp_fenceproxy")
def publish(lowering: Lowering, statement: Statement) -> None:
    """The warp copies a map to global memory together, four bytes a lane."""
    destination, source, size = expect_operands(statement, 3)
    if size != 128:
        raise Refusal("a tensor map has 128 bytes")
    lane = lowering.value("mul.wide.u32", lowering.read(Name("%laneid"), U32), 4)

    def word_of(start: Node, space: Space) -> Operand:
        return lowering.value("add.u64", lowering.whole_address(start, space), lane)

    word = lowering.value("mov.b32", 0)
    lowering.generic("bar.warp.sync", [0xFFFF_FFFF])
    lowering.generic("ld.shared.b32", [word, word_of(source, Space.SHARED)])
    lowering.generic("st.global.b32", [word_of(destination, Space.GLOBAL), word])
    lowering.generic("bar.warp.sync", [0xFFFF_FFFF])
