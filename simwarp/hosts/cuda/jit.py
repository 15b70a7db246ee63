"""Reads and links the images that a program loads itself, with the driver's options and logs."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import attrs

from simwarp.frontend.binary import Binary
from simwarp.hosts.cuda import images
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.modules import Modules
from simwarp.hosts.standin.declarations import constant, enumerator
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import Failure, NotServed, api

_WALL_TIME, _INFO_LOG, _ERROR_LOG, _GLOBAL_SYMBOLS = 2, 3, 5, 19
"""The option after a log is its size."""
_LAST_IMAGE_TYPE = 2
_NEXT_FILE = "\n// simwarp: the next file of the link\n"
"""What `cuLinkComplete` gives is the files' PTX, with this between them."""


@attrs.frozen
class Jit:
    """A call's options. Those that are not read steer machine code, which simwarp does not run."""

    cuda: Context
    places: dict[int, Pointer]

    @staticmethod
    def of(cuda: Context, count: int, options: Pointer, values: Pointer) -> Jit:
        listed = options.several(count)
        require(all(0 <= each < constant("CU_JIT_NUM_OPTIONS") for each in listed))
        places = (attrs.evolve(values, address=values.address + 8 * n) for n in range(count))
        jit = Jit(cuda, dict(zip(listed, places)))
        if jit._number(_GLOBAL_SYMBOLS):
            raise NotServed("CU_JIT_GLOBAL_SYMBOL_NAMES is not implemented")
        return jit

    def _number(self, option: int) -> int:
        return int(self.places[option].to("unsigned").get()) if option in self.places else 0

    def _log(self, option: int, text: str) -> None:
        if option in self.places and (room := self._number(option + 1)):
            Pointer.of(self.cuda.process, self.places[option].get(), "char").set_text(text, room)
            self.places[option + 1].set(min(len(os.fsencode(text)), room - 1))

    def finish(self, errors: str = "") -> None:
        self._log(_INFO_LOG, "")
        self._log(_ERROR_LOG, errors)
        if _WALL_TIME in self.places:
            self.places[_WALL_TIME].set(0)

    def fail(self, status: int, errors: str) -> Failure:
        """A program that keeps no log would have only a number."""
        if _ERROR_LOG not in self.places:
            self.cuda.say(f"the module does not load: {errors}")
        self.finish(errors)
        return Failure(status, errors)

    def read(self, address: int, read: images.Read | None = None) -> list[str]:
        """The PTX of each file, once NVIDIA's assembler has passed it. What a GPU would load and
        simwarp cannot gives no status, and ends the program."""
        try:
            found = images.read_image(read or self.cuda.process.read, address, self.cuda.target)
        except images.InvalidImage as error:
            raise self.fail(Error.INVALID_IMAGE, str(error)) from None
        texts = [text for whole in found for text in whole.split(_NEXT_FILE)]
        if not all(".version" in text for text in texts):
            raise self.fail(Error.INVALID_IMAGE, "it is neither PTX, a cubin nor a fat binary")
        for text in texts:
            if errors := Binary.assembler_errors(text, self.cuda.target):
                raise self.fail(Error.INVALID_PTX, errors)
        return texts

    def read_bytes(self, content: bytes) -> list[str]:
        def read(start: int, size: int) -> bytes:
            return content[start : start + size].ljust(size, b"\0")

        return self.read(0, read)

    def read_file(self, path: str) -> list[str]:
        try:
            return self.read_bytes(Path(path).read_bytes())
        except OSError as error:
            raise Failure(Error.FILE_NOT_FOUND, f"{error.filename}: {error.strerror}") from None

    def link(self, texts: Sequence[str], status: int = Error.INVALID_PTX) -> Binary:
        binary = images.load_together([texts], self.cuda.part(Modules).heap)
        if missing := binary.undefined_functions():
            raise self.fail(status, f"nothing defines {', '.join(missing)}")
        self.finish()
        return binary


def path_in(cuda: Context, given: Pointer) -> str:
    """The program may have changed its folder."""
    return os.path.join(os.readlink(f"/proc/{cuda.process.pid}/cwd"), given.text())


@attrs.define(eq=False)
class Link:
    jit: Jit
    texts: list[str] = attrs.Factory(list)


@api("cuLinkCreate")
def create(cuda: Context, count: int, options: Pointer, values: Pointer, result: Pointer) -> None:
    result.set(cuda.part(Handles).add(Link(Jit.of(cuda, count, options, values))))


def _link_for(cuda: Context, handle: int, kind: int) -> Link:
    if kind > _LAST_IMAGE_TYPE:
        raise NotServed(
            f"linking {enumerator('CUjitInputType', kind)} is not implemented: give PTX"
        )
    return cuda.part(Handles).get(handle, Link)


@api("cuLinkAddData")
def add_data(cuda: Context, handle: int, kind: int, address: int, size: int) -> None:
    link = _link_for(cuda, handle, kind)
    require(0 < size <= images.MAX_IMAGE_BYTES, f"the image has {size} bytes")
    link.texts += link.jit.read_bytes(cuda.process.read(address, size))


@api("cuLinkAddFile")
def add_file(cuda: Context, handle: int, kind: int, path: Pointer) -> None:
    link = _link_for(cuda, handle, kind)
    link.texts += link.jit.read_file(path_in(cuda, path))


@api("cuLinkComplete")
def complete(cuda: Context, handle: int, image: Pointer, size: Pointer) -> None:
    link = cuda.part(Handles).get(handle, Link)
    link.jit.link(link.texts, Error.UNKNOWN)
    content = _NEXT_FILE.join(link.texts).encode()
    image.set(cuda.process.constant(content))
    size.set_if_given(len(content) + 1)


@api("cuLinkDestroy")
def destroy(cuda: Context, handle: int) -> None:
    cuda.part(Handles).remove(handle, Link)
