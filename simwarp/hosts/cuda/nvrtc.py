"""NVRTC, through NVIDIA's own. What it hands out has line information and carries its source."""

from __future__ import annotations

import os
from collections.abc import Callable

import attrs

from simwarp.hosts.cuda.context import Context, Part
from simwarp.hosts.standin.declarations import ffi
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import Failure, api
from simwarp.toolchains.carried import encoded
from simwarp.toolchains.nvrtc_programs import Made, compile_program

_VERSION = 13, 0
_INVALID_INPUT, _INVALID_PROGRAM = 3, 4
_NAME_AFTER_COMPILATION, _NAME_BEFORE_COMPILATION, _NAME_NOT_VALID = 8, 9, 10
_NO_PRECOMPILED_HEADER = 13
_SUPPORTED = (75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121)


@attrs.define(eq=False)
class Program:
    name: str
    text: str
    headers: dict[str, str]
    expressions: list[str] = attrs.Factory(list)
    made: Made | None = None

    @property
    def result(self) -> Made:
        return self.made or Made()


class Programs(Part):
    """They belong to no device, so a reset leaves them."""

    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self.live: dict[int, Program] = {}


def program_of(cuda: Context, handle: int) -> Program:
    if (found := cuda.part(Programs).live.get(handle)) is None:
        raise Failure(_INVALID_PROGRAM, f"{handle:#x} is not a program")
    return found


def texts_at(cuda: Context, texts: Pointer, count: int) -> list[str]:
    if count < 0:
        raise Failure(_INVALID_INPUT, "the count is negative")
    return [os.fsdecode(cuda.process.text(each)) for each in texts.several(count)]


@api("nvrtcGetErrorString", needs_context=False)
def error_string(cuda: Context, status: int) -> str:
    return str(ffi().typeof("nvrtcResult").elements.get(status, "NVRTC_ERROR unknown"))


@api("nvrtcVersion", needs_context=False)
def version(cuda: Context, major: Pointer, minor: Pointer) -> None:
    major.set(_VERSION[0])
    minor.set(_VERSION[1])


@api("nvrtcGetNumSupportedArchs", needs_context=False)
def count_architectures(cuda: Context, result: Pointer) -> None:
    result.set(len(_SUPPORTED))


@api("nvrtcGetSupportedArchs", needs_context=False)
def list_architectures(cuda: Context, result: Pointer) -> None:
    result.set_several(_SUPPORTED)


@api("nvrtcCreateProgram", needs_context=False)
def create(
    cuda: Context,
    result: Pointer,
    source: Pointer,
    name: Pointer,
    count: int,
    headers: Pointer,
    names: Pointer,
) -> None:
    if not result:
        raise Failure(_INVALID_PROGRAM, "there is no place for the program")
    given = dict(zip(texts_at(cuda, names, count), texts_at(cuda, headers, count)))
    program = Program((name.text() if name else "") or "default_program", source.text(), given)
    cuda.part(Programs).live[id(program)] = program
    result.set(id(program))


@api("nvrtcDestroyProgram", needs_context=False)
def destroy(cuda: Context, handle: Pointer) -> None:
    del cuda.part(Programs).live[id(program_of(cuda, handle.get() if handle else 0))]
    handle.set(0)


@api("nvrtcAddNameExpression", needs_context=False)
def add_expression(cuda: Context, handle: int, expression: Pointer) -> None:
    program = program_of(cuda, handle)
    if program.made:
        raise Failure(_NAME_AFTER_COMPILATION, "the program has been compiled")
    program.expressions.append(expression.text())


@api("nvrtcCompileProgram", needs_context=False)
def compile_it(cuda: Context, handle: int, count: int, options: Pointer) -> None:
    program, folder = program_of(cuda, handle), os.readlink(f"/proc/{cuda.process.pid}/cwd")
    source = program.name, program.text, program.headers, program.expressions
    program.made = compile_program(*source, texts_at(cuda, options, count), folder)
    if program.made.status:
        raise Failure(program.made.status, program.made.log)


@api("nvrtcGetLoweredName", needs_context=False)
def lowered_name(cuda: Context, handle: int, expression: Pointer, result: Pointer) -> None:
    made = program_of(cuda, handle).made
    if made is None or made.status:
        raise Failure(_NAME_BEFORE_COMPILATION, "the program has not been compiled")
    if not (symbol := made.symbols.get(expression.text())):
        raise Failure(_NAME_NOT_VALID, "the expression was not added before compilation")
    result.set(cuda.process.constant(symbol.encode()))


@api("nvrtcGetPCHCreateStatus", needs_context=False)
def precompiled_header_status(cuda: Context, handle: int) -> int:
    program_of(cuda, handle)
    return _NO_PRECOMPILED_HEADER


def _offer(what: str, content: Callable[[Made], bytes]) -> None:
    @api(f"nvrtcGet{what}Size", needs_context=False)
    def size(cuda: Context, handle: int, result: Pointer) -> None:
        result.set(len(content(program_of(cuda, handle).result)))

    @api(f"nvrtcGet{what}", needs_context=False)
    def copy(cuda: Context, handle: int, buffer: Pointer) -> None:
        cuda.process.write(buffer.address, content(program_of(cuda, handle).result))


_offer("PTX", lambda made: made.ptx + b"\0")
_offer("CUBIN", lambda made: made.cubin)
_offer("ProgramLog", lambda made: encoded(made.log) + b"\0")
