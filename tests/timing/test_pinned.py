"""The timing model gives the cycles that it gave before, on a sample of the recorded launches.

`python -m tests.support.pinned` runs them all. After a deliberate change to the model, add `--pin`
to write the cycles anew, and bring docs/timing-accuracy.md up to date.
"""

import pytest

from tests.support.marks import slow_if
from tests.support.pinned import GROUPS, cases, pinned, timing


def last_of_each(group, kind):
    named = {getattr(case, kind): name for name, case in cases(group).items()}
    return [(group, name) for name in named.values()]


LONG = "products", "outer", "locals", "bursts", "backlog", "hot", "pieces"
SAMPLE = [
    *last_of_each("python", "kernel"),
    *last_of_each("corpus", "family"),
    *last_of_each("assorted", "source"),
    *(
        slow_if(name.startswith(LONG), group, name)
        for group, name in last_of_each("micro", "kernel")
    ),
    ("triton", "softmax_four"),
]


@pytest.mark.parametrize(("group", "name"), SAMPLE)
def test_cycles_are_as_pinned(group, name):
    assert timing(group, name).cycles == pinned(group)[name]


@pytest.mark.parametrize("group", GROUPS)
def test_every_recorded_launch_is_pinned(group):
    assert pinned(group).keys() == cases(group).keys()
