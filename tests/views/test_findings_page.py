"""From a finding to its accesses, on the saved page in a small window."""

import inspect

import numpy as np
import pytest

import simwarp
from simwarp import cuda, views
from tests.support.browser import brightness, is_in_sight


@cuda.jit
def halving(x, out):
    tile = cuda.shared.array(256, np.float32)
    t = cuda.threadIdx.x
    tile[t] = x[t]
    cuda.syncthreads()
    step = 128
    while step > 0:
        if t < step:
            tile[t] += tile[t + step]
        step //= 2
    if t == 0:
        out[0] = tile[0]


def failure(kernel, grid, block, *args, **options):
    with pytest.raises(simwarp.KernelError) as raised:
        simwarp.launch(kernel, grid, block, args, **{"trace": True} | options)
    return raised.value


def texts(page, selector):
    return page.locator(selector).all_text_contents()


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_race_opens_with_both_accesses_the_array_and_the_reason(page, show, theme):
    page.emulate_media(color_scheme=theme)
    show(failure(halving, 1, 256, np.arange(256, dtype=np.float32), np.zeros(1, np.float32)))
    lines, start = inspect.getsourcelines(halving.py_func)
    barrier = start + lines.index("    cuda.syncthreads()\n")
    line = barrier + 4
    first, second = texts(page, ".site")
    # Warp 0 runs ahead, and reads what thread 32 has yet to add x[160] to.
    assert f":{line}: block 0, thread 0 reads tile[32], with the value 32" in first
    assert f":{line}: block 0, thread 32 writes tile[32], with the value 192" in second
    assert texts(page, ".around th")[0] == "tile, in shared memory"
    assert f"barrier at line {barrier}" in page.inner_text(".reason")
    assert "warps 0 and 1" in page.inner_text(".reason")
    assert "warp 1" in page.inner_text("#status")
    assert texts(page, '#lanes tr[data-label="to tile"] .culprit') == ["[32]"]
    assert texts(page, "#shared .culprit") == ["192"]
    for part in (".site", ".around", ".reason", ".help", ".current", "#lanes .culprit", "nav"):
        assert is_in_sight(page.locator(part)), part
    assert page.evaluate("document.documentElement.scrollHeight") == 768
    assert (brightness(page.locator("#source")) < 0.3) == (theme == "dark")

    page.locator(".site").first.click()
    assert "warp 0" in page.inner_text("#status")
    assert texts(page, '#lanes tr[data-label="from tile"] .culprit') == ["[32]"]


@pytest.mark.parametrize("width", [560, 1024, 1366])
@pytest.mark.parametrize("target", ["h100", "mi300x"])
def test_no_lane_is_out_of_sight_to_the_right(page, show, width, target):
    page.set_viewport_size({"width": width, "height": 768})
    x = np.linspace(0, 1e4, 256, dtype=np.float32)
    show(failure(halving, 1, 256, x, x[:1].copy(), target=target))
    lanes = simwarp.get_target(target).warp_size
    assert texts(page, "#lanes .states td") == [str(lane) for lane in range(lanes)]
    boxes = page.locator("html, #lanes, #shared .scroll")
    assert boxes.evaluate_all("all => all.every(box => box.scrollWidth <= box.clientWidth)")


@cuda.jit
def late_blocks(x):
    x[2 + cuda.grid(1)] += 1
    if cuda.blockIdx.x > 2 and cuda.threadIdx.x == 33:
        print("block", cuda.blockIdx.x)
        x[0] = cuda.blockIdx.x


@pytest.mark.parametrize("timing", [False, True])
def test_a_trace_reaches_the_blocks_that_a_finding_names(page, show, capsys, timing):
    x = np.zeros(2 + 5 * 64, np.float32)
    error = failure(late_blocks, 5, 64, x, timing=timing)
    assert (x[2:] == 1).all() and sorted(capsys.readouterr().out.split()) == [*"34", *["block"] * 2]
    assert {block[0] for block, _ in error.report.trace.warps} == {0, 3, 4}
    show(error)
    assert "Blocks run in any order" in page.inner_text(".reason")
    for button, site in zip(page.locator(".site").all(), error.findings[0].sites, strict=True):
        button.click()
        assert f"block {site.block[0]}, warp 1" in page.inner_text("#status")
        assert texts(page, "#lanes .states .culprit") == ["1"]


def test_blocks_that_were_chosen_stay_as_chosen(page, show):
    error = failure(late_blocks, 5, 64, np.zeros(2 + 5 * 64, np.float32), trace={"blocks": 1})
    assert {block[0] for block, _ in error.report.trace.warps} == {1}
    show(error)
    assert all("does not hold this access" in text for text in texts(page, ".site"))


def test_one_click_opens_a_later_finding(page, show):
    @cuda.jit
    def two(x):
        x[0] = cuda.threadIdx.x
        x[1] = cuda.threadIdx.x

    show(failure(two, 1, 64, np.zeros(2, np.float32)))
    page.locator(".finding > button", has_text="x[1]").click()
    assert "x[1] =" in page.inner_text("#source .current")
    assert ["x[1]" in text for text in texts(page, ".site:visible")] == [True, True]


def test_a_race_between_streams_names_blocks_that_this_launch_lacks(page, show):
    @cuda.jit
    def fill(x, first):
        x[cuda.grid(1) + first] = first

    x = cuda.device_array(256, np.int32)
    fill[8, 32, cuda.stream()](x, 0)
    with simwarp.options(trace=True), pytest.raises(simwarp.KernelError) as raised:
        fill[1, 32, cuda.stream()](x, 224)
    cuda.synchronize()
    show(raised.value)
    assert [site.is_enabled() for site in page.locator(".site").all()] == [False, True]
    assert "No stream, event or wait" in page.inner_text(".reason")
    assert "comes first" in views.race(raised.value).title


REDUCTIONS = {
    "halving": "for (int s = 128; s; s /= 2) if (t < s) TILE[t] += TILE[t + s];",
    "interleaved": "for (int s = 1; s < 256; s *= 2) if (t % (2 * s) == 0) TILE[t] += TILE[t + s];",
    "strided": "for (int s=1, i; s < 256; s *= 2) if ((i = 2*s*t) < 256) TILE[i] += TILE[i + s];",
}


def reduction(loop, name="tile", more=""):
    source = f"""__global__ void sum(float* x) {{
        __shared__ float TILE[256];
        int t = threadIdx.x;
        TILE[t] = x[t];
        __syncthreads();
        {REDUCTIONS[loop]}
        if (t == 0) x[0] = TILE[0]; {more}
    }}"""
    pytest.importorskip("cuda.bindings.nvrtc")
    return simwarp.load_source(source.replace("TILE", name))["sum"]


@pytest.mark.parametrize("loop", REDUCTIONS)
def test_a_reduction_without_its_barrier_shows_two_warps(page, show, loop):
    show(failure(reduction(loop), 1, 256, np.ones(256, np.float32)))
    rows = texts(page, ".finding:first-child .around th")[1:]
    assert len({row.split()[2] for row in rows}) == 2
    assert "run in any order" in page.locator(".reason").first.inner_text()


@pytest.mark.slow
def test_names_in_other_scripts_are_as_the_source_has_them(page, show):
    like_an_escape = "__shared__ int cvt_u8f32[1]; cvt_u8f32[0] = t; x[t] = cvt_u8f32[0];"
    error = failure(reduction("halving", "größe_缓冲", like_an_escape), 1, 256, np.ones(256, "f4"))
    assert " größe_缓冲[" in str(error) and " cvt_u8f32" in str(error) and "_u00" not in str(error)
    show(error)
    names = page.locator("#shared table").evaluate_all("all => all.map(each => each.dataset.name)")
    assert "größe_缓冲" in names


@pytest.mark.slow
def test_names_in_a_header_and_with_vowel_signs_are_as_the_source_has_them(tmp_path):
    pytest.importorskip("cuda.bindings.nvrtc")
    kernel = "__global__ void {0}(int* x) {{ __shared__ int {1}; {1} = threadIdx.x; *x = {1}; }}\n"
    (tmp_path / "k.cuh").write_text(kernel.format("included", "буфер"), "utf-8")
    (tmp_path / "k.cu").write_text('#include "k.cuh"\n' + kernel.format("own", "सूची"), "utf-8")
    module = simwarp.load(tmp_path / "k.cu")
    for name, variable in ("included", "буфер"), ("own", "सूची"):
        assert f" of {variable}" in str(failure(module[name], 1, 64, np.zeros(1, np.int32)))


@pytest.mark.parametrize("timing", [False, True])
@pytest.mark.parametrize("fault", ["stream", "host", "undefined"])
def test_running_again_for_the_trace_changes_no_finding_and_no_result(fault, timing):
    pytest.importorskip("cuda.bindings.nvrtc")
    source = "__global__ void k(int* x, int* y) { if (blockIdx.x == 3 && x[0] != 7) y[0] += 1; }"
    kernel = simwarp.load_source(source)["k"]

    def outcome(trace):
        with simwarp.options(device=simwarp.Device(), timing=timing):
            y, one, other = cuda.to_device(np.zeros(1, np.int32)), cuda.stream(), cuda.stream()
            x = (cuda.managed_array if fault == "host" else cuda.device_array)(1, np.int32)
            if fault != "undefined":
                x[0] = 0
                kernel[4, 1, one](x, y)
            if fault == "host":
                x[0] = 1
            with simwarp.options(trace=trace), pytest.raises(simwarp.KernelError) as raised:
                kernel[4, 1, other](x, y)
            with simwarp.options(check=False):
                cuda.synchronize()
                found = [(f.kind, f.message, f.count) for f in raised.value.findings]
                return raised.value.report.trace, (found, y.copy_to_host().tolist())

    trace, again = outcome(True)
    assert ((3, 0, 0), 0) in trace.warps and again == outcome({"blocks": 0})[1]
