import json

import pytest

from simwarp import Finding, Kind, Site
from simwarp.checks.formats import to_json, to_sarif
from simwarp.diagnostics.source import NOWHERE, Span


def race(folder):
    write = Site(
        Span(str(folder / "my kernels/é.cu"), 3, 5, 9), (1, 0, 0), (2, 0, 0), "writes s[1]"
    )
    read = Site(Span(str(folder.parent / "b.cu"), 4), (1, 0, 0), (3, 0, 0), "reads s[1]")
    return Finding(Kind.RACE, "read of s[1]", (write, read), "add a barrier", 7)


def test_json_has_a_version_and_every_field(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    document = json.loads(to_json([race(tmp_path)]))
    (finding,) = document.pop("findings")
    assert document == {"format": "simwarp-findings", "version": 1}
    assert finding.pop("sites")[0] == {
        "file": "my kernels/é.cu",
        "line": 3,
        "column": 5,
        "block": [1, 0, 0],
        "thread": [2, 0, 0],
        "action": "writes s[1]",
    }
    assert finding == {
        "kind": "race",
        "message": "read of s[1]",
        "help": "add a barrier",
        "count": 7,
    }


def test_sarif_places_are_uris_relative_to_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    document = json.loads(to_sarif([race(tmp_path)]))
    (run,) = document["runs"]
    (result,) = run["results"]
    assert document["version"] == "2.1.0"
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [result["ruleId"]] == ["race"]
    assert result["message"]["text"] == (
        r"read of s\[1\]; add a barrier. "
        r"See also: [block (1, 0, 0), thread (3, 0, 0) reads s\[1\]](1)."
    )
    assert result["relatedLocations"][0]["id"] == 1
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20kernels/%C3%A9.cu"},
        "region": {"startLine": 3, "startColumn": 5, "endColumn": 9},
    }
    assert result["relatedLocations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "b.cu"},
        "region": {"startLine": 4},
    }


def test_sarif_leaves_out_unknown_places_and_may_be_empty():
    nowhere = Finding(Kind.TRAP, "trap", (Site(NOWHERE, (0, 0, 0), (0, 0, 0)),))
    assert json.loads(to_sarif([nowhere]))["runs"][0]["results"][0]["locations"] == []
    assert json.loads(to_sarif([]))["runs"][0]["results"] == []


@pytest.mark.parametrize("kind", Kind)
def test_a_sarif_rule_has_the_texts_that_code_scanning_requires(kind):
    (run,) = json.loads(to_sarif([Finding(kind, "one", ()), Finding(kind, "two", ())]))["runs"]
    (rule,) = run["tool"]["driver"]["rules"]
    for key in "shortDescription", "fullDescription", "help":
        assert 0 < len(rule[key]["text"]) <= 1024
