import csv
import io
import json
import os
import subprocess
import sys
import time
import zipfile
from html.parser import HTMLParser
from pathlib import Path

import psutil
import pytest

from simwarp import SimwarpError
from simwarp.cli import main
from simwarp.grading import tables
from simwarp.grading.grades import Grade, Points
from simwarp.grading.results import Result, Verdict
from simwarp.teaching.work import copy_out

ROOT = Path(__file__).parents[2]
TESTS = """
import numpy as np
from simwarp.teaching import exercise, expect_equal

@exercise(at_most={"bank_conflicts": 0}, points=2, max_steps=1_000_000)
def reverses(reverse):
    x = np.arange(64, dtype=np.int32)
    reverse[1, 64](x)
    expect_equal(x, np.arange(64)[::-1], "x")
"""
RIGHT = """
import numpy as np
from numba import cuda

@cuda.jit
def reverse(x):
    tile = cuda.shared.array(128, np.int32)
    t = cuda.threadIdx.x
    tile[t] = x[t]
    cuda.syncthreads()
    x[t] = tile[63 - t]
"""
RACY = RIGHT.replace("    cuda.syncthreads()\n", "")
KERNEL = """
__global__ void reverse(int* x) {
  __shared__ int tile[64];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[63 - threadIdx.x];
}
"""


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def hand_in(files, tests=TESTS):
    Path("tests.py").write_text(tests)
    for name, data in files.items():
        path = Path("class of 27", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def grade(files, *options, tests=TESTS):
    """Only a test of the time limit comes near it."""
    hand_in(files, tests)
    words = "tests.py", "class of 27", "--json=grades.json", "--time-limit=600", *options
    assert main(["grade", *words]) == 0
    rows = json.loads(Path("grades.json").read_text())["submissions"]
    return {row["name"]: row for row in rows}


def verdicts(rows):
    return {name: row["verdict"] for name, row in rows.items()}


def messages(row):
    return "\n".join(each["message"] for each in row["exercises"].values())


def test_a_folder_is_graded():
    rows = grade({"right.py": RIGHT, "racy.py": RACY})
    assert {name: (row["verdict"], row["score"]) for name, row in rows.items()} == {
        "right.py": ("solved", 3),
        "racy.py": ("finding", 0),
    }


@pytest.mark.slow
def test_six_submissions_get_six_right_verdicts(capsys):
    rows = grade(
        {
            "right.py": RIGHT,
            "racy.py": RACY,
            "endless.py": RIGHT + "    while x[t] >= 0:\n        x[t] = (x[t] + 1) % 7\n",
            "not compiling.py": RIGHT.replace("syncthreads", "sync_threads"),
            "slow.py": RIGHT.replace("[t] = x", "[2 * t] = x").replace("63 - t", "126 - 2 * t"),
            "printing.py": RIGHT + "while True:\n    print('debug')\n",
        }
    )
    assert {name: (row["verdict"], row["score"]) for name, row in rows.items()} == {
        "right.py": ("solved", 3),
        "racy.py": ("finding", 0),
        "endless.py": ("endless", 0),
        "not compiling.py": ("compile-error", 0),
        "slow.py": ("slow", 2),
        "printing.py": ("too-much-output", 0),
    }
    assert [name for name, row in rows.items() if row["cycles"]] == ["right.py", "slow.py"]
    assert messages(rows["racy.py"]).splitlines()[1].startswith("racy.py:")
    table = capsys.readouterr().out.splitlines()
    assert table[5].split() == ["right.py", "solved", "3", "1", f"{rows['right.py']['cycles']:,}"]


@pytest.mark.slow
def test_six_submissions_in_cxx_get_six_right_verdicts():
    pytest.importorskip("cuda.bindings.nvrtc")
    loop = "while (x[threadIdx.x] >= 0) { x[threadIdx.x] = (x[threadIdx.x] + 1) %% 7; %s }\n}"
    padded = KERNEL.replace("[64]", "[128]").replace("tile[t", "tile[2 * t")
    files = {
        "solved.cu": KERNEL,
        "finding.cu": KERNEL.replace("__syncthreads();", ""),
        "endless.cu": KERNEL.replace("}", loop % ""),
        "compile-error.cu": KERNEL.replace("tile[64];", "tile[64]"),
        "slow.cu": padded.replace("63 - ", "126 - 2 * "),
        "too-much-output.cu": KERNEL.replace("}", loop % 'printf("%d\\n", x[threadIdx.x]);'),
    }
    assert verdicts(grade(files)) == {name: name[:-3] for name in files}


@pytest.mark.slow
def test_what_students_hand_in_is_understood():
    pytest.importorskip("cuda.bindings.nvrtc")
    pytest.importorskip("IPython")
    fails = "raise SystemExit('never run')"
    solved = {
        "Zoë van Dijk (2).PY": b"\xef\xbb\xbf" + RIGHT.replace("\n", "\r\n").encode(),
        "windows.cu": b"\xef\xbb\xbf" + KERNEL.replace("\n", "\r\n").encode(),
        "numpy.py": RIGHT + f"if __name__ == '__main__':\n    {fails}\n",
        "with main.cu": KERNEL + "int main() { reverse<<<1, 64>>>(nullptr); }",
        "python.ipynb": notebook("!touch ran", "%pip --version", RACY, "1 / 0", RIGHT),
        "magic.ipynb": notebook("%load_ext simwarp", "%%cuda\n" + KERNEL, "%%cuda\n// nothing"),
        "colab.ipynb": notebook("%%writefile k.cu\n" + KERNEL, "!nvcc k.cu"),
        "folder/src/answer.py": "from sizes import SIZE\n" + RIGHT.replace("128", "SIZE"),
        "folder/src/sizes.py": "SIZE = 64",
        "includes.cu": '#include "given.h"\n' + KERNEL.replace("64", "SIZE"),
        "folder/try_it.py": f"from answer import reverse\n{fails}",
        "folder/.ipynb_checkpoints/answer-checkpoint.py": RACY,
        "wrapped/k.cu": KERNEL,
        "wrapped/k.py": "import simwarp\nreverse = simwarp.load('k.cu')['reverse']",
        "packed.zip": zipped({"hw 1/a.py": RIGHT, "__MACOSX/hw 1/._a.py": "\0reverse"}),
    }
    others = {
        "renamed.py": (RIGHT.replace("reverse", "Reverse"), "missing", "but `Reverse` is"),
        "empty.cu": ("", "missing", "`reverse` is not defined"),
        "report.pdf": ("%PDF", "missing", "no .py, .ipynb or .cu file, only report.pdf"),
        "syntax.py": (RIGHT.replace("(x):", "(x)"), "compile-error", "syntax.py:6: expected ':'"),
        "cell.ipynb": (notebook("", "%%cuda\n" + KERNEL[:-2]), "compile-error", "cell 2"),
        "cut.ipynb": (notebook(RIGHT)[:50], "error", "not a Jupyter notebook"),
        "cut.zip": (b"PK", "error", "cannot unpack cut.zip"),
        "asks.py": (RIGHT + "input()", "error", "EOFError"),
        "twice.zip": (zipped({"a.py": RIGHT, "b.py": RACY}), "error", "a.py and b.py each"),
    }
    Path("sizes.py").write_text("# the teacher's own")
    Path("given.h").write_text("#define SIZE 64")
    files = {**solved, **{name: each[0] for name, each in others.items()}, ".DS_Store": ""}
    rows = grade(files, tests="import sizes" + TESTS)
    expected = {name.partition("/")[0]: "solved" for name in solved}
    assert verdicts(rows) == expected | {name: each[1] for name, each in others.items()}
    for name, (_, _, text) in others.items():
        assert text in messages(rows[name])
    assert not [*Path().rglob("ran"), *Path().rglob("__pycache__"), *Path().glob("*/k.cu")]


@pytest.mark.slow
def test_a_lesson_grades_the_copies_that_students_hand_in(capsys):
    pytest.importorskip("IPython")
    assert main(["lessons", "--solutions"]) == 0
    lesson = Path("lessons/07-warp-exchange.ipynb")
    solution = Path("lessons/solutions/07-warp-exchange.md").read_text().split("```")[1]
    solved, cheating = json.loads(lesson.read_bytes()), json.loads(lesson.read_bytes())
    solved["cells"][-2]["source"] = solution.removeprefix("python")
    cheating["cells"][-1]["source"] = "print('Solved.')"
    hand_in({"a.ipynb": json.dumps(solved), "b.ipynb": json.dumps(cheating)})
    capsys.readouterr()
    assert main(["grade", str(lesson), "class of 27", "--time-limit=600"]) == 0
    rows = [line.split()[:3] for line in capsys.readouterr().out.splitlines()[1:]]
    assert rows == [["a.ipynb", "solved", "2"], ["b.ipynb", "slow", "1"]]


def test_the_lessons_are_copied_without_their_solutions_and_never_over_work(capsys):
    assert main(["lessons", "my course"]) == 0
    copies = sorted(path.name for path in Path("my course").iterdir())
    assert copies == [*sorted(path.name for path in ROOT.glob("notebooks/*.ipynb")), "README.md"]
    Path("my course", copies[0]).write_text("mine")
    Path("my course", copies[1]).unlink()
    assert main(["lessons", "my course"]) == 0
    assert Path("my course", copies[0]).read_text() == "mine"
    assert "Copied 1 file to my course" in capsys.readouterr().out


STEPS = """
def test_first(first):
    first()

def test_second(second):
    second()
"""
LEAVES = """
import os, subprocess, sys
def first():
    sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
    with open({!r}, "w") as file:
        print(subprocess.Popen(sleep, start_new_session=True).pid, file=file)
"""


def doing(first):
    return f"import ctypes, os, time\ndef second(): pass\ndef first():\n    {first}\n"


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(file):
    try:
        return psutil.Process(int(file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_an_exercise_that_ends_the_process_costs_the_others_nothing(tmp_path):
    files = {
        "crashed 1.py": doing("ctypes.string_at(0)"),
        "crashed 2.py": doing("os._exit(0)"),
        "crashed 3.py": LEAVES.format(str(tmp_path / "pid")) + "    os.abort()\nsecond = int",
        "out-of-memory 1.py": doing("held = b'x' * 700_000_000; time.sleep(600)"),
        "too-much-output 1.py": doing("os.write(2, b'x' * 20_000)"),
        "solved 1.py": doing("os.fork()"),
        "solved 2.py": doing("import threading; threading.Timer(600, int).start()"),
    }
    limits = "--memory-limit=600", "--output-limit=16", "-j2"
    rows = grade(files, *limits, tests=STEPS)
    assert verdicts(rows) == {name: name.split()[0] for name in files}
    assert {row["exercises"]["test_second"]["verdict"] for row in rows.values()} == {"solved"}
    assert has_ended(tmp_path / "pid")


@pytest.mark.slow
def test_a_finding_counts_though_its_exercise_never_ends():
    tests = TESTS + "def test_first(first):\n    first()\n"
    races = f"""{RIGHT}{RACY.replace("reverse", "racy")}
import contextlib, os
def first():
    with contextlib.suppress(Exception):
        racy[1, 64](np.zeros(64, np.int32))
    """
    rows = grade({"a.py": races + "os._exit(0)", "b.py": races + "while 1: print(1)"}, tests=tests)
    for name, ending in ("a.py", "Then it ended its process"), ("b.py", "Then it printed more"):
        assert [rows[name][key] for key in ("verdict", "score", "speed_score")] == ["finding", 2, 0]
        assert "race: " in messages(rows[name]) and ending in messages(rows[name])


LONG = """
import multiprocessing, os
import numpy as np
from numba import cuda

@cuda.jit
def long(x, start):
    i = cuda.grid(1)
    {}
    for n in range(start, 100_000):
        x[i] = x[i] * 3 + n

def launch(blocks=4000, start=0):
    long[blocks, 64](np.zeros(blocks * 64 + 1, np.int32), start)

def first():
    {}
"""
RACES = "x[0] = i"
UNSET = "x[i] = cuda.local.array(2, np.int32)[i % 2]"


@pytest.mark.slow
def test_a_finding_counts_though_a_limit_ends_its_own_launch():
    in_a_child = "(child := multiprocessing.get_context('fork').Process(target=launch)).start()"
    files = {
        "finding 1.py": LONG.format(RACES, "launch()"),
        "finding 2.py": LONG.format(UNSET, "launch()"),
        "finding 3.py": LONG.format(RACES + "; print(i)", "launch(start=100_000)"),
        "finding 4.py": LONG.format(RACES, in_a_child + "; child.join()"),
        "timeout 1.py": LONG.format("pass", "launch()"),
    }
    tests = "def test_first(first):\n    first()\n"
    rows = grade(files, "--time-limit=5", "--output-limit=1", tests=tests)
    assert verdicts(rows) == {name: name.split()[0] for name in files}
    assert "Then it ran over the limit" in messages(rows["finding 1.py"])
    assert "uninitialized: " in messages(rows["finding 2.py"])


@pytest.mark.slow
def test_the_time_limit_ends_a_loop_and_a_sleep():
    files = {"loop.py": "while True: pass", "sleep.py": "import time; time.sleep(6000)"}
    rows = grade(files, "--time-limit=0.5", tests=STEPS)
    assert verdicts(rows) == dict.fromkeys(files, "timeout")


@pytest.mark.slow
def test_time_that_may_have_gone_into_compiling_the_engine_is_given_again(tmp_path):
    compiles_once = f"""
import pathlib, tempfile
from simwarp.resources import cache_folder
first = second = int
if not (mark := pathlib.Path({str(tmp_path / "mark")!r})).exists():
    mark.touch()
    tempfile.NamedTemporaryFile(dir=next(cache_folder().glob("native/*"))).close()
    while True: pass
"""
    assert verdicts(grade({"a.py": compiles_once}, "--time-limit=8", tests=STEPS)) == {
        "a.py": "solved"
    }


@pytest.mark.slow
def test_nothing_outlives_a_grader_that_is_killed(tmp_path):
    pid = tmp_path / "pid"
    hand_in({"a.py": LEAVES.format(str(pid)) + "    import time; time.sleep(600)"}, STEPS)
    command = [sys.executable, "-m", "simwarp", "grade", "tests.py", "class of 27"]
    command += ["--time-limit=600"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as grader:
        wait_until(lambda: pid.exists() and pid.read_text().endswith("\n"))
        grader.kill()
    wait_until(lambda: has_ended(pid))


@pytest.mark.slow
def test_whole_programs_are_built_and_run_with_the_teachers_options():
    pytest.importorskip("cffi")
    tests = "def test_it(program):\n    assert program(5, input='7') == '12 70\\n'\n"
    host = """
#include <cstdio>
#include <cstdlib>
__global__ void reverse(int* x);
int main(int, char** words) {
  int *x, given;
  if (scanf("%d", &given) != 1) return 3;
  cudaMallocManaged(&x, 256);
  for (int i = 0; i < 64; i++) x[i] = i + given;
  reverse<<<1, 64>>>(x);
  cudaDeviceSynchronize();
  printf("%d %d\\n", x[63 - atoi(words[1])], x[0]);
}"""
    racy = KERNEL.replace("__syncthreads();", "")
    files = {
        "finding.cu": racy + host.replace('printf("%d %d', 'for (;;) printf("%d %d'),
        "solved/main.cu": host,
        "solved/kernel.cu": KERNEL,
        "finding.ipynb": notebook("%%cuda --no-check\n" + racy + host),
        "too-much-output.cu": '#include <cstdio>\nint main() { for (;;) puts("debug"); }',
        "missing.cu": KERNEL,
    }
    rows = grade(files, tests=tests)
    assert verdicts(rows) == {name: name.partition(".")[0] for name in rows} and len(rows) == 5
    assert rows["solved"]["cycles"] > 0


@pytest.mark.parametrize(
    "words, text",
    [
        (["none.py", "class of 27"], "cannot read none.py"),
        (["tests.py", "none"], "cannot read none"),
        (["tests.py", "class of 27", "--csv", "class of 27/a.py"], "name of a submission"),
        (["tests.py", "class of 27", "--html", "class of 27/b/b.html"], "was handed in"),
        (["classes.py", "class of 27"], "TestIt is a class of tests"),
        (["tests.py", "class of 27"], "cannot load the tests in tests.py: NameError"),
    ],
)
def test_bad_input_is_refused_before_any_submission_runs(words, text, capsys):
    hand_in({"a.py": RIGHT, "b/b.html": "my report"}, tests="oops")
    Path("classes.py").write_text("class TestIt:\n    def test_it(self): pass")
    assert main(["grade", *words]) == 2
    assert text in capsys.readouterr().err


def test_a_lone_archive_is_said_to_be_one_submission(capsys):
    Path("all.zip").write_bytes(zipped({"a.py": RIGHT, "b.py": RACY}))
    main(["grade", "none.py", "all.zip"])
    assert "all.zip is one submission: unpack it" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["csv", "html", "json"])
def test_an_earlier_table_among_the_submissions_is_not_taken_for_one(kind, capsys):
    hand_in({f"grades.{kind}": getattr(tables, f"as_{kind}")(GRADES)})
    assert main(["grade", "tests.py", "class of 27", f"--{kind}=class of 27/grades.{kind}"]) == 2
    assert "there are no submissions" in capsys.readouterr().err


def test_an_archive_replaces_no_file_beside_it():
    hand_in({"a.py": RIGHT, "old.zip": zipped({"a.py": RACY, "b/c.py": "more"})})
    copy_out(Path("class of 27"), Path("copy"), 10_000)
    assert [Path("copy", name).read_text() for name in ("a.py", "b/c.py")] == [RIGHT, "more"]


@pytest.mark.parametrize(
    "files, text",
    [
        ({"a.zip": {"../b": ""}}, "outside its folder"),
        ({"a.zip": {"link/b": ""}}, "outside its folder"),
        ({"a.zip": {"a": "x" * 600}, "b.zip": {"b": "x" * 600}}, "b.zip unpacks to more than"),
    ],
)
def test_an_archive_stays_in_its_folder_and_within_the_limit(files, text, tmp_path):
    hand_in({name: zipped(members) for name, members in files.items()})
    Path("class of 27/link").symlink_to(tmp_path)
    with pytest.raises(SimwarpError, match=text):
        copy_out(Path("class of 27"), Path("copy"), 1000)
    assert not Path("b").exists() and not Path("copy/b").exists()


def test_a_finding_in_one_exercise_forfeits_the_speed_of_all():
    results = {
        "fast": Result(Verdict.SOLVED, cycles=5, is_right=True),
        "racy": Result(Verdict.FINDING, "race", has_finding=True),
    }
    grade = Grade.of("a", results, dict.fromkeys(results, Points(2, 1)))
    assert (grade.score, grade.speed_score, grade.cycles) == (2, 0, None)
    assert grade.results["fast"].cycles is None


TEXTS = ["=1+1", " @A1", "-2;=3", "<b>x</b>&amp;", "[red]x[/]", "\x1b[2J\r\u202e\udcff", "a\nb"]
GRADES = [Grade.of(t, {"e": Result(Verdict.ERROR, t)}, {"e": Points(1, 0)}) for t in TEXTS]


def test_students_text_stays_text_in_a_terminal():
    lines = tables.as_text(GRADES).split("\n")
    assert len(lines) == 1 + len(TEXTS) and all(map(str.isprintable, lines))
    assert lines[5].count("[red]x[/]") == 2 and lines[6].startswith(r"\x1b[2J\r\u202e\udcff ")
    assert tables.as_text(GRADES[5:6]).replace("\n", "").isprintable()


def test_students_text_stays_text_in_a_spreadsheet():
    _, *rows = csv.reader(io.StringIO(tables.as_csv(GRADES).encode().decode("utf-8-sig")))
    assert [row[0] for row in rows[:4]] == ["'=1+1", "' @A1", "'-2;=3", TEXTS[3]]
    assert [row[-1] for row in rows[:4]] == [row[0] for row in rows[:4]]
    assert len(rows) == len(TEXTS)


def test_students_text_stays_text_in_a_page():
    parser, tags, texts = HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(tables.as_html(GRADES).encode().decode())
    assert "b" not in tags and texts.count(TEXTS[3]) == 2
