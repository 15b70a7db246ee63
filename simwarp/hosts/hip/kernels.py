"""Registering and loading device code, and the launches and events that only HIP has."""

from __future__ import annotations

import struct
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.llvm.binary import HipBinary, forms_of
from simwarp.frontend.llvm.kernel import Forms
from simwarp.hosts.cuda import driver_launches, events, functions, launches
from simwarp.hosts.cuda.context import Context, Part
from simwarp.hosts.cuda.driver_modules import Module
from simwarp.hosts.cuda.errors import Error
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.jit import path_in
from simwarp.hosts.cuda.modules import Modules
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.process import BadPointer
from simwarp.hosts.standin.table import Failure, api
from simwarp.toolchains.hip_images import Image, read_image

_WRAPPER, _MAGIC = struct.Struct("<8sQ8x"), b"FPIH\1\0\0\0"
"""What clang registers: a magic number with a version, and the image's address."""
_FENCE_FLAGS = 7 << 29


class _Linked(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self.forms: dict[tuple[Image, ...], Forms] = {}


def _image(cuda: Context, wrapper: int) -> Image:
    _, address = _WRAPPER.unpack(cuda.process.read(wrapper, _WRAPPER.size))
    return read_image(cuda.process.read, address)


def _neighbours(cuda: Context, wrapper: int) -> list[int]:
    """The linker puts the wrappers of a program, or of a library, side by side."""
    found = [wrapper]
    for step in (-_WRAPPER.size, _WRAPPER.size):
        with suppress(BadPointer):
            for address in count(wrapper + step, step):
                if cuda.process.read(address, len(_MAGIC)) != _MAGIC:
                    break
                found.append(address)
    return sorted(found)


def _forms(cuda: Context, wrapper: int) -> Forms:
    own, heap = _image(cuda, wrapper), cuda.part(Modules).heap
    if not own.is_relocatable:
        return forms_of([own], heap)
    everyone = (_image(cuda, each) for each in _neighbours(cuda, wrapper))
    images, linked = tuple(i for i in everyone if i.is_relocatable), cuda.part(_Linked).forms
    if images not in linked:
        linked[images] = forms_of(images, heap)
    return linked[images]


@api("__hipRegisterFatBinary", needs_context=False)
def register_binary(cuda: Context, wrapper: int) -> None:
    cuda.part(Modules).binaries[wrapper] = HipBinary(partial(_forms, cuda, wrapper))


def _load(cuda: Context, result: Pointer, read: Callable[[int, int], bytes], address: int) -> None:
    try:
        image = read_image(read, address)
    except CompileError as error:
        cuda.say(f"the module does not load: {error}")
        raise Failure(Error.INVALID_IMAGE, str(error)) from None
    binary = HipBinary(partial(forms_of, [image], cuda.part(Modules).heap))
    result.set(cuda.part(Handles).add(Module(binary)))


@api("hipModuleLoadData", "hipModuleLoadDataEx")
def load(cuda: Context, result: Pointer, image: int) -> None:
    _load(cuda, result, cuda.process.read, image)


@api("hipModuleLoad")
def load_file(cuda: Context, result: Pointer, path: Pointer) -> None:
    try:
        content = Path(path_in(cuda, path)).read_bytes()
    except OSError as error:
        raise Failure(Error.FILE_NOT_FOUND, f"{error.filename}: {error.strerror}") from None
    _load(cuda, result, lambda start, size: content[start : start + size], 0)


api("hipModuleLaunchKernel", "hipModuleLaunchCooperativeKernel")(driver_launches.launch)
api("hipModuleOccupancyMaxActiveBlocksPerMultiprocessor")(functions.occupancy)


@api("hipOccupancyMaxPotentialBlockSize", "hipModuleOccupancyMaxPotentialBlockSize")
def suggest(
    cuda: Context, grid: Pointer, block: Pointer, handle: int, shared: int, limit: int
) -> None:
    driver_launches.suggest(cuda, grid, block, handle, 0, shared, limit)


@api("hipExtLaunchKernel")
def launch_between_events(
    cuda: Context,
    handle: int,
    grid: Any,
    block: Any,
    arguments: Pointer,
    shared: int,
    stream: int,
    start: int,
    stop: int,
) -> None:
    if start:
        events.record(cuda, start, stream)
    launches.launch(cuda, handle, grid, block, arguments, shared, stream)
    if stop:
        events.record(cuda, stop, stream)


@api("hipEventCreateWithFlags")
def create_event(cuda: Context, result: Pointer, flags: int) -> None:
    """An event orders memory for the whole system, whatever its flags say of fences."""
    events.create_with_flags(cuda, result, flags & ~_FENCE_FLAGS)
