"""Whatever a compiler reads, a change to it is seen; and nothing else is compiled again."""

import re

import pytest

import simwarp
from simwarp.native import store
from simwarp.toolchains import nvcc, nvrtc


@pytest.fixture(params=["", "int main() {}"], ids=["nvrtc", "nvcc"])
def value(request, tmp_path, monkeypatch):
    """What `V` is after some lines, in a folder with `near` and `far` to search."""
    monkeypatch.setattr(store, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.chdir(tmp_path)
    for folder in ("near/sub", "far/sub"):
        (tmp_path / folder).mkdir(parents=True)

    def compiled(lines, options=""):
        text = f"{lines}\n__device__ int v = V;\n{request.param}"
        module = simwarp.load_source(text, include="near", options=f"-Ifar {options}")
        return int(re.search(r"\bv = (\d+)", module.ptx)[1])

    return compiled


@pytest.mark.parametrize(
    ("lines", "options", "changed"),
    [
        ('#define H "sub/v.h"\n#include H', "", "far/sub/v.h"),
        ("#define H <sub/v.h>\n#include /* which? */ H", "", "near/sub/v.h"),
        ("", "-include sub/v.h", "far/sub/v.h"),
        ('#if __has_include("new.h")\n#define V 2\n#else\n#define V 1\n#endif', "", "new.h"),
    ],
    ids=["edited", "hidden", "option", "asked-for"],
)
def test_a_change_among_the_headers_is_seen(value, lines, options, changed, tmp_path):
    (tmp_path / "far/sub/v.h").write_text("#define V 1")
    assert value(lines, options) == 1
    (tmp_path / changed).write_text("#define V 2")
    assert value(lines, options) == 2


def test_an_entry_is_used_unless_it_is_damaged(value, tmp_path, monkeypatch):
    (tmp_path / "v.h").write_text("#include <cuda/std/cstddef>\n#define V 1234")
    assert value('#include "v.h"') == 1234
    with monkeypatch.context() as patch:
        patch.delattr(nvrtc, "_call")
        patch.delattr(nvcc._Job, "compile")
        assert value('#include "v.h"') == 1234
    (entry,) = (tmp_path / "cache").glob("*/*")
    entry.write_bytes(entry.read_bytes().replace(b"v = 1234", b"v = 4321"))
    assert value('#include "v.h"') == 1234


@pytest.mark.parametrize("value", ["int main() {}"], indirect=True)
def test_the_variables_that_nvcc_reads_are_seen(value, tmp_path, monkeypatch):
    for number, folder in enumerate(["near/sub", "far/sub"], 1):
        (tmp_path / folder / "v.h").write_text(f"#define V ({number} + MORE)")
    for folder, more, expected in [("near", 0, 1), ("far", 0, 2), ("far", 10, 12)]:
        monkeypatch.setenv("CPATH", str(tmp_path / folder / "sub"))
        monkeypatch.setenv("NVCC_APPEND_FLAGS", f"-DMORE={more}")
        assert value("#include <v.h>") == expected
