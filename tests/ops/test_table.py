"""Each entry says what it does, and nothing outside the table goes by an instruction's name."""

import ast
import itertools

import pytest

from simwarp.ir import Space, Unit
from simwarp.ir.effects import Collective, MbarrierUse, Order, Pure, Spread
from simwarp.ops import UnknownOpcode, definitions, opcode
from simwarp.ops.table import BadDefinition, op
from simwarp.resources import PACKAGE


@pytest.mark.parametrize(
    ("does", "message"),
    [
        (None, "`novel.b32` does not say what it does"),
        (Pure, "`novel.b32` lacks a fact: .*'spread'"),
        (lambda: Collective(Spread.BITS, uniform=True), "lacks a fact: .*'orders_memory'"),
        (Spread.BITS, "not in simwarp.ir.effects"),
        (MbarrierUse(space=Space.SHARED, order=Order.NONE, tests=True), "input 0 .* an address"),
    ],
)
def test_an_entry_that_lacks_a_fact_fails_as_it_is_defined(does, message):
    with pytest.raises(BadDefinition, match=message):
        op("novel.b32", "b32 <- b32", unit=Unit.INT, does=does)(lambda a: a)
    with pytest.raises(UnknownOpcode):
        opcode("novel.b32")


def test_each_word_of_each_entry_has_its_facts():
    """Import builds one form of an entry. Its other words may take other ways to their facts."""
    for definition in definitions():
        forms = itertools.islice(definition.forms(), 200)
        assert len({form.effect for form in forms}) == 1, definition.pattern


def _is_opcode(node):
    return ast.unparse(node).rpartition(".")[2] in ("opcode", "form")


def _is_spelling(node):
    match node:
        case ast.Attribute(owner, "name") | ast.Call(ast.Name("str"), [owner]):
            return _is_opcode(owner)
    return False


def _matches_name(node):
    """Whether it reads an opcode's words, or does more with its name than hand it on."""
    if isinstance(node, ast.Attribute) and node.attr == "modifiers":
        return _is_opcode(node.value)
    examines = ast.Compare | ast.Attribute | ast.Subscript | ast.Match | ast.Assign | ast.Tuple
    return isinstance(node, examines) and any(map(_is_spelling, ast.iter_child_nodes(node)))


def name_matches(source):
    return sorted({node.lineno for node in ast.walk(ast.parse(source)) if _matches_name(node)})


@pytest.mark.parametrize(
    "line",
    [
        'i.opcode.name == "exit"',
        'form.name.startswith("cp.")',
        '"matrix" in str(form)',
        "name = instruction.opcode.name",
        "COSTS[form.name]",
        'form.modifiers.get("order")',
    ],
)
def test_a_match_of_a_name_is_seen(line):
    assert name_matches(line) == [1]


def test_only_the_table_matches_names():
    found = {
        str(path.relative_to(PACKAGE)): lines
        for path in PACKAGE.rglob("*.py")
        if path.parent != PACKAGE / "ops" and (lines := name_matches(path.read_text("utf-8")))
    }
    assert found == {}
