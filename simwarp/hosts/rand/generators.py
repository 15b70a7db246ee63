"""Generators, their settings, and the tables that the device API takes."""

from __future__ import annotations

import ctypes

import attrs
import numpy as np

from simwarp.device.streams import Stream
from simwarp.hosts.cuda.boxes import Box, Located, locate
from simwarp.hosts.cuda.context import Call, Context
from simwarp.hosts.cuda.errors import Reported
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.libraries import failing_with, locate_on_host
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.cuda.transfers import issue
from simwarp.hosts.rand import vendor
from simwarp.hosts.standin.declarations import constant, ffi
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api

_NOT_INITIALIZED, _LAUNCH_FAILURE, _PREEXISTING_FAILURE = 101, 201, 202
_DIMENSIONS = 20000
_TABLE_BYTES = {
    "curandGetDirectionVectors32": _DIMENSIONS * 32 * 4,
    "curandGetDirectionVectors64": _DIMENSIONS * 64 * 8,
    "curandGetScrambleConstants32": _DIMENSIONS * 4,
    "curandGetScrambleConstants64": _DIMENSIONS * 8,
}
_SETTINGS = "PseudoRandomGeneratorSeed", "GeneratorOffset", "QuasiRandomGeneratorDimensions"
_DISTRIBUTIONS = (
    *("", "LongLong", "Poisson"),
    *(f"{each}{end}" for each in ("Uniform", "Normal", "LogNormal") for end in ("", "Double")),
)


@attrs.define(eq=False)
class Generator:
    vendors: int
    is_for_host: bool
    stream: int = 0

    @staticmethod
    def of(cuda: Context, handle: int) -> Generator:
        with failing_with(_NOT_INITIALIZED):
            return cuda.part(Handles).get(handle, Generator)


@api("curandCreateGenerator", "curandCreateGeneratorHost", needs_context=False)
def create(cuda: Context, result: Pointer, kind: int) -> None:
    made = vendor.result_of("curandCreateGeneratorHost", kind)
    result.set(cuda.part(Handles).add(Generator(made, cuda.call.name.endswith("Host"))))


@api("curandDestroyGenerator", needs_context=False)
def destroy(cuda: Context, handle: int) -> None:
    with failing_with(_NOT_INITIALIZED):
        generator = cuda.part(Handles).remove(handle, Generator)
    made, generator.vendors = generator.vendors, 0  # a graph may still name it
    vendor.call("curandDestroyGenerator", made)


@api("curandSetStream", needs_context=False)
def set_stream(cuda: Context, handle: int, stream: int) -> None:
    Generator.of(cuda, handle).stream = stream


@api("curandGenerateSeeds", *(f"curandSet{each}" for each in _SETTINGS), needs_context=False)
def configure(cuda: Context, handle: int, value: int = 0) -> None:
    vendor.call(cuda.call.name, Generator.of(cuda, handle).vendors, value)


@api("curandSetGeneratorOrdering", needs_context=False)
def set_ordering(cuda: Context, handle: int, order: int) -> None:
    """The dynamic order is whatever suits a device, and the CPU's generators lack it."""
    is_dynamic = order == constant("CURAND_ORDERING_PSEUDO_DYNAMIC")
    if is_dynamic and not Generator.of(cuda, handle).is_for_host:
        order = constant("CURAND_ORDERING_PSEUDO_DEFAULT")
    configure(cuda, handle, order)


@attrs.frozen
class _Generation:
    call: Call
    generator: Generator
    box: Box
    arguments: tuple[float, ...]

    def fill(self, place: Located | None) -> None:
        numbers = np.empty(self.box.width, np.uint8)
        vendor.call(self.call.name, self.generator.vendors, numbers.ctypes.data, *self.arguments)
        if place:
            place.write(numbers)

    def run(self, cuda: Context, stream: Stream) -> None:
        self.fill(place := locate(cuda, self.call, self.box, "writes", on_device=True))
        issue(cuda, self.call, stream, [], [place])


@api(*(f"curandGenerate{each}" for each in _DISTRIBUTIONS), needs_context=False)
def generate(
    cuda: Context, handle: int, output: Pointer, count: int, first: float = 0, second: float = 0
) -> None:
    """The last two are the distribution's parameters, if it has so many."""
    generator = Generator.of(cuda, handle)
    box = Box(output.address, count * ffi().sizeof(output.item))
    work = _Generation(cuda.call, generator, box, (count, first, second))
    if cuda.fault and not generator.is_for_host:
        raise Reported(_PREEXISTING_FAILURE)
    with failing_with(_LAUNCH_FAILURE):
        if not count:
            work.fill(None)
        elif generator.is_for_host:
            place = locate_on_host(
                cuda, box, "writes", "make the generator with curandCreateGenerator"
            )
            place.read()  # a count that is far too large is found before room is made for it
            work.fill(place)
        else:
            cuda.part(Queues).submit(generator.stream, work)


@api(*_TABLE_BYTES, needs_context=False)
def table(cuda: Context, result: Pointer, which: int = 0) -> None:
    data = ctypes.string_at(vendor.result_of(cuda.call.name, which), _TABLE_BYTES[cuda.call.name])
    result.set(cuda.process.constant(data))


@api("curandGetVersion", needs_context=False)
def version(cuda: Context, result: Pointer) -> None:
    result.set(vendor.result_of("curandGetVersion"))


@api("curandGetProperty", needs_context=False)
def version_part(cuda: Context, which: int, result: Pointer) -> None:
    result.set(vendor.result_of("curandGetProperty", which, place=1))
