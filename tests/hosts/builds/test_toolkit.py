"""The toolkit's folder, its environment and its small programs."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from simwarp import SimwarpError
from simwarp.hosts.toolkit import environment, folder, toolkit
from simwarp.targets import get_target
from simwarp.toolchains import installed
from simwarp.toolchains.libraries import is_library


def test_it_comes_before_an_installed_toolkit(monkeypatch, tmp_path):
    (tmp_path / "nvcc").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    variables = environment(get_target("b200"))
    assert shutil.which("nvcc", path=variables["PATH"]) == variables["CUDACXX"]
    assert variables["CUDA_HOME"] == str(toolkit())
    assert is_library(f"{toolkit()}/include/cuda_fp16.hpp")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert environment(get_target("b200")) == variables


def test_several_can_make_it_at_once(monkeypatch, tmp_path):
    monkeypatch.setattr(folder, "cache_folder", lambda: tmp_path / "a cache")
    with ThreadPoolExecutor(4) as pool:
        (root,) = set(pool.map(lambda _: toolkit(), range(4)))
    assert list(root.parent.iterdir()) == [root]
    assert (root / "include/cuda_runtime.h").is_file()


@pytest.mark.parametrize(
    ("finder", "command"), [("find_in_wheels", r"\.\[nvcc\]"), ("find_host_compiler", r"g\+\+")]
)
def test_a_missing_compiler_is_named(monkeypatch, finder, command):
    monkeypatch.setattr(installed, finder, lambda *_: None)
    with pytest.raises(SimwarpError, match=f"install.*{command}"):
        toolkit()


def test_a_compile_error_is_the_compilers_own(shell, tmp_path):
    (tmp_path / "bad.cu").write_text("__global__ void k() { nothing(); }")
    said = shell("nvcc -ptx bad.cu", tmp_path, status=1)
    assert said.startswith('bad.cu(1): error: identifier "nothing" is undefined')


def test_host_code_alone_links_by_every_name_and_gets_line_tables(shell, tmp_path):
    (tmp_path / "x.c").write_text("#include <cuda_runtime_api.h>\nint main() { cudaFree(0); }")
    shell("cc -c x.c", tmp_path)
    assert b".debug_line" in (tmp_path / "x.o").read_bytes()
    for library in ("-lcudart", "-lcudart_static -lculibos", '"$CUDA_HOME"/lib/libcudart_static.a'):
        shell(f"cc x.o {library} -lcudadevrt -o x", tmp_path)
        assert b"libcudart.so.13" in Path(tmp_path, "x").read_bytes()


def test_nvidia_smi_describes_the_target(shell):
    assert shell("__nvcc_device_query") == "90"
    query = "nvidia-smi --query-gpu=compute_cap,clocks.max.sm,temperature.gpu --format=csv"
    assert shell(query).splitlines() == [
        "compute_cap, clocks.max.sm [MHz], temperature.gpu",
        "9.0, 1980 MHz, [N/A]",
    ]
    assert shell(f"{query},noheader,nounits -i 0") == "9.0, 1980, [N/A]\n"
    for options in ("", "-L", "-q"):
        assert "simulated" in shell(f"nvidia-smi {options}")
    assert "No devices were found" in shell("nvidia-smi -i 1", status=6)
    assert "not a valid field" in shell("nvidia-smi --query-gpu=hue --format=csv", status=2)


def test_compute_sanitizer_starts_the_program_with_its_own_arguments(shell):
    line = "compute-sanitizer --tool racecheck --error-exitcode=1 sh -c 'echo $0; exit 7' --tool"
    assert shell(line, status=7).startswith("--tool\nsimwarp: its own checks")
    assert "--log-file" in shell("compute-sanitizer --log-file log true", status=2)
    assert "absent is no program" in shell("compute-sanitizer absent", status=2)
