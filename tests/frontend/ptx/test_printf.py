import struct

import pytest

from simwarp.frontend.ptx.printf import MAX_FIELD, vprintf

FORMAT, TEXT, ARGUMENTS = 1 << 40, 2 << 40, 3 << 40


class Thread:
    inputs = (FORMAT, ARGUMENTS)

    def __init__(self, text, arguments):
        self.strings, self.arguments = {FORMAT: text.encode(), TEXT: b"warp"}, arguments

    def read(self, address, size, problem):
        return self.arguments[address - ARGUMENTS :][:size]

    def read_string(self, address, limit=None):
        return self.strings[address][:limit]

    def print(self, text):
        self.printed = text


def printed(text, codes="", *values):
    thread = Thread(text, struct.pack(codes, *values))
    assert vprintf(thread) == [len(values)]
    return thread.printed


@pytest.mark.parametrize(
    ("text", "codes", "values", "expected"),
    [
        (
            "%d %u %lld|%5d|%-5d|%05d",
            "iiqiii",
            [-1, -1, -(2**40), 7, 7, -7],
            "-1 4294967295 -1099511627776|    7|7    |-0007",
        ),
        ("%hhd %hx %#x %#o %X %#x", "iiiiii", [255, -1, 255, 8, 171, 0], "-1 ffff 0xff 010 AB 0"),
        ("%+d % d %.3d|%.0d|%08.3d", "iiiii", [1, 1, 5, 0, 5], "+1  1 005||     005"),
        (
            "%c %f %.2e %g %G",
            "idddd",
            [65, 1.5, 1234.5, 1e-5, 1e20],
            "A 1.500000 1.23e+03 1e-05 1E+20",
        ),
        (
            "%5f %05f %F %.1f",
            "dddd",
            [float("nan"), float("-inf"), float("inf"), -0.0],
            "  nan  -inf INF -0.0",
        ),
        ("%a %.1a %A %a", "dddd", [1.0, 1.96875, 255.5, 0.0], "0x1p+0 0x2.0p+0 0X1.FFP+7 0x0p+0"),
        ("%s|%6.2s|%s|%p|%p", "QQQQQ", [TEXT, TEXT, 0, 255, 0], "warp|    wa|(null)|0xff|(nil)"),
        ("%*d|%*d|%.*f", "iiiiid", [3, 1, -3, 1, 1, 0.25], "  1|1  |0.2"),
        ("100%% é %y", "", [], "100% é %y"),
    ],
)
def test_conversions_are_those_of_c(text, codes, values, expected):
    assert printed(text, codes, *values) == expected


def test_a_huge_field_is_cut():
    assert len(printed("%999999999d", "i", 1)) == MAX_FIELD
