import multiprocessing
import os
import threading

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.teaching import Verdict, exercise, expect_equal


@cuda.jit
def reverse(x, with_barrier):
    tile = cuda.shared.array(64, np.int32)
    t = cuda.threadIdx.x
    tile[t] = x[t]
    if with_barrier:
        cuda.syncthreads()
    x[t] = tile[63 - t]


@exercise(
    at_most={"global_load_requests": 2},
    hint="in general",
    hints={"race": "on races", "global_load_requests": "on loads"},
)
def reverses(answer):
    x = np.arange(64, dtype=np.int32)
    answer(x)
    expect_equal(x, np.arange(64)[::-1], "x")


def launching(with_barrier, times=1, **options):
    def answer(x):
        for _ in range(times):
            simwarp.launch(reverse, 1, 64, (x, with_barrier), **options)

    return answer


def test_a_right_answer_is_solved(capsys):
    result = reverses.check(answer=launching(True))
    x = np.arange(64, dtype=np.int32)
    assert result and capsys.readouterr().out == "Solved.\n"
    assert result.cycles == simwarp.launch(reverse, 1, 64, (x, True), timing=True).cycles


def test_a_budget_holds_for_all_launches_together(capsys):
    result = reverses.check(answer=launching(True, times=3, timing=False))
    assert (result.verdict, result.hint) == (Verdict.SLOW, "on loads")
    assert capsys.readouterr().out.startswith(
        "Not yet: the result is right, but global_load_requests is 6, over 2\n"
    )


def _swallowed(x):
    try:
        launching(False)(x)
    except simwarp.KernelError:
        x[:] = np.arange(64)[::-1]


def _in_a_context(x):
    with simwarp.options(check=False, allow="race", device=simwarp.Device()):
        reverse[1, 64](x, False)


def _in_a_thread(x):
    thread = threading.Thread(target=_swallowed, args=(x,))
    thread.start()
    thread.join()


def _unchecked(x):
    try:
        launching(False, check=False)(x)
    except simwarp.KernelError:
        return


def _in_a_child(x):
    child = multiprocessing.get_context("fork").Process(target=_unchecked, args=(x,))
    child.start()
    child.join()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "answer",
    [
        *(launching(False), launching(False, check=False), launching(False, allow="race")),
        *(_swallowed, _in_a_context, _in_a_thread),
        *[_in_a_child] * hasattr(os, "fork"),
    ],
)
def test_an_answer_cannot_hide_a_finding(answer):
    result = reverses.check(answer=answer)
    assert (result.verdict, result.hint, result.cycles) == (Verdict.FINDING, "on races", None)
    assert result.message.startswith("race: ") and "tile[t] = x[t]" in result.message


def test_the_teacher_may_allow_a_finding_and_options_end_with_the_attempt():
    lenient = exercise(allow="race")(lambda answer: answer(np.zeros(64, np.int32)))
    assert lenient.check(answer=launching(False))
    assert (
        simwarp.launch(reverse, 1, 64, (np.zeros(64, np.int32), False), check=False).timing is None
    )


def _on_the_host(x):
    x[:] = x[::-1].copy()


def _exits(x):
    raise SystemExit


@cuda.jit
def _misspelt(x):
    x[cuda.threadidx.x] = 0


@cuda.jit
def _counts(x):
    while x[1] > 0:
        x[0] += 1


@pytest.mark.parametrize(
    "answer, verdict, text",
    [
        (launching(True, times=2), "wrong", "x[0] is 0, and should be 63 (wrong: 64 of 64 elem"),
        (_on_the_host, "wrong", "no kernel was launched"),
        (launching(True, target="b200"), "error", "its own target, b200"),
        (lambda x: x.revers(), "error", "AttributeError: 'numpy.ndarray' object has no"),
        (lambda x: reverse[1, 4096](x, True), "error", "reverse[1, 4096]"),
        (lambda x: _misspelt[1, 1](x), "compile-error", "threadidx"),
        (lambda x: _on_the_host[1, 1](x), "error", "add @cuda.jit"),
        (_exits, "error", "SystemExit\nline "),
    ],
)
def test_a_mistake_gets_a_verdict_and_no_traceback(answer, verdict, text, capsys):
    result = reverses.check(answer=answer)
    assert result.verdict == verdict and text in result.message
    assert capsys.readouterr().out.startswith("Not yet: ")


def test_an_endless_kernel_is_stopped_whatever_it_asks_for():
    def answer(x):
        simwarp.launch(_counts, 1, 1, (x,), max_steps=None)

    assert exercise(max_steps=1000)(reverses.test).check(answer=answer).verdict == "endless"


def test_answers_come_from_the_callers_globals():
    assert exercise(lambda reverse: reverse[1, 64](np.zeros(64, np.int32), True)).check()
    result = exercise(lambda Revers: None).check()
    assert (result.verdict, result.message) == (
        "missing",
        "`Revers` is not defined, but `reverse` is",
    )


def test_a_test_may_give_figures_of_its_own_and_run_on_several_targets():
    @cuda.jit
    def width(out):
        out[0] = cuda.warpsize

    @exercise(targets=["h100", "mi300x"], at_most={"lanes": 32})
    def narrow():
        out = np.zeros(1, np.int32)
        width[1, 1](out)
        return {"lanes": out[0]}

    assert narrow.check().message == (
        "on mi300x, the result is right, but it has 64 lanes, and the budget is 32"
    )


def test_a_missed_assert_at_most_is_slow_and_not_wrong():
    def test():
        x = np.zeros(64, np.int32)
        simwarp.launch(reverse, 1, 64, (x, True)).assert_at_most(cycles=1)

    assert exercise(test).check().verdict == "slow"


@pytest.mark.parametrize("test", [lambda: False, lambda: np.zeros(1).any(), lambda: pytest.fail()])
def test_other_ways_to_fail_a_test_are_wrong_results(test):
    assert exercise(test).check().verdict == "wrong"


def test_a_test_whose_body_would_never_run_is_refused():
    async def waits():
        raise AssertionError

    for test in waits, lambda: (yield):
        with pytest.raises(simwarp.SimwarpError, match="would never run"):
            exercise(test)


def test_a_flood_of_output_is_cut(capsys):
    reverses.check(answer=lambda x: [print("debug") for _ in range(100_000)])
    printed = capsys.readouterr().out
    assert printed.startswith("debug\n") and len(printed) < 3000 and "\nNot yet: " in printed


@pytest.mark.parametrize(
    "keywords, text",
    [
        ({"hints": {"races": ""}}, "'races' would never be shown"),
        ({"check": False}, "always checked"),
        ({"budget": 1}, "no option `budget`"),
        ({"at_most": {"cycles": "many"}}, "must be a number"),
    ],
)
def test_a_teachers_slip_is_refused_at_once(keywords, text):
    with pytest.raises(simwarp.SimwarpError, match=text):
        exercise(**keywords)


@pytest.mark.parametrize(
    "actual, expected, text",
    [
        (np.zeros((2, 3)), np.zeros((3, 2)), r"shape \(2, 3\), and should have \(3, 2\)"),
        (None, 3, "is None, and should be numbers"),
        (np.float32("nan"), 1.5, "is nan, and should be 1.5"),
        (np.array([2**60]), np.array([2**60 + 1]), r"result\[0\]"),
    ],
)
def test_expect_equal_says_what_differs(actual, expected, text):
    with pytest.raises(AssertionError, match=text):
        expect_equal(actual, expected)


def test_expect_equal_takes_device_arrays_and_a_tolerance():
    expect_equal(cuda.to_device(np.array([1.0, np.nan])), [1.001, np.nan], rtol=0.01)
    with pytest.raises(AssertionError):
        expect_equal(cuda.to_device(np.array([1.0])), [1.1], rtol=0.01)
