"""What the toolkit's nvcc makes of a command line. Nothing is built."""

import re
import shlex

import pytest

from simwarp.hosts.toolkit.nvcc import assembler_options, command_line, read_options

SAMPLES = " ".join(f"-gencode arch=compute_{n},code=sm_{n}" for n in (75, 80, 89, 90, 100, 120))


def changed(line, target="sm_90"):
    return command_line(read_options(shlex.split(line)), target, "/kit/lib64")


@pytest.mark.parametrize(
    ("line", "target", "ptx", "machine_code"),
    [
        ("", "sm_90", "75", "90"),
        ("-arch=native", "sm_100", "100", "100"),
        ("-arch all-major", "sm_90", "90", "90"),
        (SAMPLES, "sm_90", "90", "90"),
        (SAMPLES, "sm_86", "80", "86"),
        ("--generate-code=arch=compute_80,code=[compute_80,lto_80] -dlto", "sm_90", "80", "90"),
        ("-gencode=code=sm_90a,arch=compute_90a -arch=sm_90", "sm_90", "90a", "90a"),
        ("-gencode=arch=compute_90a,code=sm_90a -arch=sm_80", "sm_100", "80", "100"),
        ("-arch=sm_100f", "sm_103", "100f", "100f"),
        ("--gpu-architecture compute_52 --gpu-code sm_52", "sm_90", "75", "90"),
        ("-arch=sm_120", "sm_90", "120", "120"),
        ("-arch=sm_120 -arch=native", "sm_90", "90", "90"),
    ],
)
def test_one_architecture_is_compiled_with_its_ptx(line, target, ptx, machine_code):
    words = [word for word in changed(line, target) if re.search("arch|code|lto", word)]
    assert words == [f"-gencode=arch=compute_{ptx},code=[sm_{machine_code},compute_{ptx}]"]


def test_a_wrong_architecture_is_left_for_nvcc_to_refuse():
    assert changed("-arch=hopper x.cu")[-2:] == ["-arch=hopper", "x.cu"]
    assert changed("x.cu -arch")[-2:] == ["x.cu", "-arch"]


def test_lines_are_added_unless_more_was_asked_for():
    assert {"-lineinfo", "-Xcompiler=-g1"} <= set(changed("x.cu"))
    assert not {"-lineinfo", "-Xcompiler=-g1"} & set(changed("-G -g x.cu"))


def test_optimising_at_link_time_still_links_the_files():
    assert "-rdc=true" in changed("-dlto a.cu b.cu")
    assert "-rdc=true" not in changed("a.cu b.cu")


def test_quotes_mean_what_they_do_to_nvidias_own(shell, tmp_path):
    (tmp_path / "x.cu").write_text("A B C D E F")
    (tmp_path / "options").write_text("""-arch=sm_80 -DD='d' -DE="e e"\r\n-DF=f\\ \\"f\\"\r\n""")
    (tmp_path / "flags").write_text("""-DA="a a" -DB='b'  -DC=c""")
    command = 'NVCC_APPEND_FLAGS="$(cat flags)" {} -E x.cu -optf options | tail -1'
    ours, theirs = (shell(command.format(n), tmp_path) for n in ("nvcc", "$CUDA_HOME/libexec/nvcc"))
    assert ours == theirs == """"a a" 'b' c 'd' e e f f\n"""


def test_what_is_forwarded_is_not_taken_for_nvccs_own():
    line = "-Xptxas -g -Xcompiler -arch=x -Xlinker -G '-DNAME=\"a b\"' 'my file.cu' -o -dlto"
    assert changed(line)[-10:] == shlex.split(line)
    assert {"-lineinfo", "-Xcompiler=-g1"} <= set(changed(line))


def test_an_options_file_is_opened_up_only_if_it_has_to_change(tmp_path):
    plain, with_lists = tmp_path / "plain options", tmp_path / "lists"
    plain.write_text('-I"a b" -G\r\n-maxrregcount 40')
    with_lists.write_text(f'-I"c d" {SAMPLES}')
    line = f"--options-file '{plain},{with_lists}'"
    assert changed(line)[-3:] == ["--options-file", str(plain), "-Ic d"]
    assert "-lineinfo" not in changed(line)
    options = read_options(shlex.split(f"{line} -Xptxas=-O1,-v --fmad false"))
    assert assembler_options(options) == ["--maxrregcount=40", "-O1", "-v", "--fmad=false"]
