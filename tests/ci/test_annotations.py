import json

import pytest

from simwarp.ci import gathering
from simwarp.ci.annotations import Annotation
from simwarp.diagnostics.source import Span
from tests.support.workflow_commands import annotations, places

KERNELS = "gpu, code/kernels.py"
TESTS = """
import numpy as np, pytest, simwarp, kernels

@pytest.mark.parametrize("again", range(2))
def test_race(again):
    kernels.rotate[1, 64](np.zeros(64))

def test_expected():
    with pytest.raises(simwarp.KernelError):
        kernels.gather[1, 64](np.zeros(1), np.zeros(64))
    with pytest.raises(simwarp.CompileError):
        simwarp.load_source("nonsense", "ptx")

@pytest.mark.xfail
def test_expected_to_fail():
    kernels.gather[1, 64](np.zeros(1), np.zeros(64))

def test_broken():
    kernels.broken[1, 1](np.zeros(1))

def test_budget():
    with simwarp.options(timing=True) as run:
        kernels.run_gather()
    run.reports[0].assert_at_most(cycles=10)

def test_plain():
    assert 1 == 2
"""


def sarif_places(path):
    (run,) = json.loads(path.read_text())["runs"]
    found = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    return [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in found]


def test_text_cannot_end_an_annotation_or_start_another(tmp_path):
    file = tmp_path / "a,line=9%0A.cu"
    file.touch()
    text = "100%25\r\n::error title=other::no"
    line = Annotation("a::b", text, (Span("/elsewhere/k.cu", 1), Span(str(file), 3))).command(
        tmp_path
    )
    assert annotations(line) == [
        {"level": "error", "file": file.name, "line": "3", "title": "simwarp: a::b", "text": text}
    ]


def test_a_finding_in_an_installed_library_marks_its_caller(tmp_path):
    library, own = tmp_path / ".venv/site-packages/lib.h", tmp_path / "k.cu"
    library.parent.mkdir(parents=True)
    library.touch(), own.touch()
    line = Annotation("race", "", (Span(str(library), 1), Span(str(own), 2))).command(tmp_path)
    assert places(line) == [("race", "k.cu", 2)]


@pytest.mark.parametrize(
    "options", [[], pytest.param(["-p", "xdist", "-n", "2"], marks=pytest.mark.slow)], ids=str
)
def test_pytest_marks_each_fault_once_from_the_root(repository, options):
    repository.write("test_all.py", TESTS)
    repository.write("test_import.py", "import numpy, simwarp\nsimwarp.load_source('?', 'ptx')")
    done = repository.pytest(
        "--simwarp-sarif=out.sarif", "--continue-on-collection-errors", *options
    )
    assert done.returncode == 1
    assert sorted(places(done.stdout)) == [
        ("compile error", KERNELS, 19),
        ("compile error", "gpu, code/test_import.py", 2),
        ("over budget", KERNELS, 10),
        ("race", KERNELS, 15),
    ]
    assert "out-of-bounds" not in done.stdout
    assert not any(str(repository.root) in each["text"] for each in annotations(done.stdout))
    assert sarif_places(repository.folder / "out.sarif") == [("gpu%2C%20code/kernels.py", 15)]


@pytest.mark.slow
def test_pytest_marks_what_fails_a_conftest(repository):
    sarif = repository.folder / "out.sarif"

    def run(code):
        repository.write("conftest.py", f"from kernels import *\n{code}")
        done = repository.pytest("--simwarp-sarif=out.sarif")
        assert done.returncode == 4
        return places(done.stdout)

    assert run("rotate[1, 64](np.zeros(64))") == [("race", KERNELS, 15)]
    assert sarif_places(sarif) == [("gpu%2C%20code/kernels.py", 15)]
    assert run("broken[1, 1](np.zeros(1))") == [("compile error", KERNELS, 19)]
    assert not sarif.exists()


@pytest.mark.parametrize("has_passed", [False, True])
def test_a_job_gives_an_empty_list_only_if_all_its_commands_pass(tmp_path, has_passed):
    gathering.contribute([], str(tmp_path / "runs"))
    gathering.write_sarif(tmp_path / "runs", tmp_path / "all.sarif", has_passed)
    assert (tmp_path / "all.sarif").exists() == has_passed


@pytest.mark.slow
def test_pytest_writes_an_empty_list_only_for_a_run_that_passes(repository):
    repository.write("test_all.py", TESTS)
    sarif = repository.folder / "out.sarif"
    done = repository.pytest("--simwarp-sarif=out.sarif", "-k", "expected")
    assert (done.returncode, annotations(done.stdout), sarif_places(sarif)) == (0, [], [])
    done = repository.pytest("--simwarp-sarif=out.sarif", "-k", "broken", GITHUB_ACTIONS="")
    assert (done.returncode, annotations(done.stdout), sarif.exists()) == (1, [], False)
    done = repository.pytest("--simwarp-sarif=kernels.py")
    assert done.returncode == 4 and "would overwrite" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "place"),
    [
        ("rotate[1, 64](np.zeros(64))", ("race", KERNELS, 15)),
        ("broken[1, 1](np.zeros(1))", ("compile error", KERNELS, 19)),
        (
            "with simwarp.options(timing=True) as run: run_gather()\n"
            "run.reports[0].assert_at_most(cycles=10)",
            ("over budget", KERNELS, 10),
        ),
    ],
    ids=["finding", "compile error", "budget"],
)
def test_the_command_marks_what_ends_a_script(repository, code, place):
    repository.write("main.py", f"import simwarp\nfrom kernels import *\n{code}")
    done = repository.simwarp("run", "main.py")
    assert done.returncode and not done.stdout and places(done.stderr) == [place]


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ["run", "bad.cu"],
        ["run", "bad.cu", "--block", "1"],
        ["exec", "nvcc", "-c", "bad.cu"],
        ["exec", "sh", "-c", "cd .. && hipcc -c */bad.cu"],
    ],
    ids=" ".join,
)
def test_the_command_marks_a_compilers_error(repository, words):
    repository.write("bad.cu", "\n__attribute__((global)) void k() { missing(); }\nint main() {}\n")
    done = repository.simwarp(*words)
    assert done.returncode and places(done.stderr) == [("compile error", "gpu, code/bad.cu", 2)]


@pytest.mark.slow
def test_pytest_marks_any_characters_on_the_output_of_a_windows_runner(repository):
    repository.write("test_a.py", "import simwarp\nraise simwarp.CompileError('\\u7f13')")
    done = repository.pytest("--simwarp", PYTHONIOENCODING="cp1252")
    assert places(done.stdout) == [("compile error", "gpu, code/test_a.py", 2)], done.stderr
