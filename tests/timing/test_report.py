"""Reports, comparisons and budgets."""

import json
import pickle

import attrs
import numpy as np
import pytest

import simwarp
from simwarp import Report, SimwarpError, cuda
from tests.support.snippets import ptx_kernel


@cuda.jit
def columns(out, pitch):
    tile = cuda.shared.array(33 * 32, np.float32)
    t = cuda.threadIdx.x % 32
    for row in range(64):
        tile[t * pitch + row % 32] = row
    out[cuda.grid(1)] = 1


def run(pitch, **options):
    options = {"timing": True, "check": False, **options}
    return simwarp.launch(columns, 132, 256, (np.zeros(132 * 256), pitch), **options)


@pytest.fixture(scope="module")
def slow():
    return run(32)


@pytest.fixture(scope="module")
def quick():
    return run(33)


def test_the_verdict_names_the_cause_and_the_line(slow):
    (line,) = (line for line in slow.timing.lines if line.counters.bank_conflicts)
    assert line.text == "tile[t * pitch + row % 32] = row"
    assert line.counters.bank_conflicts == 132 * 8 * 64 * 31
    assert slow.timing.bound == "bank conflicts"
    assert line.place in slow.timing.verdict
    assert line is max(slow.timing.lines, key=lambda line: line.cycles)


def test_lines_add_up_to_the_totals(slow):
    timing = slow.timing
    assert sum(line.cycles for line in timing.lines) == sum(timing.stalls.values())
    assert sum(line.counters.warp_instructions for line in timing.lines) == slow.warp_instructions


def test_it_prints_within_a_terminal(slow):
    text = str(slow)
    assert f"{slow.cycles:,} cycles" in text
    assert "tile[t * pitch" in text
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize("target", ["h100", "mi300x"])
@pytest.mark.parametrize("timing", [True, False])
def test_json_and_pickle_give_the_report_back(target, timing):
    report = run(33, target=target, timing=timing)
    for again in Report.from_json(report.to_json()), pickle.loads(pickle.dumps(report)):
        assert (again.target, again.timing, again.opcodes) == (
            report.target,
            report.timing,
            report.opcodes,
        )
        assert str(again) == str(report)


def test_json_as_an_editor_saves_it(quick):
    saved = "\ufeff" + quick.to_json().replace("\n", "\r\n")
    assert Report.from_json(saved).timing == Report.from_json(saved.encode()).timing == quick.timing


def without_text(fields):
    fields["timing"]["lines"][0]["text"] = None
    return fields


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda fields: fields | {"format": 2}, "format 2"),
        (lambda fields: {"format": 1}, "`kernel` is missing"),
        (lambda fields: fields | {"timing": {"cycles": 1}}, "is missing"),
        (lambda fields: fields | {"target": {}}, "`target.name` is missing"),
        (lambda fields: fields | {"timing": fields["timing"] | {"verdict": None}}, "must be text"),
        (without_text, r"`timing.lines\[0\].text` must be text"),
        (lambda fields: 7, "not a report"),
    ],
)
def test_other_json_is_refused(quick, edit, message):
    with pytest.raises(SimwarpError, match=message):
        Report.from_json(json.dumps(edit(json.loads(quick.to_json()))))


def test_a_budget_passes_or_blames_a_line(slow, quick):
    quick.assert_at_most(bank_conflicts=0, cycles=quick.cycles, sectors_per_request=8)
    with pytest.raises(AssertionError, match=r"(?s)over 0.*tile\[t \* pitch.*Bound by bank"):
        slow.assert_at_most(bank_conflicts=0, cycles=quick.cycles)


@pytest.mark.parametrize(
    ("budgets", "message"),
    [({}, "at least one"), ({"cycels": 1}, "did you mean `cycles`"), ({"cycles": "9"}, "a number")],
)
def test_a_budget_that_could_not_fail_is_refused(quick, budgets, message):
    with pytest.raises(SimwarpError, match=message):
        quick.assert_at_most(**budgets)


def test_compare_names_its_variants(slow, quick):
    assert list(simwarp.compare(slow, quick).reports) == ["columns", "columns (2)"]
    assert list(simwarp.compare([slow], padded=quick).reports) == ["columns", "padded"]
    comparison = simwarp.compare({"<plain>": slow, "padded": quick})
    assert comparison.fastest == "padded"
    assert dict(comparison.rows())["cycles"] == [f"{slow.cycles:,}", f"{quick.cycles:,}"]
    assert "&lt;plain&gt;" in comparison._repr_html_()
    assert "validated" not in str(comparison)
    assert "Not validated against hardware: b200" in str(simwarp.compare(run(33, target="b200")))


def test_compare_needs_timed_reports():
    for variants, message in (
        ((), "nothing"),
        ((None,), "not None"),
        ((run(33, timing=False),), "timing=True"),
    ):
        with pytest.raises(SimwarpError, match=message):
            simwarp.compare(*variants)


def test_a_changed_h100_is_not_reported_as_validated():
    kernel, h100 = ptx_kernel("st.u32 [%mine], 1;"), simwarp.get_target("h100")
    for target, validated in ((h100, True), (attrs.evolve(h100, multiprocessors=4), False)):
        report = simwarp.launch(kernel, 1, 1, (np.zeros(1, np.int32),), timing=True, target=target)
        assert report.timing.validated == validated == ("not validated" not in str(report))
