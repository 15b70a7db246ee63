import pytest

from simwarp.version import Version, VersionError


def test_fields_compare_as_integers():
    texts = ["7.8", "8.0", "8.10", "11.4.2", "12.0.100", "12.0.101", "12.1"]
    assert sorted(set(texts), key=Version.parse) == texts
    assert Version(12, 0, 100) != Version(12, 1, 0)


def test_the_cublas_gates():
    assert Version(11, 4, 2) <= Version(11, 4, 2) < Version(11, 4, 3)
    assert not Version(11, 0, 0) >= Version(12, 0, 0)
    assert Version(11 + 1, 0, 0).packed == 120000


def test_parse_and_print():
    assert Version.parse(" 13.0\r\n") == Version(13, 0, 0) == Version(13)
    assert str(Version.parse("11.4.2")) == "11.4.2"


def test_packed():
    assert Version(11, 4, 2).packed == 110402
    assert Version(13, 0, 0).packed == 130000
    assert Version(99, 99, 99).packed == 999999


@pytest.mark.parametrize("text", ["12.0.100", "12.100", "100"])
def test_a_field_over_99_is_not_packed(text):
    with pytest.raises(VersionError, match="over 99"):
        _ = Version.parse(text).packed


@pytest.mark.parametrize("text", ["", "1.", "1.2.3.4", "-1", "1.x", "1_0", 8.1, None])
def test_what_is_not_a_version_is_refused(text):
    with pytest.raises(VersionError, match="not a version"):
        Version.parse(text)


@pytest.mark.parametrize("minor", [-1, 1.5, "1", True])
def test_fields_are_whole_numbers(minor):
    with pytest.raises(VersionError, match="minor"):
        Version(1, minor)
