"""The calls of AMD's kernel library that Triton makes."""

from __future__ import annotations

from typing import NoReturn

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.llvm.lowering import Call, Cells, Lowering, Value, intrinsic
from simwarp.frontend.ptx.printf import print_words
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import HostThread, Operand, Special

_PREFIX = "__ockl_"


@intrinsic(_PREFIX, "get_num_groups get_local_size")
def extent(lowering: Lowering, call: Call, axis: Value) -> Cells:
    name = "nctaid" if call.name.endswith("groups") else "ntid"
    special = Special(f"{name}.{'xyz'[axis.constant % 3]}")
    return (lowering.resize(lowering.value("mov.b32", special), 32, call.type.bits),)


@intrinsic(_PREFIX, "mul_hi_u32 mul_hi_u64")
def high_product(lowering: Lowering, call: Call, a: Value, b: Value) -> Cells:
    return lowering.emit(f"mul.hi.u{call.type.bits}", a.one, b.one)


def _fail(thread: HostThread) -> NoReturn:
    """Only a failed assertion writes to the standard error."""
    text = thread.read_string(thread.inputs[0], thread.inputs[1]).decode(errors="replace")
    condition = text.partition("'")[2].rpartition("', in ")[0] or text.strip()
    thread.fail(Kind.ASSERTION, f"assertion `{condition}` failed")


@intrinsic(_PREFIX, "printf_begin fprintf_stderr_begin")
def begin(lowering: Lowering, call: Call, *_: Value) -> Cells:
    """A message is gathered as its calls are lowered, and is one instruction."""
    handle = lowering.value("mov.b64", 0)
    lowering.messages[handle] = "stderr" in call.name, ()
    return (handle,)


def _append(lowering: Lowering, handle: Value, parts: list[Value], is_last: Value) -> Cells:
    if handle.one not in lowering.messages:
        raise Refusal("the parts of a message must follow each other in a straight line")
    is_error, earlier = lowering.messages[handle.one]
    words: tuple[Operand, ...] = (*earlier, *(c for part in parts for c in lowering.copied(part)))
    if is_last.constant and is_error:
        lowering.emit("trap", *words, detail=_fail)
    elif is_last.constant:
        lowering.emit("printf", *words, detail=print_words)
    following = lowering.value("mov.b64", 0)
    lowering.messages[following] = is_error, words
    return (following,)


@intrinsic(_PREFIX, "printf_append_string_n")
def append_text(
    lowering: Lowering, call: Call, handle: Value, text: Value, length: Value, is_last: Value
) -> Cells:
    is_error, _ = lowering.messages.get(handle.one, (False, ()))
    return _append(lowering, handle, [text, length][: 1 + is_error], is_last)


@intrinsic(_PREFIX, "printf_append_args")
def append_words(
    lowering: Lowering, call: Call, handle: Value, count: Value, first: Value, *rest: Value
) -> Cells:
    *words, is_last = first, *rest
    return _append(lowering, handle, words[: count.constant], is_last)
