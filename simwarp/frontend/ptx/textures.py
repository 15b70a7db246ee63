"""Texture fetches, as the texture unit's steps around ordinary loads."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from simwarp.frontend.ptx.descriptors import Descriptor, ImageRecord, emit, geometry_in, vector_of
from simwarp.frontend.ptx.lowering import Lowering, expect_operands, lowers
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Pair, Statement, Vector
from simwarp.ir import TYPES, Imm, Operand, Reg, Type
from simwarp.ir.types import F32, S32
from simwarp.ops.descriptors import ONE, TEXEL_LOADS, axes_of, is_layered

_CHANNELS = "rgba"
_GATHERED = (2, 3, 1, 0)
"""`tld4` goes round its four texels."""


class _Texel(NamedTuple):
    weight: Operand
    words: Sequence[Reg]
    in_border: Reg


class _Fetch:
    def __init__(self, lowering: Lowering, statement: Statement) -> None:
        self.result, source, *self._rest = expect_operands(statement, 2, 3, 4, 5, 6)
        if isinstance(self.result, Pair):
            raise Refusal(f"{statement.spelling}: sparse textures are not supported")
        self._lowering, geometry = lowering, geometry_in(lowering, statement.words)
        self._type, self._axes = statement.words[-1], axes_of(geometry)
        self.is_cube, layered = geometry.endswith("cube"), is_layered(geometry)
        if self._type != "f32" and (self._type != "s32" or self.is_cube):
            raise lowering.unsupported()
        self._descriptor = Descriptor(lowering, source, "texture", geometry)
        self._flags, self._route = self._descriptor.flags, "texel"
        count = self._axes + self.is_cube + layered
        given = vector_of(lowering, self._descriptor.coordinates[0], count)
        self._layer = lowering.read(given.pop(0), S32) if layered else None
        self._place: Sequence[Operand] = [lowering.read(each, TYPES[self._type]) for each in given]
        self._face: Operand = Imm(0)
        if self.is_cube:
            self._face, *self._place = emit(lowering, "tex.face", *self._place)

    def _next(self, count: int, type: Type) -> list[Operand]:
        lowering = self._lowering
        if not self._rest:
            raise Refusal(f"{lowering.spelling} has the wrong number of operands")
        return [lowering.read(each, type) for each in vector_of(lowering, self._rest.pop(0), count)]

    def given_detail(self) -> Operand:
        (level,) = self._next(1, TYPES[self._type])
        return level if self._type == "f32" else self._lowering.value("cvt.rn.f32.s32", level)

    def detail_from_gradients(self) -> Operand:
        if self.is_cube:
            raise Refusal(f"{self._lowering.spelling}: gradients on a cubemap are not supported")
        extent = self._descriptor.image().extent[: self._axes]
        gradients = [*self._next(self._axes, F32), *self._next(self._axes, F32)]
        return emit(self._lowering, f"tex.detail.{self._axes}d", *extent, *gradients)[0]

    def offsets(self) -> Sequence[Operand]:
        """The last operands."""
        has_offsets = self._rest and isinstance(self._rest[0], Vector)
        offsets = self._next(self._axes, S32) if has_offsets else [Imm(0)] * self._axes
        if self._rest:
            raise Refusal(f"{self._lowering.spelling}: depth comparison is not supported")
        return offsets

    def levels(self, detail: Operand) -> list[tuple[ImageRecord, Operand]]:
        """Each with its weight."""
        descriptor = self._descriptor
        found = emit(self._lowering, "tex.levels", self._flags, *descriptor.level_limits, detail)
        return [(descriptor.image(level), weight) for level, weight in zip(found[:2], found[2:])]

    def first_level(self) -> tuple[ImageRecord, Operand]:
        return self._descriptor.image(), Imm(ONE)

    def texels(
        self, image: ImageRecord, weight: Operand, offsets: Sequence[Operand], gathers: bool = False
    ) -> list[_Texel]:
        lowering, ending = self._lowering, ".gather" * gathers + f".{self._type}"
        axes = [
            emit(lowering, f"tex.along.{axis}{ending}", self._flags, *operands)
            for axis, *operands in zip("xyz", self._place, image.extent, offsets)
        ]
        indices: list[Sequence[Operand]] = [axis[: 1 + (self._type == "f32")] for axis in axes]
        indices += [[Imm(0)]] * (3 - self._axes)
        if self._layer or self.is_cube:
            which = self._layer or Imm(0), self._face, image.extent[2]
            indices[2] = emit(lowering, "tex.layer" + ".cube" * self.is_cube, *which)
        weights: Sequence[Operand] = [weight] * 4
        if self._type == "f32" and not gathers:
            fractions = (axis[2] for axis in axes)
            weights = emit(lowering, f"tex.weights.{self._axes}d", weight, *fractions)
        places = itertools.product(*reversed(indices))
        return [self._load(image, share, place[::-1]) for share, place in zip(weights, places)]

    def _load(self, image: ImageRecord, weight: Operand, place: Sequence[Operand]) -> _Texel:
        lowering = self._lowering
        layout = self._flags, image.address, image.pitch, image.extent[1]
        address, *rest, in_border = emit(lowering, "tex.texel", *layout, weight, *place)
        words = rest[len(TEXEL_LOADS) :]
        for load, guard in zip(TEXEL_LOADS, rest):
            form = lowering.opcode(f"ld.{self._route}.{load}")
            lowering.builder.emit(form, address, outputs=words[: len(form.outputs)], guard=guard)
        self._route = "neighbour"
        return _Texel(weight, words, in_border)

    def blend(self, texels: Sequence[_Texel], channel: str) -> Reg:
        lowering, border = self._lowering, self._descriptor.border[_CHANNELS.index(channel)]
        values = [
            lowering.value(f"tex.unpack.{channel}", self._flags, *words, in_border, border)
            for _, words, in_border in texels
        ]
        weights = [texel.weight for texel in texels]
        spelling = f"tex.filter.{channel}.x{len(texels)}"
        return lowering.value(spelling, self._flags, *weights, *values)

    def give(self, values: Sequence[Reg], type: str) -> None:
        lowering = self._lowering
        if type == "f16":
            values = [lowering.value("cvt.rn.f16.f32", each) for each in values]
        elif type == "f16x2":
            values = [lowering.value("cvt.rn.f16x2.f32", *values[n : n + 2][::-1]) for n in (0, 2)]
        elif type not in ("f32", "u32", "s32"):
            raise lowering.unsupported()
        for result, value in zip(vector_of(lowering, self.result, len(values)), values):
            lowering.assign(result, TYPES[type], value)


@lowers("tex")
def fetch(lowering: Lowering, statement: Statement) -> None:
    rejoin, words = lowering.branch_on_guard(), statement.words
    texture = _Fetch(lowering, statement)
    if "level" in words:
        levels = texture.levels(texture.given_detail())
    elif "grad" in words:
        levels = texture.levels(texture.detail_from_gradients())
    else:
        levels = [texture.first_level()]
    offsets = texture.offsets()
    texels = [texel for level in levels for texel in texture.texels(*level, offsets)]
    texture.give([texture.blend(texels, channel) for channel in _CHANNELS], words[-2])
    rejoin()


@lowers(*(f"tld4.{channel}" for channel in _CHANNELS))
def gather(lowering: Lowering, statement: Statement) -> None:
    rejoin, words = lowering.branch_on_guard(), statement.words
    if geometry_in(lowering, words) not in ("2d", "a2d", "cube", "acube") or words[-1] != "f32":
        raise lowering.unsupported()
    texture = _Fetch(lowering, statement)
    texels = texture.texels(*texture.first_level(), texture.offsets(), gathers=True)
    texture.give([texture.blend([texels[each]], words[1]) for each in _GATHERED], words[-2])
    rejoin()


@lowers("txq", "suq")
def query(lowering: Lowering, statement: Statement) -> None:
    mnemonic, *words = statement.words
    at_level = words[:1] == ["level"]
    result, source, *level = expect_operands(statement, 2 + at_level)
    spelling = ".".join(["tex.query", *words[at_level:]])
    lowering.opcode(spelling)
    rejoin = lowering.branch_on_guard()
    descriptor = Descriptor(lowering, source, "texture" if mnemonic == "txq" else "surface")
    operands = descriptor.flags, *descriptor.image().extent
    wanted = lowering.read(level[0], S32) if level else Imm(0)
    lowering.assign(result, S32, lowering.value(spelling, *operands, wanted))
    rejoin()
