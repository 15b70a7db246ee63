import shutil

import simwarp

ARGUMENTS = ["--block", "8", "arange:f32:8", "ones:f32:8", "2"]


def test_sources_and_saved_reports_are_compared(command, folder):
    assert command("run", "add.ptx", *ARGUMENTS, "--report", "saved.json")[0] == 0
    cycles = simwarp.Report.from_json((folder / "saved.json").read_text()).cycles
    status, said = command("compare", "saved.json", "add.ptx", *ARGUMENTS)
    (row,) = (line.split() for line in said.splitlines() if line.startswith("cycles"))
    assert (status, row) == (0, ["cycles", f"{cycles:,}", f"{cycles:,}"])
    assert "global ld 1.0" in said


def test_what_cannot_be_compared_is_named(command, folder):
    shutil.copy(folder / "add.ptx", folder / "other.ptx")
    (folder / "empty.json").write_text("{}")
    for words, status, text in [
        (["add.ptx"], 2, "two or more"),
        (["empty.json", "gone.json"], 2, "empty.json: this is not a report"),
        (["gone.json", "empty.json"], 2, "cannot read gone.json"),
        (["add.ptx", "other.ptx", "--block", "9", *ARGUMENTS[2:]], 1, "out-of-bounds"),
    ]:
        found, said = command("compare", *words)
        assert found == status and text in said
