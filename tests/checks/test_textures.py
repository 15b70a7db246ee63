"""Faults with textures and surfaces, each beside its repaired twin."""

import numpy as np
import pytest

import simwarp
from simwarp.device.options import current_device
from simwarp.device.textures import Shape
from simwarp.diagnostics.findings import Site
from simwarp.diagnostics.source import NOWHERE
from tests.support.textures import Array

SOURCE = """
typedef unsigned long long Object;
extern "C" __global__ void fetch(Object t, float* out, float shift, int channel) {
  float2 texel = tex2D<float2>(t, threadIdx.x + shift, blockIdx.x + 0.5f);
  out[blockIdx.x * blockDim.x + threadIdx.x] = 2 * (channel ? texel.y : texel.x);
}
extern "C" __global__ void update(Object t, Object s, float* out, int reads_back) {
  int x = threadIdx.x, y = blockIdx.x;
  float2 texel = tex2D<float2>(t, x, y);
  surf2Dwrite(make_float2(texel.x + 1, texel.y), s, 8 * x, y);
  __syncthreads();
  if (reads_back) out[y * blockDim.x + x] = tex2D<float2>(t, x, y).x;
}
extern "C" __global__ void paint(Object s, int stride, int first) {
  surf2Dwrite(make_float2(threadIdx.x, 0), s, first + stride * threadIdx.x, blockIdx.x);
}
extern "C" __global__ void chase(Object t, float* out) {
  float x = tex2D<float>(t, 0.5f, 0.5f);
  long long start = clock64();
  for (int i = 0; i < 256; i++) x = tex2D<float>(t, x, 0.5f);
  out[1] = x, out[0] = (clock64() - start) / 256.f;
}
"""
TEXELS = np.arange(4 * 32 * 2, dtype=np.float32).reshape(1, 4, 32, 2)


@pytest.fixture(scope="module")
def kernels():
    return simwarp.load_source(SOURCE, "cuda")


def fetched(kernels, texture, shift=0.5, channel=0, **options):
    out = np.zeros((4, 32), np.float32)
    simwarp.launch(kernels["fetch"], 4, 32, (texture, out, shift, channel), **options)
    return out / 2


def finding(run, *args):
    with pytest.raises(simwarp.KernelError) as raised:
        run(*args)
    return raised.value.findings[0]


def test_only_texels_with_weight_and_channels_in_use_need_values(kernels):
    array = Array(TEXELS, written=np.s_[..., 0])
    texture = array.texture(filters=True)
    assert (fetched(kernels, texture) == TEXELS[0, ..., 0]).all()
    assert finding(fetched, kernels, texture, 0.5, 1).kind == "uninitialized"
    array = Array(np.ones((1, 4, 33, 2), np.float32), written=np.s_[:, :, :32])
    texture = array.texture(filters=True)
    assert (fetched(kernels, texture) == 1).all()
    assert finding(fetched, kernels, texture, 0.75).kind == "uninitialized"


@pytest.mark.usefixtures("either_check")
def test_a_fetch_after_the_same_launch_has_written_is_a_race(kernels):
    array, out = Array(TEXELS), np.zeros(128, np.float32)
    arguments = array.texture(), array.surface(), out
    kernels["update"][4, 32](*arguments, 0)
    assert (array.texels == TEXELS + [1, 0]).all()  # once, though both forms ran
    found = finding(kernels["update"][4, 32], *arguments, 1)
    assert (found.kind, [site.span.line for site in found.sites]) == ("race", [10, 12])
    assert "texture fetch" in found.message


@pytest.mark.parametrize(
    ("stride", "first", "kind"), [(0, 0, "race"), (8, 8, "out-of-bounds"), (0, 4, "misaligned")]
)
def test_a_surface_is_judged_as_memory_is(kernels, stride, first, kind):
    array = Array(TEXELS, written=np.s_[:0])
    kernels["paint"][4, 32](array.surface(), 8, 0)
    assert (fetched(kernels, array.texture()) == np.arange(32)).all()
    assert finding(kernels["paint"][4, 32], array.surface(), stride, first).kind == kind


def test_what_is_no_live_texture_of_the_right_shape(kernels):
    array, memory = Array(TEXELS), current_device().memory
    volume = Array(TEXELS, Shape(32, 4, 1))
    unsuited = array.surface(), volume.texture(), array.texture(is_linear_memory=True)
    for wrong in (0, array.image.address, *unsuited):
        assert finding(fetched, kernels, np.uint64(wrong)).kind == "invalid-operand"
    destroyed, orphaned = array.texture(), array.texture()
    for texture, freed in ((destroyed, memory.find(int(destroyed))), (orphaned, array.allocation)):
        memory.free(freed, lambda: Site.on_host(NOWHERE, "frees it"))
        assert finding(fetched, kernels, texture).kind == "use-after-free"


@pytest.mark.parametrize(
    "options", [{"timing": True}, {"trace": True}, {"workers": 2}, {"nans": True}]
)
def test_every_mode_gives_the_same(kernels, options):
    array = Array(TEXELS)
    found = fetched(kernels, array.texture(filters=True), 1.0, check=False, **options)
    assert (found[:, :31] == TEXELS[0, :, :31, 0] + 1).all()


def test_a_fetch_that_hits_takes_about_as_long_as_on_an_h100(kernels):
    array, out = Array(np.zeros((1, 64, 64, 1), np.float32)), np.zeros(2, np.float32)
    arguments = array.texture(filters=True), out
    simwarp.launch(kernels["chase"], 1, 32, arguments, timing=True, check=False)
    assert out[0] == pytest.approx(130.5, rel=0.1)
