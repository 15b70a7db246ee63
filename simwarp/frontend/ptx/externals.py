"""The functions that the CUDA driver gives every module."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from simwarp.diagnostics.findings import Kind
from simwarp.engine.heap import ALIGNMENT
from simwarp.frontend.ptx.lowering import Lowering
from simwarp.frontend.ptx.printf import vprintf
from simwarp.frontend.ptx.stack import take_from_stack
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import HostCall, HostThread, Reg, Variable
from simwarp.ir.addresses import LOCAL_WINDOW

EXTERNALS = {
    "vprintf": (1, 2),
    "__assertfail": (0, 5),
    "malloc": (1, 1),
    "free": (0, 1),
    "alloca": (1, 1),
}
"""How many results and parameters each has."""


def call_external(
    lowering: Lowering, name: str, outputs: Sequence[Reg], inputs: Sequence[Reg]
) -> None:
    if (len(outputs), len(inputs)) != EXTERNALS[name]:
        raise Refusal(f"{name} is declared with the wrong parameters")
    if name == "vprintf":
        lowering.emit(lowering.opcode("printf"), outputs, inputs, detail=vprintf)
    elif name == "__assertfail":
        lowering.emit(lowering.opcode("trap"), outputs, inputs, detail=fail_assertion)
    elif name == "alloca":  # NVRTC has no such instruction to compile it to
        take_from_stack(lowering, outputs[0], inputs[0], ALIGNMENT)
        lowering.generic("add.u64", [outputs[0], outputs[0], LOCAL_WINDOW])
    else:
        host_call: HostCall = partial(malloc, lowering.linker.heap) if name == "malloc" else free
        lowering.emit(lowering.opcode(name), outputs, inputs, detail=host_call)


def fail_assertion(thread: HostThread) -> NoReturn:
    condition = thread.read_string(thread.inputs[0]).decode(errors="replace")
    thread.fail(Kind.ASSERTION, f"assertion `{condition}` failed")


def malloc(heap: Variable, thread: HostThread) -> list[int]:
    return [thread.malloc(heap, thread.inputs[0])]


def free(thread: HostThread) -> None:
    if thread.inputs[0]:
        thread.free(thread.inputs[0])
