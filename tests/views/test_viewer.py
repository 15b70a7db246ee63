from pathlib import Path

import numpy as np
import pytest

import simwarp
from simwarp import cuda, views
from tests.support.traced_kernels import (
    blocked_to_striped,
    branches,
    each_width,
    line_of,
    run_branches,
    run_exchange,
    traced,
)


def current(page):
    return page.locator("#source .current").inner_text()


def row(page, label):
    return page.locator(f'#lanes tr[data-label="{label}"] td').all_text_contents()


def active(page):
    return [int(text) for text in page.locator("#lanes td.active").all_text_contents()]


def run_to(page, kernel, text):
    page.locator("#source div").nth(line_of(kernel, text) - 1).click()


@each_width
def test_it_steps_forwards_and_backwards_through_lanes_and_variables(page, show, target, size):
    show(run_branches(target))
    assert "lane = cuda.threadIdx.x" in current(page)
    assert active(page) == list(range(size))
    assert page.is_disabled("#back")
    for _ in range(4):
        page.click("#forward")
    assert "value = lane * 10" in current(page)
    assert active(page) == list(range(0, 28, 2))
    assert f"14 active, 14 waiting, {size - 28} exited" in page.inner_text("#status")
    assert row(page, "value")[:4] == ["0", "0", "20", "0"]
    page.keyboard.press("ArrowLeft")
    assert "if lane % 2 == 0" in current(page)
    assert row(page, "value") == ["0"] * 28 + [""] * (size - 28)
    run_to(page, branches, "-lane")
    assert row(page, "value")[:4] == ["1", "-1", "21", "-3"]
    page.keyboard.press("End")
    assert row(page, "value")[27] == "273"
    assert row(page, "to out")[:29] == [f"[{n}]" for n in range(28)] + [""]
    assert page.is_disabled("#forward")


def test_it_steps_by_instruction(page, show):
    report = run_branches()
    show(report)
    page.select_option("#unit", "instruction")
    page.keyboard.press("Home")
    assert page.inner_text("#count") == f"1 of {len(report.trace)}"
    store = report.trace.steps(action="store")[0]
    page.locator("#position").fill(str(store.index))
    assert row(page, store.instruction.text)[:3] == ["1", "-1", "21"]


def test_shared_memory_fills_and_empties(page, show):
    x = np.arange(128, dtype=np.float32) + 0.5
    show(traced(blocked_to_striped, x, x.copy()))
    cells = page.locator('table[data-name="tile"] tr:not(.numbers) td')
    run_to(page, blocked_to_striped, "tile[lane * 4 + item] =")
    assert cells.all_text_contents()[:6] == ["0.5", "NaN", "NaN", "NaN", "4.5", "NaN"]
    assert page.locator("td.written").all_text_contents() == [str(v) for v in x[::4]]
    run_to(page, blocked_to_striped, "out[item")
    assert page.locator("td.read").all_text_contents() == [str(v) for v in x[:32]]
    page.click("#first")
    assert set(cells.all_text_contents()) == {"NaN"}


def test_it_switches_warps_and_says_when_the_trace_was_cut(page, show):
    out = np.zeros(64, np.int32)
    show(simwarp.launch(branches, 1, 64, (out,), trace=True))
    assert page.is_hidden("#notice")
    page.select_option("#warp", label="block 0, warp 1")
    assert row(page, "lane") == [str(n) for n in range(32, 64)]
    show(run_branches(trace={"cap": 5}))
    assert "cut at its cap, after 5 steps" in page.inner_text("#notice")


def test_values_of_every_type_read_as_in_python(page, show):
    @cuda.jit
    def kernel(out):
        n = cuda.threadIdx.x
        small, odd, half = np.int8(-n), n % 2 == 1, np.float16(n) / np.float16(4)
        z, single, constant = complex(n, -1.5), np.float32(n) / np.float32(10), -2.5
        out[n] = small + odd + half + z.real + single + constant

    show(traced(kernel, np.zeros(32)))
    page.click("#last")
    shown = [row(page, name)[3] for name in ("small", "odd", "half", "z", "single", "constant")]
    assert shown == ["-3", "T", "0.75", "3-1.5j", "0.3", "-2.5"]


def test_a_finding_leads_to_its_step(page, show):
    @cuda.jit
    def kernel(x):
        x[cuda.threadIdx.x] = 1

    with pytest.raises(simwarp.KernelError) as raised:
        simwarp.launch(kernel, 1, 64, (np.zeros(40, np.float32),), trace=True, check=False)
    show(raised.value)
    assert "out-of-bounds" in page.inner_text(".finding")
    page.click(".finding button")
    assert "warp 1" in page.inner_text("#status")
    assert row(page, "to x")[8] == "[40]"


def test_the_users_text_stays_text_inline_too(page):
    @cuda.jit
    def kernel(x):
        x[0] = 1  # </script><!-- <img src=x onerror="alert(1)"> &amp; 'é' </iframe>

    report = simwarp.launch(kernel, 1, 1, (np.zeros(1),), trace=True)
    page.set_content(views.viewer(report)._repr_html_())
    frame = page.frame_locator("iframe")
    comment = """# </script><!-- <img src=x onerror="alert(1)"> &amp; 'é' </iframe>"""
    assert frame.locator("#source .current").inner_text().endswith(comment)
    assert frame.locator("img").count() == page.locator("img").count() == 0


@pytest.mark.parametrize("name", ["timed", "untimed"])
def test_a_trace_of_the_first_release_steps_to_its_end(page, show, name):
    trace = simwarp.Trace.load(Path(__file__).parents[1] / "stored" / "0.1.0" / f"{name}.trace")
    show(trace)
    page.select_option("#warp", "all")
    page.select_option("#unit", "instruction")
    page.keyboard.press("End")
    assert page.inner_text("#count") == f"{len(trace)} of {len(trace)}"
    assert current(page).endswith(trace[-1].source)


def test_a_page_has_no_address_in_it():
    assert "http" not in views.viewer(run_exchange()).html.replace("http-equiv", "")


def test_a_packed_pair_is_two_numbers(page, show):
    @cuda.jit
    def pairs(out):
        tile = cuda.shared.array(32, cuda.bfloat16x2)
        pair = cuda.half2(cuda.laneid, -0.5)
        tile[cuda.laneid] = cuda.bfloat16x2(pair.x, 7)
        out[cuda.laneid] = tile[cuda.laneid].x

    show(simwarp.launch(pairs, 1, 32, (np.zeros(32),), trace=True))
    page.keyboard.press("End")
    assert row(page, "pair")[:2] == ["(0, -0.5)", "(1, -0.5)"]
    assert "(31, 7)" in page.locator(".array td").all_text_contents()
