"""Texture fetches, as the texture unit's steps around ordinary loads."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.ptx.descriptors import Descriptor, ImageRecord, emit, geometry_in, vector_of
from simwarp.frontend.ptx.lowering import Lowering, expect_operands, lowers
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Pair, Statement, Vector
from simwarp.ir import TYPES, Failure, Imm, Operand, Reg, Type
from simwarp.ir.types import F32, S32
from simwarp.ops.descriptors import ONE, TEXEL_LOADS, axes_of, is_layered

_CHANNELS = "rgba"
_GATHERED = (2, 3, 1, 0)
"""`tld4` goes round its four texels."""
_Level = tuple[ImageRecord, Operand]
"""With its weight."""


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
        is_plain = not self.is_cube and {"level", "grad"}.isdisjoint(statement.words)
        if self._type != "f32" and (self._type != "s32" or not is_plain):
            raise lowering.unsupported()
        linear = (geometry, self._type) == ("1d", "s32")
        self._descriptor = Descriptor(lowering, source, "texture", geometry, linear)
        self._flags, self._route = self._descriptor.flags, "texel"
        count = self._axes + self.is_cube + layered
        given = vector_of(lowering, self._descriptor.coordinates[0], count)
        self._layer = lowering.read(given.pop(0), S32) if layered else None
        self._place: Sequence[Operand] = [lowering.read(each, TYPES[self._type]) for each in given]
        self._face: Operand = Imm(0)
        self._is_row = geometry == "1d" and self._type == "f32"
        if self.is_cube:
            self._face, *self._place = emit(lowering, "tex.face", *self._place)

    def _next(self, count: int, type: Type) -> list[Operand]:
        lowering = self._lowering
        if not self._rest:
            raise Refusal(f"{lowering.spelling} has the wrong number of operands")
        return [lowering.read(each, type) for each in vector_of(lowering, self._rest.pop(0), count)]

    def plain_level(self) -> _Level:
        lowering, descriptor = self._lowering, self._descriptor
        if self._type == "s32":
            return descriptor.image(Imm(0)), Imm(ONE)
        message = (
            f"{lowering.spelling}: a least level of detail between two levels is not supported"
        )
        failure = Failure(Kind.TRAP, message, "give the level, as tex2DLod does")
        emit(lowering, "tex.trap", guard=descriptor.starts_between_levels, detail=failure)
        return descriptor.image(), Imm(ONE)

    def given_levels(self) -> list[_Level]:
        return self._levels(*self._next(1, F32))

    def levels_by_gradients(self) -> list[_Level]:
        lowering = self._lowering
        if self.is_cube:
            raise Refusal(f"{lowering.spelling}: gradients on a cubemap are not supported")
        extent = self._descriptor.image(Imm(0)).extent[: self._axes]
        gradients = [*self._next(self._axes, F32), *self._next(self._axes, F32)]
        return self._levels(
            lowering.value(f"tex.detail.{self._axes}d", *extent, *self._place, *gradients)
        )

    def _levels(self, detail: Operand) -> list[_Level]:
        descriptor = self._descriptor
        found = emit(self._lowering, "tex.levels", self._flags, *descriptor.level_limits, detail)
        return [(descriptor.image(level), weight) for level, weight in zip(found[:2], found[2:])]

    def offsets(self) -> Sequence[Operand]:
        """The last operands."""
        has_offsets = self._rest and isinstance(self._rest[0], Vector)
        offsets = self._next(self._axes, S32) if has_offsets else [Imm(0)] * self._axes
        if self._rest:
            raise Refusal(f"{self._lowering.spelling}: depth comparison is not supported")
        return offsets

    def texels(
        self, level: _Level, offsets: Sequence[Operand], gathers: bool = False
    ) -> list[_Texel]:
        """To the hardware a texture in one dimension is one in two, which it reads at y = 0."""
        lowering, (image, weight), places = self._lowering, level, self._place
        if self._is_row:  # an offset's upper bits spill into y's
            places = [*places, Imm(0)]
            offsets = [*offsets, lowering.value("shr.s32", offsets[0], 4)]
        indices: list[Sequence[Operand]] = [[Imm(0)]] * 3
        fractions = []
        for n, (place, offset) in enumerate(zip(places, offsets)):
            if self._type == "s32":
                indices[n] = emit(lowering, "tex.index", place, image.extent[n], offset)
                continue
            operands = self._flags, place, image.extent[n], image.precision, offset
            along = f"tex.along.{'xyz'[n]}" + ".gather" * gathers
            *indices[n], fraction = emit(lowering, along, *operands)
            fractions.append(fraction)
        if self._layer and self._type == "s32":
            indices[2] = emit(lowering, "tex.index", self._layer, image.extent[2], 0)
        elif self._layer or self.is_cube:
            which = self._layer or Imm(0), self._face, image.extent[2]
            indices[2] = emit(lowering, "tex.layer" + ".cube" * self.is_cube, *which)
        weights: Sequence[Operand] = [weight] * 4
        if fractions and not gathers:
            weights = emit(lowering, f"tex.weights.{len(fractions)}d", weight, *fractions)
        corners = itertools.product(*reversed(indices))
        return [self._load(image, share, each[::-1]) for share, each in zip(weights, corners)]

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

    def blend(self, texels: Sequence[_Texel], channel: str, gathers: bool = False) -> Reg:
        lowering, colour = self._lowering, self._descriptor.border[_CHANNELS.index(channel)]
        border = colour if self._type == "f32" else Imm(0)
        values = [
            lowering.value(f"tex.unpack.{channel}", self._flags, *words, in_border, border)
            for _, words, in_border in texels
        ]
        weights = [texel.weight for texel in texels]
        spelling = f"tex.filter.{channel}.x{len(texels)}" + ".gather" * gathers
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
        levels = texture.given_levels()
    elif "grad" in words:
        levels = texture.levels_by_gradients()
    else:
        levels = [texture.plain_level()]
    offsets = texture.offsets()
    texels = [texel for level in levels for texel in texture.texels(level, offsets)]
    texture.give([texture.blend(texels, channel) for channel in _CHANNELS], words[-2])
    rejoin()


@lowers(*(f"tld4.{channel}" for channel in _CHANNELS))
def gather(lowering: Lowering, statement: Statement) -> None:
    rejoin, words = lowering.branch_on_guard(), statement.words
    if geometry_in(lowering, words) not in ("2d", "a2d", "cube", "acube") or words[-1] != "f32":
        raise lowering.unsupported()
    texture = _Fetch(lowering, statement)
    texels = texture.texels(texture.plain_level(), texture.offsets(), gathers=True)
    values = [texture.blend([texels[each]], words[1], gathers=True) for each in _GATHERED]
    texture.give(values, words[-2])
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
    operands = descriptor.flags, *descriptor.image(Imm(0)).extent
    wanted = lowering.read(level[0], S32) if level else Imm(0)
    lowering.assign(result, S32, lowering.value(spelling, *operands, wanted))
    rejoin()
