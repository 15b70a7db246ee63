import re
from xml.etree import ElementTree

import numpy as np
import pytest

import simwarp
from simwarp import cuda, views
from simwarp.tracing import TraceError
from simwarp.views.bank_passes import passes_of
from simwarp.views.coalescing import sectors_of
from tests.support.banks import wavefronts
from tests.support.recorded import each_case
from tests.support.traced_kernels import (
    LANES,
    each_width,
    line_of,
    run_branches,
    run_exchange,
    run_race,
    run_strided,
    run_warp_sum,
    strided,
    traced,
)


def contents(picture, tag="text"):
    root = ElementTree.fromstring(picture.svg)
    return [node.text or "" for node in root.iterfind(f".//{{*}}{tag}")]


def after(texts, label, count):
    start = texts.index(label) + 1
    return texts[start : start + count]


@each_width
def test_lanes_shows_each_line_with_its_count_and_where_lanes_part_and_meet(target, size):
    picture = views.lanes(run_branches(target))
    texts = [text.strip() for text in contents(picture)]
    assert picture.title.startswith("The warp splits 6 times")
    assert after(texts, "lane = cuda.threadIdx.x", 1) == [str(size)]
    assert after(texts, "if lane % 2 == 0:", 2) == ["28", "split"]
    assert after(texts, "value += 1", 1) == ["6"]
    assert after(texts, "out[lane] = value", 2) == ["28", "rejoin"]
    rounds = [texts[n + 1] for n, text in enumerate(texts) if text == "value += 100"]
    assert rounds == ["20", "12", "4"]


def test_lanes_leaves_out_what_the_compiler_adds_and_shows_who_tests_a_condition():
    @cuda.jit
    def kernel(x):
        if cuda.laneid % 2:
            value = x[0] * 2
        else:
            value = x[1]
        if cuda.laneid < 20:
            x[2 + cuda.laneid] = value

    texts = [t.strip() for t in contents(views.lanes(traced(kernel, np.ones(40, np.float32))))]
    assert texts.count("if cuda.laneid % 2:") == 1
    assert after(texts, "if cuda.laneid < 20:", 2) == ["32", "rejoin, split"]


def test_lanes_folds_a_long_loop_and_says_what_it_leaves_out():
    @cuda.jit
    def kernel(x, rounds):
        for n in range(rounds):
            x[cuda.threadIdx.x] += n

    texts = " ".join(contents(views.lanes(traced(kernel, np.zeros(32), 500))))
    assert re.search(r"the 2 rows above repeat 49\d more times", texts)
    cut = views.lanes(run_branches(trace={"cap": 20}), start=1, rows=2)
    assert "Rows 1 to 2 of" in cut.svg and "cut at its cap" in cut.svg


@each_width
def test_shuffles_shows_sources_and_values(target, size):
    picture, half = views.shuffles(run_warp_sum(target), count=2), size // 2
    assert picture.title == f"Lanes read from lane + {half}, then lane + {half // 2}"
    upper = [str(lane) for lane in range(half, size)]
    assert after(contents(picture), "from lane", size) == upper + upper
    assert "takes no part" not in picture.svg


def test_shuffles_tells_an_absent_source_from_one_on_another_path():
    @cuda.jit
    def kernel(out, both):
        lane = cuda.threadIdx.x
        if lane < 16:
            out[lane] = cuda.shfl_xor_sync(-1 if both else 0xFFFF, lane + 100, 16)
        elif both:
            out[lane] = 2 * cuda.shfl_xor_sync(-1, lane + 200, 16)

    met, lost = (traced(kernel, np.zeros(32), both, check=False) for both in (True, False))
    assert "takes no part" in views.shuffles(lost).svg
    assert "takes no part" not in views.shuffles(met).svg
    assert after(contents(views.shuffles(met)), "offers", 32)[16] == "216"


@pytest.mark.parametrize(
    ("target", "stride", "title"),
    [
        ("h100", 1, "No bank conflict: the store takes 1 pass"),
        ("h100", 33, "No bank conflict: the store takes 1 pass"),
        ("h100", 8, "Bank conflict: the store takes 8 passes instead of 1"),
        ("mi300x", 1, "No bank conflict: the store takes 2 passes"),
        ("mi300x", 32, "Bank conflict: the store takes 64 passes instead of 2"),
    ],
)
def test_banks_counts_passes(target, stride, title):
    assert views.banks(run_strided(stride, target)).title == title


def test_banks_puts_each_lane_in_its_bank():
    tips = contents(views.banks(run_strided(2)), "title")
    assert tips == [f"bank {2 * lane % 32}: lane {lane}" for lane in range(32)]


@pytest.mark.parametrize("target", ["h100", "mi300x", "ascend950"])
@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.float64])
def test_passes_follow_the_targets_rule(target, dtype):
    @cuda.jit
    def kernel(places, out):
        tile = cuda.shared.array(512, out.dtype)
        for n in range(len(places)):
            tile[places[n, cuda.threadIdx.x]] = out[0]
            out[cuda.threadIdx.x] = tile[places[n, cuda.threadIdx.x]]

    machine = simwarp.get_target(target)
    places = np.random.default_rng(1).integers(0, 512, (8, machine.warp_size))
    places[4:] = places[4:, ::2].repeat(2, 1)
    args = places, np.zeros(64, dtype)
    report = simwarp.launch(
        kernel, 1, machine.warp_size, args, target=target, trace=True, check=False
    )
    steps = [step for step in report.trace if ".shared" in step.opcode and step.accesses]
    assert len(steps) == 16
    for step, row in zip(steps, places.repeat(2, 0)):
        size = np.dtype(dtype).itemsize
        addresses = dict(enumerate((row * size).tolist()))
        assert len(passes_of(step)) == wavefronts(machine, addresses, size, step.action == "store")


@each_case("counters")
def test_passes_and_sectors_add_up_to_an_h100s_counters(case):
    trace = case.verify(trace={"blocks": "all"}, check=False).trace
    for action in ("load", "store"):
        steps = [step for step in trace.steps(action=action) if step.mask]
        counters = case.record["counters"]
        assert sum(len(sectors_of(s)) for s in steps) == counters[f"global_{action}_sectors"]
        assert sum(len(passes_of(s)) for s in steps) == counters[f"shared_{action}_wavefronts"]


@pytest.mark.parametrize(
    ("stride", "title"),
    [
        (1, "The load touches 4 sectors and uses 128 of 128 bytes (100%)"),
        (2, "The load touches 8 sectors and uses 128 of 256 bytes (50%)"),
        (32, "The load touches 32 sectors and uses 128 of 1,024 bytes (12%)"),
    ],
)
def test_sectors_counts_what_moves(stride, title):
    assert views.sectors(run_strided(stride)).title == title


@each_width
def test_exchange_follows_items_whatever_their_values(target, size):
    picture = views.exchange(run_exchange(target))
    texts = contents(picture)
    assert picture.title.startswith("From blocked to striped")
    assert after(texts, "item 1", size) == [str(4 * lane + 1) for lane in range(size)]
    later = texts[texts.index("After: stored to out, striped") :]
    assert after(later, "item 1", size) == [str(size + lane) for lane in range(size)]


def test_exchange_follows_items_through_shuffles_and_conversions():
    @cuda.jit
    def kernel(x, out):
        mine = np.float64(x[cuda.threadIdx.x])
        out[cuda.threadIdx.x] = cuda.shfl_xor_sync(-1, mine, 5)

    texts = contents(views.exchange(traced(kernel, np.ones(32, np.int16), np.zeros(32))))
    later = texts[texts.index("After: stored to out") :]
    assert after(later, "item 0", 32) == [str(lane ^ 5) for lane in range(32)]


def test_exchange_does_not_take_a_vote_on_an_item_for_the_item():
    @cuda.jit
    def kernel(x, out):
        mine = x[cuda.laneid]
        out[cuda.laneid], out[32 + cuda.laneid] = mine, cuda.match_any_sync(-1, mine)

    texts = contents(views.exchange(traced(kernel, np.ones(32, np.int32), np.zeros(64, np.int64))))
    assert after(texts, "item 1", 32) == ["?"] * 32


@each_width
@pytest.mark.parametrize("trace", [True, False])
def test_race_shows_both_threads_and_lines(target, size, trace):
    error = run_race(target, trace)
    texts = contents(views.race(error))
    assert "tile[thread] = thread + 1000" in texts
    assert "out[thread] = tile[(thread + 8) % cuda.blockDim.x]" in texts
    for site in error.findings[0].sites:
        thread = site.thread[0]
        place = f" (warp {thread // size}, lane {thread % size})" * trace
        assert f"Block 0, thread {thread}{place} {site.action}" in texts
    with pytest.raises(TraceError, match="there is no race 1"):
        views.race(error, index=1)


@each_width
def test_timeline_and_cost_agree_with_the_reports_totals(target, size):
    report = run_strided(32, target, timing=True)
    stalls, total = report.timing.stalls, sum(report.timing.stalls.values())
    timeline, cost = views.timeline(report), views.cost(report)
    issuing, waiting = map(int, re.findall(r"(\d+)%", timeline.title))
    assert timeline.title.endswith("“global memory”")
    assert issuing == pytest.approx(100 * stalls["issue"] / total, abs=2)
    assert waiting == pytest.approx(100 * stalls["global memory"] / total, abs=3)
    assert cost.title.startswith(f"Line {line_of(strided, '= x[')} costs most")
    conflicts = size - size // 32
    assert any(text.startswith(f"{conflicts} bank conflicts") for text in contents(cost))
    assert ("not validated" in cost.svg) == ("not validated" in timeline.svg) == (size == 64)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: views.lanes(run_branches(trace=False)), "needs a launch with trace=True"),
        (lambda: views.lanes(None), "not NoneType"),
        (lambda: views.lanes(run_branches(), warp=3), r"no step for warp 3. It holds warps \[0\]"),
        (lambda: views.lanes(run_branches(), block=9), "no block 9"),
        (lambda: views.lanes(run_branches(), start=99), "start is 99"),
        (lambda: views.lanes(run_branches(), rows="5"), "rows must be an integer"),
        (lambda: views.shuffles(run_branches()), "no shuffle"),
        (lambda: views.banks(run_branches()), "no shared-memory load or store"),
        (lambda: views.banks(run_branches().trace[0]), "not a shared-memory"),
        (lambda: views.sectors(run_branches(), line=1), "for line 1"),
        (lambda: views.exchange(run_branches()), "no exchange to show"),
        (lambda: views.race(run_branches()), "needs a KernelError"),
        (lambda: views.cost(run_branches()), r"timing=True\) returns"),
        (lambda: views.timeline(run_branches(timing=True, trace=False)), "and trace=True"),
        (lambda: views.timeline(run_branches(timing=True), start=10**6, end=10**7), "no recorded"),
        (lambda: views.lanes(run_branches()).themed("pink"), "the theme must be"),
        (lambda: views.lanes(run_branches()).save("a.png"), "must end in .svg"),
    ],
)
def test_what_cannot_be_drawn_is_explained(draw, message):
    with pytest.raises(TraceError, match=message):
        draw()


def test_the_users_text_stays_text_in_a_saved_picture(tmp_path):
    @cuda.jit
    def kernel(x):
        x[0] = 1  # </text><script>é & "]]>

    picture = views.lanes(simwarp.launch(kernel, 1, 1, (np.zeros(1),), trace=True))
    picture.save(tmp_path / "a b.svg")
    root = ElementTree.parse(tmp_path / "a b.svg").getroot()
    assert 'x[0] = 1  # </text><script>é & "]]>' in list(root.itertext())
    assert root.find(".//{*}script") is None


PICTURES = {
    "lanes": lambda target: views.lanes(run_branches(target)),
    "shuffles": lambda target: views.shuffles(run_warp_sum(target)),
    "banks": lambda target: views.banks(run_strided(32, target)),
    "wide banks": lambda target: views.banks(run_strided(3, target, np.float64)),
    "sectors": lambda target: views.sectors(run_strided(32, target)),
    "exchange": lambda target: views.exchange(run_exchange(target)),
    "timeline": lambda target: views.timeline(run_strided(32, target, timing=True)),
    "cost": lambda target: views.cost(run_strided(32, target, timing=True)),
    "race": lambda target: views.race(run_race(target)),
    "untraced race": lambda target: views.race(run_race(target, trace=False)),
}
CLASHES = """() => {
  const frame = document.querySelector("svg").getBoundingClientRect(), found = [];
  const texts = [...document.querySelectorAll("text")].filter((t) => t.textContent.trim());
  const boxes = texts.map((text) => text.getBoundingClientRect());
  const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
  boxes.forEach((a, n) => {
    if (a.left < frame.left || a.right > frame.right || a.bottom > frame.bottom) {
      found.push(`${texts[n].textContent} is clipped`);
    }
    boxes.slice(0, n).forEach((b, m) => {
      if (shared(a, b, "left", "right") > 1 && shared(a, b, "top", "bottom") > 2) {
        found.push(`${texts[n].textContent} overlaps ${texts[m].textContent}`);
      }
    });
  });
  return found;
}"""


@pytest.mark.parametrize("target", LANES)
def test_no_text_is_clipped_or_overlaps_in_a_browser(page, target):
    for name, draw in PICTURES.items():
        page.set_content(draw(target).svg)
        assert page.evaluate(CLASHES) == [], name


def test_a_picture_follows_the_readers_theme_unless_told(page):
    picture = views.lanes(run_branches())
    page.set_content("".join(picture.themed(theme).svg for theme in ("auto", "light", "dark")))
    papers = "[...document.querySelectorAll('style + rect')].map(r => getComputedStyle(r).fill)"
    auto, light, dark = page.evaluate(papers)
    assert auto == light == "rgb(255, 255, 255)" != dark
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(papers) == [dark, light, dark]
