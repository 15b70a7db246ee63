import inspect

from simwarp.engine import manual
from simwarp.ops import definitions


def test_the_manual_is_current():
    stale = manual.PATH.read_text(encoding="utf-8") != manual.manual()
    assert not stale, "run `python -m simwarp.engine.manual`"


def test_every_instruction_is_described():
    assert [d.pattern for d in definitions() if not inspect.getdoc(d.body)] == []
