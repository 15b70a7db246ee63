import functools
import pickle
from collections.abc import Mapping

import attrs
import numpy as np
import pytest

from simwarp.engine.occupancy import resident_blocks
from simwarp.resources import bundled
from simwarp.targets import TargetError, get_target, target_names
from simwarp.version import Version


def write(folder, text, name="mine.toml"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def test_the_bundled_targets():
    assert target_names() == (
        *("a100", "ascend950", "b200", "h100", "h200", "mi300x", "rtx4090", "t4"),
    )
    rules = {
        t.name: (t.warp_size, t.scheduling, t.inactive_source, t.long_shuffle, t.barrier)
        for t in map(get_target, target_names())
    }
    assert rules["h100"] == (32, "independent", "undefined", "wraps", "live-threads")
    assert {rules[name] for name in ("a100", "b200", "h200", "rtx4090", "t4")} == {rules["h100"]}
    assert rules["mi300x"] == (64, "lockstep", "zero", "keeps-own", "live-warps")
    assert rules["ascend950"] == (32, "lockstep", "undefined", "keeps-own", "all-threads")
    assert get_target("b200").version > get_target("h100").version == Version(9)
    assert get_target("ascend950").max_shared_per_block == 216 * 1024


@pytest.mark.parametrize("name", target_names())
def test_every_bundled_setting_is_marked(name):
    target = get_target(name)

    def is_left_out(key, value):
        *path, last = key.split(".")
        table = functools.reduce(
            lambda t, k: t[k] if isinstance(t, Mapping) else getattr(t, k), path, target
        )
        return value is None or attrs.fields_dict(type(table))[last].default == value

    unmarked = {k: v for k, v in target.settings().items() if k not in target.marks}
    assert {key for key in unmarked if not is_left_out(key, unmarked[key])} == {"name", "vendor"}


@pytest.mark.parametrize("name", target_names())
def test_targets_hash_and_pickle(name):
    target = get_target(name)
    copy = pickle.loads(pickle.dumps(target))
    assert {target: 1}[copy] == 1
    assert copy.mark("warp_size") == "documented"


def test_a_file_extends_another_key_by_key(tmp_path):
    write(tmp_path, 'extends = "h100"\nmeasured.multiprocessors = 114', "base.toml")
    mine = get_target(write(tmp_path, 'extends = "base.toml"\n[banks]\nload.b64 = 8'))
    assert (mine.name, mine.multiprocessors) == ("mine", 114)
    assert (mine.banks.load.b64, mine.banks.load.b32) == (8, 32)
    assert mine.mark("multiprocessors") == mine.mark("banks.count") == "measured"
    assert mine.mark("banks.load.b64") == "assumed"


def test_a_file_as_windows_saves_it(tmp_path):
    text = "\ufeff" + (bundled("isa") / "h100.toml").read_text().replace("\n", "\r\n").rstrip()
    assert get_target(str(write(tmp_path, text, "carte à moi.toml"))) == get_target("h100")


def test_edits_are_seen_and_unchanged_files_are_not_parsed_again(tmp_path):
    path = write(tmp_path, 'extends = "base.toml"')
    for count in (1, 2):
        write(tmp_path, f'extends = "h100"\nmultiprocessors = {count}', "base.toml")
        assert get_target(path).multiprocessors == count
    assert get_target(path) is get_target(path)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("warp_sise = 32", "`warp_sise` is not a setting; did you mean `warp_size`"),
        ("warp_size = 48", "`warp_size` must be 32 or 64, not 48"),
        ("multiprocessors = true", "`multiprocessors` must be a whole number"),
        ("multiprocessors = 0", "`multiprocessors` must be at least 1"),
        ("max_threads_per_block = 4096", "at most 2048"),
        ("max_local_per_thread = 1048576", "at most 1048575"),
        ("max_shared_per_block = 300000", "above `shared_per_multiprocessor`"),
        ("max_block = [1, 2]", "`max_block` must be a list of 3"),
        ('scheduling = "its"', "'independent' or 'lockstep'"),
        ("version = 9.0", "`version` must be a version in quotes"),
        ('features = ["gather"]', "did you mean `gather4`"),
        ("banks = 3", "`banks` must be a table"),
        ("warp_size.x = 3", "`warp_size` must be 32 or 64"),
        ("banks.count = 33", "`banks.count` must be a power of two"),
        ("banks.load.b16 = 3", "`banks.load.b16` is not a setting"),
        ("banks.load.b64 = [[0, 0]]", "`banks.load.b64` must name each lane once"),
        ("clock_mhz = 1\nassumed.clock_mhz = 2", "`clock_mhz` is given twice"),
        ("format = 2", "this simwarp reads format 1"),
        ("warp_size 32", "line 2"),
    ],
)
def test_a_wrong_key_or_value_is_named(tmp_path, line, message):
    with pytest.raises(TargetError, match=rf"mine\.toml: .*{message}"):
        get_target(write(tmp_path, f'extends = "h100"\n{line}'))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "`vendor` is missing"),
        ('extends = "mine.toml"', "leads back"),
        ('extends = "x"', "'x'"),
    ],
)
def test_an_incomplete_file_is_refused(tmp_path, text, message):
    with pytest.raises(TargetError, match=message):
        get_target(write(tmp_path, text))


@pytest.mark.parametrize(
    ("target", "message"),
    [("v100", "b200, h100"), ("", "b200"), ("gone.toml", "no target file"), (None, "not None")],
)
def test_an_unknown_target_is_refused(target, message):
    with pytest.raises(TargetError, match=message):
        get_target(target)


def test_evolve_converts_checks_and_drops_the_mark():
    h100 = get_target("h100")
    small = attrs.evolve(h100, multiprocessors=np.int64(4), max_block=[8, 8, 8], version="9.1")
    assert (small.max_block, small.version) == ((8, 8, 8), Version(9, 1))
    assert hash(small) != hash(h100)
    assert (small.mark("multiprocessors"), small.mark("clock_mhz")) == ("assumed", "measured")
    with pytest.raises(TargetError, match="`warp_size` must be 32 or 64"):
        attrs.evolve(h100, warp_size=16)


@pytest.mark.parametrize(
    ("name", "threads", "registers", "shared", "blocks"),
    [  # as NVIDIA's occupancy calculator has them
        ("t4", 32, 16, 0, 16),
        ("t4", 256, 32, 0, 4),
        ("t4", 128, 32, 32768, 2),
        ("a100", 256, 32, 0, 8),
        ("a100", 128, 32, 41 * 1024, 3),
        ("rtx4090", 32, 16, 0, 24),
        ("rtx4090", 1024, 32, 0, 1),
        ("rtx4090", 128, 32, 49 * 1024, 2),
    ],
)
def test_the_blocks_that_a_multiprocessor_holds(name, threads, registers, shared, blocks):
    assert resident_blocks(get_target(name), threads, shared, registers) == blocks


@pytest.mark.parametrize(
    ("name", "gigabytes", "teraflops"),
    [("t4", 320, 8.1), ("a100", 1555, 19.5), ("rtx4090", 1008, 82.6)],
)
def test_the_rates_are_the_data_sheets(name, gigabytes, teraflops):
    target = get_target(name)
    figures, gigahertz = target.timing, target.clock_mhz / 1000
    lanes = target.multiprocessors * figures.core.schedulers * 32 / figures.costs["float"].interval
    assert 2 * lanes * gigahertz / 1000 == pytest.approx(teraflops, rel=0.01)
    assert target.memory_bus_bits / 4 * target.memory_mhz / 1000 == pytest.approx(gigabytes, abs=1)
    assert 0.8 < figures.dram.bytes * gigahertz / gigabytes < 0.95
