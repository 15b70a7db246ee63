import pytest

import simwarp
from tests.support.ptx import line_of, results, wrap

FILES = """
.file 1 "/home/me/kernel.cu"
.file 2 "/usr/local/cuda/targets/x86_64-linux/include/cooperative_groups.h"
.file 3 "/home/me/cuda/include/mine.cuh"
.file 4 "/venv/site-packages/triton/language/standard.py"
.section .debug_str { $name: .b8 102, 0 }
.func library() { .loc 2 70 1
trap; }
.func own() { .loc 3 30 1
trap; }
"""
INLINED = ", function_name $name, inlined_at"


def site_of(body):
    with pytest.raises(simwarp.KernelError) as caught:
        results(body, FILES)
    site = caught.value.findings[0].sites[0]
    return site.file.rpartition("/")[2], site.line


@pytest.mark.parametrize(
    ("body", "place"),
    [
        (".loc 1 5 3\n trap;", ("kernel.cu", 5)),
        (".loc 1 5 3\n.loc 1 0 3\n trap;", ("kernel.cu", 5)),
        (
            f".loc 1 5 3\n.loc 2 9 1{INLINED} 1 5 3\n.loc 2 99 1{INLINED} 2 9 1\n trap;",
            ("kernel.cu", 5),
        ),
        (
            f".loc 1 5 3\n.loc 3 9 1{INLINED} 1 5 3\n.loc 2 99 1{INLINED} 3 9 1\n trap;",
            ("mine.cuh", 9),
        ),
        (
            ".loc 4 9 1 // standard.py:9:1 @[ standard.py:2:2 @[ kernel.cu:6:4 ] ]\n trap;",
            ("kernel.cu", 6),
        ),
        (
            ".loc 1 7 1\n @p call library;\n.loc 1 8 1\n call library;".replace(
                "@p", "mov.pred p, 0; @p"
            ),
            ("kernel.cu", 8),
        ),
        (".loc 1 7 1\n call own;", ("mine.cuh", 30)),
    ],
)
def test_a_finding_names_the_innermost_line_of_the_user(body, place):
    assert site_of(body) == place


def test_without_line_information_a_finding_names_the_line_of_the_ptx():
    assert site_of("trap ;")[1] == line_of(wrap("trap ;", FILES), "trap ;")


def test_a_variable_goes_by_its_name_in_the_source():
    with pytest.raises(simwarp.KernelError, match=r"\btile\b") as caught:
        results(".shared .b32 _ZZ6matmulPfE4tile[2]; st.shared.b32 [_ZZ6matmulPfE4tile+8], t;")
    assert "_ZZ" not in caught.value.findings[0].message
