"""No output takes the place of an input, is left half written, or outlives its run."""

import errno
import json
import os

import numpy as np
import pytest

from simwarp.cli.files import Files
from simwarp.diagnostics.errors import SimwarpError

ADD = ["run", "add.ptx", "--block", "8", "x=x.npy", "zeros:f32:8", "1"]
OUTPUTS = ["--json", "j", "--sarif", "s", "--html", "h", "--perfetto", "p", "--save"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "options",
    [
        "--json x.npy",
        "--json symbolic",
        "--json hard",
        "--save .",
        "--target mine --json mine",
        "--target mine --sarif base",
        "--save out.npz --json ./out.npz",
        "--save out --json out",
        "--save empty --html empty/y.npy",
    ],
)
def test_an_output_overwrites_no_file_of_the_same_command(options, command, folder):
    (folder / "base").write_text('extends = "h100"')
    (folder / "mine").write_text('extends = "base"')
    (folder / "symbolic").symlink_to("x.npy")
    (folder / "hard").hardlink_to(folder / "x.npy")
    (folder / "empty").mkdir()
    before = contents(folder)
    status, said = command(*ADD, *options.split())
    assert (status, "would overwrite" in said, contents(folder)) == (2, True, before)


@pytest.mark.parametrize("header", ["sizes.h", "sizes"])
def test_a_header_is_an_input(header, command, folder):
    (folder / header).write_text("#define N 1\n")
    (folder / "k.cu").write_text(f'#include "{header}"\n__global__ void k() {{}}')
    assert command("run", "k.cu", "-b", "1", "--json", header)[0] == 2
    assert (folder / header).read_text() == "#define N 1\n"


@pytest.mark.parametrize("save", ["out", "out.npz"])
@pytest.mark.parametrize("fault", ["source", "--grid=x", "--gird", "--target=h1", "extra"])
def test_a_run_that_does_not_start_leaves_none_of_the_last_runs_reports(
    save, fault, command, folder
):
    (folder / "out").mkdir()
    np.save("out/mine.npy", 0)
    assert command(*ADD, *OUTPUTS, save)[0] == 0
    reports = {folder / name for name in "jshp"}
    assert reports < contents(folder).keys()
    before = contents(folder).keys() - reports
    if fault == "source":
        (folder / "add.ptx").write_text("nonsense")
    assert command(*ADD, *[fault] * (fault != "source"), *OUTPUTS, save)[0] == 2
    assert contents(folder).keys() == before


@pytest.mark.parametrize(
    "words",
    [
        "add.ptx -b 8 zeros:f32:8 zeros:f32:8 1e99 --save .",
        "add.ptx -b 9999 zeros:f32:8 zeros:f32:8 1 --save .",
        "add.ptx --save data.npz --bogus",
        "train --save data.npz",
        "train --sarif package.json --perfetto profile.json",
    ],
)
def test_a_run_that_writes_nothing_costs_no_file(words, command, folder):
    np.savez("data.npz", a=1)
    (folder / "package.json").write_text('{"name": "simwarp"}')
    (folder / "profile.json").write_text('{"traceEvents": []}')
    before = contents(folder)
    assert (command("run", *words.split())[0], contents(folder)) == (2, before)


def test_a_saved_array_may_be_the_next_input(command, folder):
    command(*ADD, "--save", "out")
    assert command("run", "add.ptx", "-b", "8", "out/y.npy", "x.npy", "1", "-o", "out")[0] == 2
    np.testing.assert_array_equal(np.load("out/y.npy"), np.arange(8))


def test_a_forgotten_file_name_does_not_cost_the_source(command, folder):
    before = contents(folder)
    assert command("run", "--json", "add.ptx", "--html", "x.npy")[0] == 2
    assert contents(folder) == before


def test_a_write_that_fails_leaves_no_half_file(folder):
    def fill_the_disk(stream):
        stream.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(folder)
    with pytest.raises(SimwarpError, match="cannot write out: No space"):
        Files([]).claim("--json", "out", b"").write(fill_the_disk)
    assert contents(folder) == before


def test_a_link_a_pipe_and_a_private_file_stay_what_they_are(command, folder):
    (folder / "private").touch(0o600)
    (folder / "link").symlink_to("private")
    reader, writer = os.pipe()
    assert command(*ADD, "--sarif", "link", "--json", f"/dev/fd/{writer}")[0] == 0
    os.close(writer)
    with open(reader) as stream:
        assert json.load(stream)["findings"] == []
    assert (folder / "link").is_symlink() and (folder / "private").stat().st_mode & 0o777 == 0o600
    assert json.loads((folder / "private").read_text())["runs"]


def test_any_parameter_is_saved(command, folder):
    source = "__global__ void k(int* file, int* allow_pickle) { *file = 1; *allow_pickle = 2; }"
    (folder / "k.cu").write_text(source)
    assert command("run", "k.cu", "-b", "1", "zeros:1", "zeros:1", "-o", "out.npz")[0] == 0
    with np.load("out.npz") as saved:
        assert {name: saved[name][0] for name in saved} == {"file": 1, "allow_pickle": 2}


def test_a_rule_may_name_a_file_from_the_working_folder(command, folder, monkeypatch):
    (folder / "k.cu").write_text("__global__ void k(int* x) { *x = threadIdx.x; }")
    (folder / "build").mkdir()
    monkeypatch.chdir("build")
    words = "run", "../k.cu", "-b", "64", "zeros:1", "--allow"
    assert [command(*words, f"race@../k.cu:{line}")[0] for line in (1, 2)] == [0, 1]
