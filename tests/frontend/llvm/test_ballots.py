"""A mask of 64 lanes that is kept in 32 bits is a finding, and one that is taken apart is not."""

import re

import numpy as np
import pytest

from tests.support.findings import findings_of
from tests.support.hip import FOLDER, from_file, marked_line

KERNELS = re.findall(r"^KERNEL\((\w+)\)", (FOLDER / "ballots.hip").read_text(), re.M)


def findings(name):
    arguments = np.ones(64, np.int32), np.zeros(64, np.int32)
    return findings_of(from_file("ballots.hip")[name], 1, 64, *arguments, target="mi300x")


@pytest.mark.parametrize("name", KERNELS)
def test_only_lost_votes_are_a_finding(name):
    found = findings(name)
    assert [each.kind for each in found] == ["sync-mask"] * name.startswith("narrow")
    assert all(each.sites[0].file.endswith("ballots.hip") for each in found)


def test_it_names_the_ballot_and_the_cut():
    lines = [site.line for site in findings("narrow_count")[0].sites]
    assert lines == [marked_line("ballots.hip", mark) for mark in ("votes", "cuts")]
