import atexit

import numpy as np
import pytest

import simwarp
from simwarp import views
from simwarp.teaching import expect_equal
from tests.support.traced_kernels import run_strided


@pytest.fixture
def shell(tmp_path, monkeypatch):
    module = pytest.importorskip("IPython.core.interactiveshell")
    pytest.importorskip("cuda.bindings.nvrtc")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setattr(module.InteractiveShell, "init_sys_modules", lambda _: None)
    shell = module.InteractiveShell.instance()
    shell.run_line_magic("load_ext", "simwarp")
    yield shell
    atexit.unregister(shell.atexit_operations)  # its folder is gone by then
    shell.clear_instance()


def run(shell, cell):
    return shell.run_cell(cell, store_history=True)


FILL = "__global__ void fill(int* x) { x[threadIdx.x] = VALUE; }\n"


def test_a_cuda_cell_becomes_a_module(shell):
    shell.run_cell(f"%%cuda -D VALUE=7\n{FILL}").raise_error()
    shell.run_cell(f"%%cuda other '-DVALUE=(1 + 1)'\n{FILL}").raise_error()
    x = np.zeros(4, np.int32)
    shell.user_ns["module"]["fill"][1, 4](x)
    shell.user_ns["other"]["fill"][1, 2](x)
    assert x.tolist() == [2, 2, 7, 7]


def test_a_compile_error_names_the_cells_line_without_our_frames(shell, capsys):
    error = run(shell, f"%%cuda\n// a comment\n{FILL}").error_in_exec
    assert isinstance(error, simwarp.CompileError) and error.line == 3
    shown = capsys.readouterr().out
    assert "VALUE" in shown and "cell [1], line 3: " in shown
    assert not any(ours in shown for ours in ("load.py", "source-", "result = fn", "get_ipython"))


@pytest.mark.parametrize("line", ["--what", "2x", "a b", "'open", "class"])
def test_a_bad_magic_line_shows_the_usage(shell, line):
    error = shell.run_cell(f"%%cuda {line}\n{FILL}").error_in_exec
    assert isinstance(error, simwarp.CompileError) and "usage: %%cuda" in str(error)


def test_findings_verdicts_and_traces_name_the_cell(shell):
    run(shell, "import numpy as np, simwarp\nfrom simwarp import cuda")
    run(shell, "%%cuda\n__global__ void k(int* x) {\n  x[0] = threadIdx.x;\n}")
    run(shell, "@cuda.jit\ndef k(x):\n    x[0] = cuda.grid(1)")
    run(shell, "m = simwarp.load_source('__global__ void k(int* x) { *x = threadIdx.x; }')")
    names = shell.user_ns
    for kernel, cell, line in [
        (names["module"]["k"], "cell [2]", 3),
        (names["k"], "cell [3]", 3),
        (names["m"]["k"], "the source in cell [4]", 1),
    ]:
        with pytest.raises(simwarp.KernelError) as raised:
            simwarp.launch(kernel, 1, 64, (np.zeros(1, np.int32),), trace=True, timing=True)
        error, place = raised.value, f"{cell}, line {line}"
        assert f"\n{place}: " in str(error) and f">{place}: " in error._repr_html_()
        assert place in [each.place for each in error.report.timing.lines]
        saved = simwarp.Report.from_json(error.report.to_json())
        assert place in [each.place for each in saved.timing.lines]
        assert f'"file":"{cell}"' in views.viewer(error).html
        simwarp.launch(kernel, 1, 64, (np.zeros(1, np.int32),), allow=f"race@{place}")
        with pytest.raises(simwarp.KernelError):
            simwarp.launch(kernel, 1, 64, (np.zeros(1, np.int32),), allow=f"cell [1], line {line}")
    with pytest.raises(simwarp.SimwarpError, match=r"^cell \[2\] has no kernel"):
        names["module"]["other"]


PROGRAM = r"""#include <cstdio>
__global__ void last(int* x) {
    x[INDEX] = threadIdx.x;
}
int main(int argc, char** argv) {
    int *x, found;
    cudaMalloc(&x, 256);
    last<<<1, 1>>>(x);
    last<<<1, 64>>>(x);
    cudaMemcpy(&found, x, 4, cudaMemcpyDeviceToHost);
    printf("%s <b>%d\n", argv[1], argc);
    fprintf(stderr, "%s:%d\n", __FILE__, __LINE__);
    return 7;
}
"""


def test_a_cell_with_a_main_runs_and_leaves_what_it_did(shell, capsys):
    run(shell, f"%%cuda -D INDEX=0 -- 'a b'\n{PROGRAM}").raise_error()
    program, shown = shell.user_ns["program"], capsys.readouterr()
    assert (program.status, program.output) == (7, "a b <b>2\n")
    assert program.errors.endswith("cell [1], line 13\n") and shown.err.endswith(program.errors)
    assert shown.out.startswith(program.output) and "\ncell [1], line 4: " in shown.out
    assert [finding.kind for finding in program.findings] == ["race"]
    assert [report.block for report in program.reports] == [(1, 1, 1), (64, 1, 1)]
    assert "x[INDEX] = threadIdx.x;" in program._repr_html_()
    with pytest.raises(simwarp.SimwarpError, match="--timing"):
        _ = program.cycles


@pytest.mark.slow
def test_a_program_is_timed_and_gives_its_kernels(shell):
    run(shell, f"%%cuda mine --timing -D INDEX=threadIdx.x -- a\n{PROGRAM}").raise_error()
    program, x = shell.user_ns["mine"], np.zeros(3, np.int32)
    assert program.findings == () and program.cycles > program.reports[1].cycles > 0
    assert "cell [1], line 4" in str(program.reports[1])
    program["last"][1, 3](x)
    assert x.tolist() == [0, 1, 2]


@pytest.mark.slow
def test_a_program_that_does_not_compile_leaves_no_earlier_run(shell, capsys):
    shell.user_ns["program"] = "earlier"
    error = run(shell, f"%%cuda\n{PROGRAM}").error_in_exec
    assert isinstance(error, simwarp.CompileError) and error.line == 4
    assert str(error).startswith("cell [1], line 4: ") and "cell.cu" not in capsys.readouterr().out
    assert shell.user_ns["program"].status == 2 and "INDEX" in shell.user_ns["program"].errors


@pytest.mark.slow
def test_a_program_that_crashes_keeps_its_output_and_a_flood_is_cut(shell, capsys):
    flood = r'for (int i = 0; i < 200000; i++) printf("%99d\n", i); __builtin_trap();'
    run(shell, f"%%cuda\n#include <cstdio>\nint main() {{ {flood} }}").raise_error()
    program, shown = shell.user_ns["program"], capsys.readouterr()
    assert program.status > 128 and "ended by a signal" in shown.err
    assert program.output.endswith("characters]\n") and len(program.output) < 17 << 20
    assert "only the first 100,000" in shown.out and len(shown.out) < 101_000


def test_the_options_of_a_run_need_a_main(shell):
    error = run(shell, f"%%cuda --timing -D VALUE=1\n{FILL}").error_in_exec
    assert isinstance(error, simwarp.CompileError) and "has a main" in str(error)


@pytest.mark.parametrize("raised", ["KeyboardInterrupt", "simwarp.LaunchError('no')"])
def test_a_stop_or_an_error_deep_in_simwarp_shows_only_the_cells_line(shell, capsys, raised):
    run(shell, f"import simwarp\nclass Stops:\n    def __fspath__(self): raise {raised}")
    run(shell, "pass\nsimwarp.Trace.load(Stops())")
    shown = capsys.readouterr().out.strip().splitlines()
    assert len(shown) == 2 and shown[0].startswith("cell [1], line 3: ")


@pytest.mark.parametrize("has_extension", [True, False])
@pytest.mark.parametrize("call", ["report.assert_at_most(cycles=1)", "expect_equal(1, 2)"])
def test_a_failed_expectation_shows_none_of_our_frames(shell, capsys, call, has_extension):
    if not has_extension:
        shell.set_custom_exc((), None)
    shell.user_ns |= {"report": run_strided(1, timing=True), "expect_equal": expect_equal}
    assert isinstance(run(shell, call).error_in_exec, AssertionError)
    shown = capsys.readouterr().out
    assert "over budget" in shown or "should be 2" in shown
    assert "report.py" not in shown and "expect.py" not in shown and "errors.py" not in shown
