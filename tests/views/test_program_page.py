"""A whole program's page: its launches, copies and streams."""

import random
import subprocess
import sys

import pytest

import simwarp
from simwarp.api.program import Program
from simwarp.device import activities
from simwarp.device.children import including_child_processes
from simwarp.views import streams
from tests.support.browser import brightness, is_in_sight

HEAD = """
import numpy as np
from numba import cuda

@cuda.jit
def fill(x, value):
    x[cuda.grid(1)] = value  # </script><img src=x onerror=alert(1)>

@cuda.jit
def double(x):
    x[cuda.grid(1)] *= 2
"""
STREAMS = f"""{HEAD}
one, other = cuda.stream(), cuda.stream()
a, b = cuda.to_device(np.ones(64)), cuda.to_device(np.ones(128))  # <b>bold</b>
fill[2, 32, one](a, 3)
double[4, 32, other](b)
try:
    double[2, 32, other](a)
except Exception:
    pass
cuda.synchronize()
a.copy_to_host()
"""


@pytest.fixture
def run(tmp_path):
    def run(name, source, *options):
        (tmp_path / name).write_text(source, encoding="utf-8")
        command = [sys.executable, "-m", "simwarp", "run", "--html", "run.html", *options, name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert (tmp_path / "run.html").exists(), done.stderr
        assert str(tmp_path) not in (tmp_path / "run.html").read_text(encoding="utf-8")
        return tmp_path / "run.html"

    return run


def layout(page):
    """The name, the stream and the column of each."""
    rows = page.locator("#timeline .stream").all_text_contents()
    found = page.locator("#timeline button").evaluate_all(
        "all => all.map(({ firstChild: name, style }) => "
        "[name.textContent, style.gridRowStart, style.gridColumnStart])"
    )
    return [(name, rows[int(row) - 1], int(column) - 2) for name, row, column in found]


def choose(page, number):
    page.locator("#timeline button").nth(number).click()
    page.wait_for_selector("body[data-ready]")
    return page.inner_text("#activity")


def test_a_script_has_a_timeline_on_which_each_opens(page, show, run):
    show(run("a&b<i>.py", STREAMS))
    assert page.inner_text("h1").startswith("a&b<i>.py3 launches, 3 copies; 1 finding")
    assert layout(page) == [
        ("copy", "default stream", 0),
        ("copy", "default stream", 1),
        ("fill", "stream 1", 2),
        ("double", "stream 2", 2),
        ("double", "stream 2", 3),
        ("copy", "default stream", 4),
    ]
    assert "*= 2" in page.inner_text("#source .current")
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        assert (brightness(page.locator("#timeline")) < 0.3) == (theme == "dark")
        for part in ("#timeline button", ".site", ".reason", ".current", "#lanes .states"):
            assert is_in_sight(page.locator(part)), part

    page.locator(".site").first.click()  # which is in another launch
    page.wait_for_selector("#activity b:text('fill')")
    assert page.inner_text("#source .current").endswith("</script><img src=x onerror=alert(1)>")
    assert page.locator("#timeline .unordered b").all_text_contents() == ["double"] * 2
    shown = choose(page, 1)
    assert "1,024 bytes, host to device" in shown and shown.endswith("# <b>bold</b>")
    assert "It ends before:\n  fill in stream 1, at a&b<i>.py:15" in page.inner_text("#untraced")
    assert page.is_hidden("#source") and page.locator("#timeline .unordered").count() == 0
    assert "grid 4 \N{MULTIPLICATION SIGN} 1" in choose(page, 3)
    assert page.locator('#lanes tr[data-label="to x"] td').all_text_contents()[31] == "[31]"
    assert "512 bytes, device to host" in choose(page, 5)


@pytest.mark.slow
def test_a_long_loop_keeps_its_first_launches_its_findings_and_its_last(page, show, run):
    loop = """
x = cuda.to_device(np.ones(32))
for n in range(2100):
    double[1, 32](x)
    if n == 2050:
        try:
            fill[2, 32](x, 1)
        except Exception:
            pass
"""
    show(run("loop.py", HEAD + loop))
    assert "2,001 launches, 1 copy (100 later ones are not listed)" in page.inner_text("h1")
    assert "fill" in page.inner_text("#activity") and "block 1" in page.inner_text("#status")
    for number, has_steps in ((1, True), (1500, False), (2001, True)):
        assert choose(page, number).startswith("double")
        assert page.is_visible("#source") == has_steps != page.is_visible("#untraced")


PROGRAM = """
__global__ void add(float* x) { x[blockIdx.x * 32 + threadIdx.x] += 1; }
int main() {
    float *x, *host;
    cudaStream_t one, other;
    cudaEvent_t done;
    cudaStreamCreate(&one), cudaStreamCreate(&other), cudaEventCreate(&done);
    cudaMalloc(&x, 512), cudaMallocHost(&host, 512);
    cudaMemset(x, 0, 512);
    add<<<2, 32, 0, one>>>(x);
    cudaEventRecord(done, one);
    add<<<2, 32, 0, one>>>(x + 64);
    cudaStreamWaitEvent(other, done);
    cudaMemcpyAsync(host, x, 512, cudaMemcpyDeviceToHost, other);
    return cudaDeviceSynchronize();
}
"""


@pytest.mark.slow
def test_a_program_in_cuda_has_one_too(page, show, run):
    show(run("streams.cu", PROGRAM, "--timing"))
    assert layout(page) == [
        ("cudaMemset", "default stream", 0),
        ("add", "stream 1", 1),
        ("add", "stream 1", 2),
        ("cudaMemcpyAsync", "stream 2", 2),
    ]
    assert "streams.cu:12: add<<<2, 32, 0, one>>>(x + 64);" in page.inner_text("#activity")
    assert " cycles, from " in page.inner_text("#activity")
    page.locator(".site").last.click()
    page.wait_for_selector("#activity:has-text('512 bytes, device to pinned host')")


@pytest.mark.slow
def test_the_copies_of_pytorch_and_cupy_are_listed(page, show, run):
    pytest.importorskip("torch")
    script = "import cupy, torch\ntorch.ones(8).cuda().cpu()\ncupy.asarray([1.0]).get()"
    show(run("tensors.py", script))
    captions = page.locator("#timeline .copy small").all_text_contents()
    assert captions == ["host to device", "device to host"] * 2
    assert "32 bytes" in (shown := choose(page, 0)) and "tensors.py:2: torch.ones" in shown


@pytest.mark.parametrize("seed", range(5))
def test_the_timeline_has_the_order_of_the_streams(seed):
    """Against the work's own happens-before, for random streams, events and waits."""
    timeline, rng, works = simwarp.Device().timeline, random.Random(seed), []
    queues = [timeline.legacy, *(timeline.stream(blocking=n < 2) for n in range(4))]
    with including_child_processes(lambda: None):
        collect = activities.keep()
        for _ in range(60):
            stream, move = rng.choice(queues), rng.random()
            if move < 0.15:
                timeline.mark(stream, timeline.mark(rng.choice(queues)))
            elif move < 0.2:
                stream.synchronize()
            works.append(timeline.issue(stream))
            activities.note(works[-1], "work", ())
        program = Program("random", 0, activities=collect())
    items = streams.timeline(program.activities, {__file__: "test.py"})["items"]
    before = []
    for work, item in zip(works, items, strict=True):
        before.append({*item["follows"]}.union(*(before[n] for n in item["follows"])))
        assert before[-1] == {n for n, other in enumerate(works) if other.happens_before(work)}
        assert item["column"] == max((items[n]["column"] + 1 for n in before[-1]), default=0)
