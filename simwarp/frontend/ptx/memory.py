"""Loads, stores, atomics, fences and cache hints."""

from __future__ import annotations

from simwarp.frontend.ptx.lowering import Lowering, expect_operands, lowers, without_hints
from simwarp.frontend.ptx.parameters import load_parameter, store_parameter
from simwarp.frontend.ptx.symbols import KernelParameter, Refusal, Slot
from simwarp.frontend.ptx.syntax import Address, Node, Statement
from simwarp.ir.types import B64

_MEMBAR_SCOPES = {"cta": "cta", "gl": "gpu", "sys": "sys"}


def _plain_access(statement: Statement) -> tuple[list[str], list[Node]]:
    words, operands = without_hints(statement)
    if len(operands) != 2:
        raise Refusal(f"{statement.spelling} takes an address and a value")
    return _in_halves([word for word in words[1:] if word != "mmio"]), operands


def _in_halves(words: list[str]) -> list[str]:
    """The op table's widest type has 64 bits."""
    return ".".join("v2.b64" if word == "b128" else word for word in words).split(".")


def _on_stack(words: list[str]) -> list[str]:
    return ["local" if word == "param" else word for word in words]


def _parameter(lowering: Lowering, address: Node) -> tuple[KernelParameter | Slot, int] | None:
    if isinstance(address, Address) and address.base is not None:
        symbol = lowering.names.find(address.base.text)
        if isinstance(symbol, KernelParameter | Slot):
            return symbol, address.offset
    return None


@lowers("ld", "ldu")
def load(lowering: Lowering, statement: Statement) -> None:
    words, (result, address) = _plain_access(statement)
    form = lowering.opcode(".".join(["ld", *words]))
    if "param" in words:
        if named := _parameter(lowering, address):
            load_parameter(lowering, form, result, *named)
            return
        if lowering.unit.parameters_on_stack:
            form = lowering.opcode(".".join(["ld", *_on_stack(words)]))
    lowering.apply(form, [result], [address])


@lowers("st")
def store(lowering: Lowering, statement: Statement) -> None:
    words, (address, source) = _plain_access(statement)
    form = lowering.opcode(".".join(["st", *_on_stack(words)]))
    if "param" not in words:
        lowering.apply(form, [], [address, source])
        return
    parameter, offset = _parameter(lowering, address) or (None, 0)
    if isinstance(parameter, Slot):
        store_parameter(lowering, form, source, parameter, offset)
    elif parameter is None and lowering.unit.parameters_on_stack:
        lowering.apply(form, [], [address, source])
    else:
        raise Refusal("st.param writes only the parameters of calls and functions")


@lowers("atom", "red")
def atomic(lowering: Lowering, statement: Statement) -> None:
    words, operands = without_hints(statement)
    lowering.generic(".".join(_in_halves(words)), operands)


@lowers("fence", "membar")
def fence(lowering: Lowering, statement: Statement) -> None:
    match statement.words:
        case [_, "proxy", kind, *_]:
            spelling = f"fence.proxy.{kind.partition('::')[0]}"
        case ["membar", level] if level in _MEMBAR_SCOPES:
            spelling = f"fence.sc.{_MEMBAR_SCOPES[level]}"
        case words:
            # A fence that is restricted to some memory orders no less as a full one.
            kept = (w for w in words if not w.startswith("sync_restrict"))
            spelling = ".".join(kept)
    lowering.generic(spelling, [])


@lowers("createpolicy")
def create_policy(lowering: Lowering, statement: Statement) -> None:
    """A cache policy is only ever a hint."""
    lowering.assign(expect_operands(statement, 1, 2, 3, 4)[0], B64, 0)


@lowers("prefetch", "prefetchu", "applypriority", "discard", "pmevent", "griddepcontrol")
def hint(lowering: Lowering, statement: Statement) -> None:
    """Changes no value. Launches never overlap, so none has to wait for another."""
