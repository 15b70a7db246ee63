"""The figures of a launch that did not end never pass for those of a whole one."""

import json
import pickle

import numpy as np
import pytest

import simwarp
from simwarp import Report, cuda, views


@cuda.jit
def count(x, last):
    for i in range(last):
        x[cuda.threadIdx.x] += i
    x[last] = 0


def launch(last, **options):
    options = {"timing": True, "check": False, **options}
    return simwarp.launch(count, 1, 32, (np.zeros(32), last), **options)


def failed(last, **options):
    with pytest.raises(simwarp.KernelError) as caught:
        launch(last, **options)
    return caught.value.report


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("how", [{"last": 10**6, "max_steps": 100}, {"last": 40}])
def test_it_meets_no_budget_enters_no_comparison_and_says_so(how, check):
    report, whole = failed(**how, check=check), launch(3)
    for again in report, Report.from_json(report.to_json()), pickle.loads(pickle.dumps(report)):
        assert all("stopped" in text for text in (str(again), repr(again), again._repr_html_()))
        with pytest.raises(AssertionError, match="stopped"):
            again.assert_at_most(cycles=10**9)
        with pytest.raises(simwarp.SimwarpError, match=r"`part` cannot be compared.*stopped"):
            simwarp.compare(whole=whole, part=again)
    assert "stopped" not in str(whole) + whole._repr_html_()
    assert not Report.from_json(whole.to_json()).stopped


def test_its_pictures_say_so(tmp_path):
    report = failed(40, trace=True)
    views.perfetto(report, tmp_path / "events.json")
    assert "stopped" in (tmp_path / "events.json").read_text()
    assert "stopped after" in views.cost(report).svg
    assert "stopped after" in views.timeline(report).svg


def test_a_count_that_a_saved_report_has_lost_is_not_taken_for_0():
    fields = json.loads(launch(3).to_json())
    del fields["timing"]["counters"]["bank_conflicts"]
    with pytest.raises(simwarp.SimwarpError, match=r"`timing.counters.bank_conflicts` is missing"):
        Report.from_json(json.dumps(fields))
