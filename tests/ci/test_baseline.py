import argparse
import json
from pathlib import Path

import pytest

from simwarp import SimwarpError
from simwarp.ci.baseline import Baseline, Measured
from simwarp.ci.options import add_baseline_options
from simwarp.cli.files import Files
from tests.support.workflow_commands import places

STORED = Path(__file__).parents[1] / "stored/baseline-1.json"
TEST = "tests/test_sort.py::test_sort"
SLOWER = ("slower than the baseline", "gpu, code/kernels.py", 10)


def verdicts(tolerance=None, path=STORED, **kernels):
    measured = Measured({"h100": kernels} if kernels else {}, dict.fromkeys(kernels, ()))
    baseline = Baseline(str(path), tolerance, False, Files([]).claim, "--")
    return [
        (each.level, each.title.removesuffix(" than the baseline"))
        for each in baseline.judge(TEST, measured)
    ]


def test_only_a_change_past_the_tolerance_counts():
    assert verdicts(count=10_500, scatter=19_000) == []
    assert verdicts(count=10_501, scatter=20_000) == [("error", "slower")]
    assert verdicts(count=10_000, scatter=18_999) == [("warning", "faster")]
    assert verdicts(0, count=10_001, scatter=20_000) == [("error", "slower")]


def test_a_new_name_does_not_hide_a_regression():
    renamed = [("warning", "no longer launched"), ("warning", "no baseline")]
    assert verdicts(count=10_000, renamed=20_000) == renamed
    assert verdicts(count=10_000, renamed=30_000) == [*renamed, ("error", "slower")]


def test_what_is_no_longer_launched_is_noticed():
    assert verdicts(count=10_000) == [("warning", "no longer launched")]
    assert verdicts() == [("error", "no longer launched")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_saved_on_windows(tmp_path, encoding):
    (tmp_path / "b.json").write_text(STORED.read_text(), encoding, newline="\r\n")
    assert verdicts(path=tmp_path / "b.json", count=11_000, scatter=20_000) == [("error", "slower")]


@pytest.mark.parametrize("updates", [False, True])
@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"name": "my package"}', "another kind of file"),
        ("<<<<<<< HEAD\n{}", "line 1"),
        (STORED.read_text().replace('"version": 1', '"version": 2'), "version 2"),
        (STORED.read_text().replace("10000", '"many"'), "count"),
    ],
    ids=["foreign", "conflict", "newer", "edited"],
)
def test_another_file_is_neither_used_nor_replaced(tmp_path, text, reason, updates):
    (tmp_path / "b.json").write_text(text)
    with pytest.raises(SimwarpError, match=reason):
        Baseline(str(tmp_path / "b.json"), None, updates, Files([]).claim, "--")


def test_a_tolerance_needs_its_percent_sign():
    parser = argparse.ArgumentParser(exit_on_error=False)
    add_baseline_options(parser.add_argument)
    assert parser.parse_args(["--tolerance", "0.5%"]).tolerance == 0.5
    with pytest.raises(argparse.ArgumentError, match="such as 5%"):
        parser.parse_args(["--tolerance", "0.05"])


@pytest.mark.slow
def test_the_command_stores_cycles_and_fails_on_a_regression(repository):
    repository.write("main.py", "import kernels\nkernels.run_gather()")
    repository.write("other.py", "import kernels\nkernels.run_gather()")

    def run(*words, script="main.py", **variables):
        return repository.simwarp("run", "--baseline", "b.json", *words, script, **variables)

    assert (done := run()).returncode == 2 and "--update-baseline" in done.stderr
    assert run("--update-baseline").returncode == 0
    before = (repository.folder / "b.json").read_text()
    assert (done := run()).returncode == 0 and not places(done.stderr)
    assert (done := run(STRIDE="32")).returncode == 1 and places(done.stderr) == [SLOWER]
    assert run("--tolerance", "900%", STRIDE="32").returncode == 0
    assert (done := run(script="other.py")).returncode == 2 and "nothing was" in done.stderr
    assert run("--update-baseline", STRIDE="-1").returncode == 1
    assert (repository.folder / "b.json").read_text() == before
    assert run("--update-baseline", script="other.py", STRIDE="32").returncode == 0
    runs = json.loads((repository.folder / "b.json").read_text())["cycles"]["h100"]
    assert runs["'gpu, code/main.py'"]["gather"] < runs["'gpu, code/other.py'"]["gather"]


@pytest.mark.slow
def test_pytest_stores_cycles_and_fails_the_test_that_regresses(repository):
    test = "def test_{}(): kernels.run_gather()\n"
    repository.write("test_a.py", "import kernels\n" + test.format("one") + test.format("two"))

    def run(*words, **variables):
        return repository.pytest("--simwarp-baseline=b.json", *words, **variables)

    def stored():
        return json.loads((repository.folder / "b.json").read_text())["cycles"]["h100"]

    assert run("--simwarp-update-baseline", "-p", "xdist", "-n", "2").returncode == 0
    one, two = stored()
    assert (one, two) == ("gpu, code/test_a.py::test_one", "gpu, code/test_a.py::test_two")
    assert run("--simwarp-update-baseline", "-k", "two", STRIDE="32").returncode == 0
    assert stored()[one]["gather"] < stored()[two]["gather"]
    done = run(STRIDE="32")
    assert done.returncode == 1 and places(done.stdout) == [SLOWER]
    assert "FAILED test_a.py::test_one" in done.stdout and "1 failed, 1 passed" in done.stdout
    repository.write("test_b.py", "import kernels\n" + test.format("new"))
    assert (done := run()).returncode == 0 and "test_new: gather on h100 has no" in done.stdout
    assert (done := run("-k", "new")).returncode == 4 and "nothing was compared" in done.stdout
    repository.write("test_a.py", "def test_one(): pass\ndef test_unrelated(): pass")
    done = run("test_a.py")
    assert "no launch was timed, where b.json has gather" in done.stdout
    assert "FAILED test_a.py::test_one" in done.stdout and "1 failed, 1 passed" in done.stdout
    assert run("test_a.py", "--simwarp-update-baseline").returncode == 0
    assert list(stored()) == [two]


CACHED = """
import functools, pytest, kernels

result = functools.cache(kernels.run_gather)

def test_one(): result()
def test_two(): result()
@pytest.mark.simwarp(timing=False)
def test_untimed(): result()
"""


@pytest.mark.slow
@pytest.mark.parametrize("first", ["test_two", "test_untimed"])
def test_a_launch_behind_a_shared_cache_fails_in_no_order_of_the_tests(repository, first):
    repository.write("test_a.py", CACHED)
    repository.pytest("--simwarp-baseline=b.json", "--simwarp-update-baseline")
    tests = f"test_a.py::{first}", "test_a.py::test_one"
    done = repository.pytest("--simwarp-baseline=b.json", *tests)
    assert done.returncode == 0, done.stdout
    assert "test_one: gather on h100 is in b.json, but was not launched" in done.stdout


SUBTESTS = """
import unittest, pytest, kernels

@pytest.fixture
def warmed_up():
    kernels.run_gather()

def test_twice(warmed_up):
    kernels.run_gather(), kernels.run_gather()

class Parts(unittest.TestCase):
    def test_parts(self):
        for part in range(2):
            with self.subTest(part=part):
                kernels.run_gather()

    def test_failing_part(self):
        with self.subTest():
            self.fail()
        kernels.run_gather()
"""


@pytest.mark.slow
def test_the_cycles_of_subtests_are_their_tests(repository):
    repository.write("test_a.py", SUBTESTS)
    repository.pytest("--simwarp-baseline=b.json", "--simwarp-update-baseline")
    stored = json.loads((repository.folder / "b.json").read_text())["cycles"]["h100"]
    assert [name.rpartition("::")[2] for name in stored] == ["test_parts", "test_twice"]
    parts, twice = (kernels["gather"] for kernels in stored.values())
    assert parts == pytest.approx(twice, rel=0.01)
    done = repository.pytest("--simwarp-baseline=b.json", "-k", "not failing")
    assert done.returncode == 0 and not places(done.stdout), done.stdout
