"""`simwarp run` and `simwarp exec` on whole programs: their outputs, and how they end."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from simwarp.cli.command import Commands
from simwarp.device.children import including_child_processes
from tests.support.programs import ENVIRONMENT, ROOT, SIMWARP, build, needs_nvcc, simwarp

pytestmark = needs_nvcc


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    return build(Path(__file__).parent / "programs" / "tasks.cu", tmp_path_factory.mktemp("tasks"))


def kinds(ran):
    return [finding["kind"] for finding in ran.findings]


def test_the_host_may_use_threads(tasks):
    ran = simwarp("exec", tasks, "threads")
    assert (ran.status, ran.output, ran.findings) == (0, f"{4 * 5 * 2 * 32}\n", [])


def test_events_read_the_time_in_the_table_of_launches(tasks):
    ran = simwarp("exec", "--timing", tasks, "events")
    name, grid, block, launches, _, microseconds, share = ran.errors.splitlines()[1].split()
    assert (name, grid, block, launches, share) == ("count", "4", "64", "3", "100%")
    assert ran.output == f"{microseconds}\n"


def test_a_finding_counts_though_a_script_hides_the_status(tasks, tmp_path):
    page, sarif = tmp_path / "page.html", tmp_path / "findings.sarif"
    ran = simwarp("exec", "--html", page, "--sarif", sarif, "sh", "-c", '"$0" race; true', tasks)
    assert (ran.status, kinds(ran)) == (1, ["race"])
    assert "racy" in page.read_text()
    assert [r["ruleId"] for r in json.loads(sarif.read_text())["runs"][0]["results"]] == ["race"]


def test_options_reach_the_program(tasks):
    assert simwarp("exec", "--allow", "race@tasks.cu:11", tasks, "race").status == 0


def test_a_missing_function_is_named_with_its_line(tasks):
    ran = simwarp("exec", "sh", "-c", '"$0" missing; true', tasks)
    assert (ran.status, ran.findings) == (2, None)
    assert re.search(r"cudaIpcGetMemHandle is not implemented.*\n.*tasks\.cu:40", ran.errors)
    assert ran.output.endswith("began\n")


def test_a_crash_keeps_the_output_and_the_findings(tasks):
    ran = simwarp("exec", tasks, "crash")
    assert (ran.status, kinds(ran)) == (1, ["race"])
    assert ran.output.endswith("began\n") and "Aborted" in ran.errors


def processes_using(folder):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [path.parent.name] * (os.fsencode(folder) in path.read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_program_leaves_nothing_behind(tasks, tmp_path, stop):
    scratch, report = tmp_path / "scratch", tmp_path / "findings.json"
    scratch.mkdir()
    with subprocess.Popen(
        [*SIMWARP, "exec", "--json", report, "sh", "-c", '"$0" hang; true', tasks],
        env=os.environ | ENVIRONMENT | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        while not report.exists() and command.poll() is None:
            time.sleep(0.05)
        command.send_signal(stop)
        output = command.communicate(timeout=60)[0]  # the pipe ends with its last holder
    assert command.returncode == (-stop if stop == signal.SIGKILL else 130)
    assert "began\n" in output
    assert [each["kind"] for each in json.loads(report.read_text())["findings"]] == ["race"]
    assert processes_using(scratch) == []
    assert list(scratch.iterdir()) == []


def test_a_process_that_never_used_the_device_is_ended_too(tasks, tmp_path):
    with subprocess.Popen(
        [*SIMWARP, "exec", "sh", "-c", '"$0" idle; true', tasks],
        env=os.environ | ENVIRONMENT | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
    ) as command:
        command.stdout.readline()
        command.terminate()
        command.communicate(timeout=60)
    assert processes_using(tmp_path) == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_comes_as_the_child_starts_ends_it(stop, monkeypatch, request):
    start, children = subprocess.Popen, []

    def start_and_signal(*words, **keywords):
        children.append(start(*words, **keywords))
        request.addfinalizer(children[0].kill)
        signal.raise_signal(stop)
        return children[0]

    usual = signal.default_int_handler if stop == signal.SIGINT else signal.SIG_DFL
    request.addfinalizer(partial(signal.signal, stop, signal.signal(stop, usual)))
    with including_child_processes(int) as hear, pytest.raises(KeyboardInterrupt):
        commands = Commands(hear, has_target=True)
        monkeypatch.setattr(subprocess, "Popen", start_and_signal)
        commands.run(["sleep", "600"])
    assert children[0].poll() is not None and signal.getsignal(stop) == usual


def test_a_command_can_run_from_any_thread():
    with including_child_processes(int) as hear, ThreadPoolExecutor() as pool:
        commands = Commands(hear, has_target=True)
        assert pool.submit(commands.run, ["sh", "-c", "exit 3"]).result() == 3


def test_a_program_outside_the_command_says_how_to_run_it(tasks):
    done = subprocess.run([tasks, "race"], capture_output=True, text=True)
    assert done.returncode == 2 and "simwarp exec" in done.stderr


def test_a_compile_error_is_the_compilers_own(tmp_path):
    (tmp_path / "wrong.cu").write_text("int main() { return nothing; }\n")
    ran = simwarp("run", "wrong.cu", cwd=tmp_path)
    assert (ran.status, ran.output, ran.findings) == (2, "", None)
    assert 'wrong.cu(1): error: identifier "nothing" is undefined' in ran.errors


def test_what_follows_two_dashes_is_the_programs(tmp_path):
    source = tmp_path / "echo $HOME it's.CU"
    source.write_text(
        "\ufeff#include <cstdio>\r\nint other();\r\n"
        "int main(int, char** words) { while (*++words) puts(*words); puts(TEXT);\r\n"
        "return other(); }\r\n"
    )
    (tmp_path / "other.cpp").write_text("int other() { return N + sizeof TEXT; }")
    options = "-DN=5", '-DTEXT="`a`,$b"', f"--compiler-option={tmp_path}/other.cpp"
    ran = simwarp("run", source, *options, "--", "--json", "--", "a b")
    assert (ran.status, ran.output) == (5 + 7, "--json\n--\na b\n`a`,$b\n"), ran.errors


def test_a_missing_command_is_named():
    ran = simwarp("exec", "no-such-command")
    assert ran.status == 2 and "cannot run no-such-command" in ran.errors


def test_python_under_the_command_has_simwarp_as_its_gpu(tmp_path):
    (tmp_path / "script.py").write_text(
        "from importlib.util import find_spec\nprint(find_spec('numba.cuda').origin)\n"
        "import numpy as np\nfrom numba import cuda\n"
        "@cuda.jit\ndef racy(x):\n    x[0] = cuda.grid(1)\n"
        "try:\n    racy[1, 32](np.zeros(1))\nexcept Exception:\n    pass\n"
    )
    ran = simwarp("exec", sys.executable, tmp_path / "script.py")
    assert (ran.status, kinds(ran)) == (1, ["race"])
    assert ran.output.endswith("cuda/__init__.py\n")


@pytest.mark.slow
def test_the_readmes_program_needs_only_its_barrier(tmp_path):
    source = re.search(r"```cuda\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    for added, found in [("", ["race"]), ("__syncthreads();", [])]:
        (tmp_path / "reverse.cu").write_text(source.replace("\n  x[thr", f"{added}\n  x[thr"))
        ran = simwarp("run", "reverse.cu", cwd=tmp_path)
        assert (ran.status, kinds(ran)) == (len(found), found)


def test_a_long_launch_shows_its_progress_on_a_terminal(tasks):
    ours, theirs = os.openpty()
    environment = os.environ | ENVIRONMENT | {"TERM": "xterm"}
    with subprocess.Popen(
        [*SIMWARP, "exec", tasks, "hang"], env=environment, stdout=subprocess.DEVNULL, stderr=theirs
    ) as command:
        os.close(theirs)
        shown = b""
        while b"blocks" not in shown and select.select([ours], [], [], 120)[0]:
            shown += os.read(ours, 4096)
        command.terminate()
    os.close(ours)
    assert b"endless" in shown
