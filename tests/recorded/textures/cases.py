"""Random textures and surfaces, each with one instruction and its operands for some threads."""

import zlib
from dataclasses import dataclass, field

import numpy as np

AXES = {"1d": 1, "2d": 2, "3d": 3, "a1d": 1, "a2d": 2, "cube": 3, "acube": 3}
"""Coordinates, apart from the layer."""
FLAT = ("1d", "2d")
FORMS = [
    *(f"tex.{geometry}.v4.f32.f32" for geometry in AXES),
    *(f"tex.{geometry}.v4.u32.s32" for geometry in ("1d", "2d", "3d", "a2d")),
    *(f"tex.level.{geometry}.v4.f32.f32" for geometry in ("1d", "2d", "3d", "a2d", "cube")),
    *(f"tex.grad.{geometry}.v4.f32.f32" for geometry in ("1d", "2d", "3d")),
    *("tex.2d.v4.f32.f32+offset", "tex.2d.v2.f16x2.f32"),
    *("tld4.r.2d.v4.f32.f32", "tld4.b.2d.v4.f32.f32+offset", "tld4.g.a2d.v4.f32.f32"),
    *("suld.b.1d.v2.b32.zero", "suld.b.2d.b32.clamp", "suld.b.3d.v4.b32.clamp"),
    *("suld.b.a1d.b32.zero", "sust.b.2d.b32.zero", "sust.b.a2d.v2.b32.clamp"),
    *("sured.b.add.2d.u32.zero", "sured.b.min.1d.s32.clamp", "sured.p.add.3d.b32.zero"),
]
SPECIAL = [0, -0.0, 1, -1, 0.5, np.inf, -np.inf, np.nan, 1e-40, -1e-40, -1e-9, 1e9, -1e30]
KERNEL = """
.version 8.0
.target sm_90
.address_size 64
.visible .entry probe(.param .u64 object, .param .u64 operands, .param .u64 results) {
.reg .b32 a<12>, r<4>, i, j;
.reg .b64 t, p, q;
ld.param.u64 t, [object]; ld.param.u64 p, [operands]; ld.param.u64 q, [results];
mov.u32 i, %ctaid.x; mov.u32 j, %tid.x; mad.lo.u32 i, i, 32, j;
mad.wide.u32 p, i, 48, p; mad.wide.u32 q, i, 16, q;
ld.global.v4.b32 {a0, a1, a2, a3}, [p];
ld.global.v4.b32 {a4, a5, a6, a7}, [p+16];
ld.global.v4.b32 {a8, a9, a10, a11}, [p+32];
mov.b32 r0, 0; mov.b32 r1, 0; mov.b32 r2, 0; mov.b32 r3, 0;
INSTRUCTION;
st.global.v4.b32 [q], {r0, r1, r2, r3};
ret;
}
"""


@dataclass
class Case:
    geometry: str
    resource: str = "array"
    """Or `mipmapped`, `linear`, `pitched` or `surface`."""
    levels: list = field(default_factory=list)
    """Each by slice, row, column and channel."""
    sampler: dict = field(default_factory=dict)
    columns: list = field(default_factory=list)
    instruction: str = ""

    @property
    def shape(self):
        """As CUDA gives an array's."""
        depth, height, width, _ = self.levels[0].shape
        return width, height * ("1d" not in self.geometry), depth * (self.geometry not in FLAT)

    @property
    def operands(self):
        words = [c.astype("f4" if c.dtype.kind == "f" else "i4").view("u4") for c in self.columns]
        return np.stack(words + [words[0] * 0] * (12 - len(words)), 1)

    @property
    def ptx(self):
        return KERNEL.replace("INSTRUCTION", self.instruction)

    @property
    def is_written(self):
        return self.instruction.startswith(("sust", "sured"))

    @property
    def is_refused(self):
        """By simwarp."""
        is_fetch = self.instruction.startswith("tex.1d.v4.u32.s32")
        return self.sampler.get("seamless") or (is_fetch and self.resource != "linear")

    def vector(self, columns):
        names = [f"a{len(self.columns) + n}" for n in range(len(columns))]
        self.columns += columns
        return "{" + ", ".join(names + names[-1:] * (len(names) == 3)) + "}"


def _floats(random, shape, least, most, signed=True):
    size = np.ldexp(1 + random.random_sample(shape), random.randint(least, most, shape))
    return size * random.choice([-1, 1], shape) if signed else size


def _sprinkled(random, values, specials):
    is_special = random.random_sample(values.shape) < 0.04
    return np.where(is_special, random.choice(specials, values.shape), values)


def _texels(random, dtype, shape, spread):
    if dtype.kind != "f":
        return np.frombuffer(random.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(
            shape
        )
    tiny, huge = float(np.finfo(dtype).tiny), float(np.finfo(dtype).max)
    values = _floats(random, shape, -spread, spread)
    if spread == 2:
        values = _sprinkled(random, values, [*SPECIAL[:8], tiny, tiny / 3, -tiny / 5, huge])
    return values.astype(dtype)


def _extents(random, geometry):
    depth, height, width = (int(n) for n in random.randint(1, [9, 20, 70]))
    if "cube" in geometry:
        return 6 * (depth if geometry == "acube" else 1), height, height
    return depth if geometry not in FLAT else 1, 1 if "1d" in geometry else height, width


def _coordinates(random, extent, normalised, count):
    """Half of them are near where a weight changes."""
    anywhere = random.uniform(-0.6, 1.6, count) * extent
    places = np.where(random.randint(2, size=count), anywhere, np.round(anywhere * 512) / 512)
    return _sprinkled(random, places / (extent if normalised else 1), SPECIAL)


def _surface(random, form, geometry, count):
    case, words = Case(geometry, "surface"), form.split(".")
    elements = int(words[3][1]) if words[3][0] == "v" else 1
    extents = _extents(random, geometry)
    case.levels = [
        _texels(random, np.dtype("i4" if "s32" in words else "u4"), (*extents, elements), 0)
    ]
    used = [2, 1, 0][: AXES[geometry]]
    place = [random.randint(-2, extents[axis] + 2, count) for axis in used]
    layer = [random.randint(0, extents[0] + 1, count)] * (geometry[0] == "a")
    # Threads that meet at an element store the same value.
    values = [np.full(count, random.randint(1 << 30)) for _ in range(elements)]
    place[0] *= 4 * elements if words[1] == "b" else 1
    target = f"[t, {case.vector(layer + place)}]"
    if words[0] == "suld":
        case.instruction = f"{form} {{{', '.join(f'r{n}' for n in range(elements))}}}, {target}"
    else:
        given = case.vector(values)
        case.instruction = f"{form} {target}, {given if words[0] == 'sust' else given[1:-1]}"
    return case


def _sampler(random, dtype, case):
    def coin(odds=0.5):
        return bool(random.random_sample() < odds)

    is_integer = dtype.kind != "f" and (dtype.itemsize == 4 or coin(0.15))
    border = np.float32(random.uniform(-1.2, 1.2, 4)).view("u4")
    sampler = {
        "address_modes": tuple(random.randint(4, size=3).tolist()),
        "normalised_coordinates": case.resource == "mipmapped" or "cube" in case.geometry or coin(),
        "normalised_values": not is_integer,
        "srgb": dtype == "u1" and not is_integer and coin(0.3),
        "filters": not is_integer and coin(0.8),
        "seamless": "cube" in case.geometry and coin(0.3),
        "border": tuple((random.randint(100, size=4) if is_integer else border).tolist()),
    }
    if case.resource == "mipmapped":
        sampler["filters_levels"] = not is_integer and coin(0.8)
        sampler["optimises_trilinear"] = coin()
        sampler["level_bias"] = random.uniform(-1, 1) * coin(0.3)
        sampler["least_level"] = random.uniform(0, 2) * coin(0.2)
        sampler["most_level"] = random.uniform(2, 8)
    return sampler


def _texture(random, form, geometry, count):
    spelling, _, has_offset = form.partition("+")
    case, mode = Case(geometry), spelling.split(".")[1]
    if mode in ("level", "grad"):
        case.resource = "mipmapped"
    elif spelling.startswith("tex.2d") and random.randint(3) == 0:
        case.resource = "pitched"
    elif spelling == "tex.1d.v4.u32.s32" and random.randint(4):
        case.resource = "linear"
    types = ["f4", "f4", "f4", "f2", "f2", "u1", "u1", "i1", "u2", "i2", "u4"]
    dtype, channels = np.dtype(random.choice(types)), random.choice([1, 2, 4])
    sizes = [_extents(random, geometry)]
    while case.resource == "mipmapped" and max(sizes[-1][geometry != "3d" :]) > 1:
        halved = [max(n // 2, 1) for n in sizes[-1]]
        sizes.append((halved[0] if geometry == "3d" else sizes[0][0], *halved[1:]))
    spread = random.choice([1, 2, 3, 9])
    case.levels = [_texels(random, dtype, (*size, channels), spread) for size in sizes]
    case.sampler = _sampler(random, dtype, case)
    extents, axes = sizes[0][::-1][: AXES[geometry]], AXES[geometry]
    normalised = case.sampler["normalised_coordinates"]
    if "cube" in geometry:
        place = [_sprinkled(random, random.uniform(-3, 3, count), SPECIAL[:5]) for _ in extents]
    elif spelling.endswith("s32"):
        place = [random.randint(-1, extent + 1, count) for extent in extents]
    else:
        place = [_coordinates(random, extent, normalised, count) for extent in extents]
    layers = sizes[0][0] // (6 if "cube" in geometry else 1)
    layer = [random.randint(0, layers + 1, count)] * (geometry[0] == "a")
    results = "{r0, r1}" if "f16x2" in form else "{r0, r1, r2, r3}"
    operands = [results, f"[t, {case.vector(layer + place)}]"]
    if mode == "level":
        operands.append(
            case.vector([_sprinkled(random, random.uniform(-1, 6, count), SPECIAL)])[1:-1]
        )
    for _ in range(2 * (mode == "grad")):
        operands.append(case.vector([_floats(random, count, -7, -1) for _ in range(axes)]))
    if has_offset:
        operands.append(case.vector([random.randint(-8, 8, count) for _ in range(axes)]))
    case.instruction = f"{spelling} {', '.join(operands)}"
    return case


def case(form, seed, count):
    random = np.random.RandomState([zlib.crc32(form.encode()), seed])
    geometry = next(word for word in form.split(".") if word in AXES)
    return (_surface if form.startswith("su") else _texture)(random, form, geometry, count)
