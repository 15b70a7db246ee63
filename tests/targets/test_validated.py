"""A target is validated only with the settings that were compared with the hardware."""

import pickle

import attrs
import pytest

from simwarp.resources import bundled
from simwarp.targets import Target, get_target, target_names
from simwarp.targets.structure import structure, unstructure

H100 = get_target("h100")
WHOLE = (bundled("isa") / "h100.toml").read_text(encoding="utf-8")


def written(folder, text, name="mine.toml"):
    (folder / name).write_text(text, encoding="utf-8")
    return get_target(folder / name)


def evolved(table, key, value):
    first, _, rest = key.partition(".")
    if attrs.has(type(table)):
        part = evolved(getattr(table, first), rest, value) if rest else value
        return attrs.evolve(table, **{first: part})
    return {**table, first: evolved(table[first], rest, value)}


def test_of_the_bundled_targets_only_the_recorded_ones_are():
    assert [name for name in target_names() if get_target(name).validated] == ["h100", "h200"]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("multiprocessors", 4),
        ("scheduling", "lockstep"),
        ("banks.load.b64", 8),
        ("timing.dram.bytes", 100),
        ("timing.costs.float.latency", 3),
        ("timing.validated", False),
    ],
)
def test_one_changed_setting_ends_it(tmp_path, key, value):
    assert not evolved(H100, key, value).validated
    line = f"{key} = {value!r}".replace("False", "false")
    assert not written(tmp_path, f'extends = "h100"\n{line}').validated
    assert not written(tmp_path, 'extends = "mine.toml"', "further.toml").validated


def test_an_edited_copy_is_not_and_a_renamed_one_is(tmp_path):
    assert not written(tmp_path, WHOLE.replace("latency = 570", "latency = 571")).validated
    assert not written(tmp_path, 'extends = "mine.toml"', "further.toml").validated
    assert written(tmp_path, WHOLE.replace('"h100"', '"ours"')).validated


def test_the_same_settings_are_however_they_are_made(tmp_path):
    assert written(tmp_path, 'extends = "h100"\nclock_mhz = 1980').validated
    assert attrs.evolve(attrs.evolve(H100, clock_mhz=1), clock_mhz=1980, name="ours").validated
    assert pickle.loads(pickle.dumps(H100)).validated
    assert structure(unstructure(H100), Target).validated


def test_a_file_vouches_for_its_own_figures_and_no_others(tmp_path):
    ours = written(tmp_path, 'extends = "h100"\nclock_mhz = 1755\ntiming.validated = true')
    assert pickle.loads(pickle.dumps(ours)).validated
    assert written(tmp_path, 'extends = "mine.toml"', "same.toml").validated
    assert not written(tmp_path, 'extends = "mine.toml"\nclock_mhz = 9', "other.toml").validated
    assert not attrs.evolve(ours, clock_mhz=9).validated
