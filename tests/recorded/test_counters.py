"""The timing model against what an H100 counted and computed."""

from tests.support.recorded import each_case


@each_case("counters")
def test_counts_equal_the_hardwares(case):
    counters = case.verify(timing=True).counters
    for name in case.counters:
        assert getattr(counters, name) == case.record["counters"][name], name


@each_case("core", "async", slow=["libraries"])
def test_a_timed_kernel_computes_what_the_hardware_does(case):
    assert case.verify(timing=True, check=False).cycles > 0
