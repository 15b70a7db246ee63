import numpy as np
import pytest

import simwarp
from simwarp import cuda
from tests.support.findings import findings_of, kinds_of


@cuda.jit
def two_faults(out):
    s = cuda.shared.array(2, np.int32)
    out[0] = cuda.threadIdx.x
    out[1 + cuda.threadIdx.x] = s[0] + 1


def kinds(allow, size=33):
    return kinds_of(two_faults, 1, 32, np.zeros(size, np.int32), allow=allow)


@pytest.fixture
def racy_line():
    return findings_of(two_faults, 1, 32, np.zeros(33, np.int32))[0].sites[0].line


def test_a_kind_can_be_allowed():
    assert kinds(()) == ["race", "uninitialized"]
    assert kinds("race") == kinds([simwarp.Kind.RACE]) == ["uninitialized"]
    assert kinds({"race", "uninitialized"}) == []


@pytest.mark.parametrize(
    "file", ["test_allow.py", "checks/test_allow.py", r"checks\test_allow.py", __file__]
)
def test_a_line_can_be_allowed(file, racy_line):
    assert kinds(f"{file}:{racy_line}") == ["uninitialized"]
    assert kinds(f"race@{file}:{racy_line}") == ["uninitialized"]
    assert kinds(f"race@{file}:{racy_line + 1}") == ["race", "uninitialized"]


def test_part_of_a_file_name_is_not_that_file(racy_line):
    assert kinds(f"allow.py:{racy_line}") == ["race", "uninitialized"]


def test_a_finding_that_ends_the_launch_is_never_allowed(racy_line):
    assert kinds([f"test_allow.py:{racy_line + 1}", "race"], size=32) == ["out-of-bounds"]


@pytest.mark.parametrize("allow", ["races", "out-of-bounds", "x@a.cu:3", "a.cu", 14, [None], ""])
def test_a_bad_rule_is_refused_before_anything_runs(allow):
    out = np.zeros(33, np.int32)
    with pytest.raises(simwarp.LaunchError, match="allow"):
        simwarp.launch(two_faults, 1, 32, (out,), allow=allow)
    assert not out.any()
