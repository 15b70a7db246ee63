"""The cache stays within its limit, and deletes only its own files."""

import os
import time

import pytest

from simwarp.native import store

CONTENT = bytes(4000)


@pytest.fixture(autouse=True)
def small_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMWARP_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(store, "LIMIT_BYTES", 64 * 4096)


def name(number):
    key = store.digest(number)
    return f"native/{key}/{key}.o" if number % 2 else f"ptxas/{key}"


def backdate(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


def test_the_limit_holds_after_every_write(tmp_path):
    for number in range(200):
        store.keep(name(number), CONTENT)
        assert store.used_bytes() <= store.LIMIT_BYTES
    assert store.used_bytes() > store.LIMIT_BYTES * 0.9
    assert all(any(folder.iterdir()) for folder in (tmp_path / "native").iterdir())


def test_what_was_used_longest_ago_goes_first(tmp_path):
    for number in range(50):
        store.keep(name(number), CONTENT)
        backdate(tmp_path / name(number), 100 - number)
    assert store.fetch(name(0)) == CONTENT
    for number in range(50, 80):
        store.keep(name(number), CONTENT)
    kept = [number for number in range(80) if (tmp_path / name(number)).exists()]
    assert kept == [0, *range(kept[1], 80)] and kept[1] > 10


def test_the_users_own_files_stay(tmp_path):
    theirs = [tmp_path / "notes.txt", tmp_path / "data" / store.digest("named as ours are")]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(CONTENT)
        backdate(path, 1000)
    for number in range(100):
        store.keep(name(number), CONTENT)
    assert all(path.exists() for path in theirs)


def test_the_users_own_files_take_none_of_the_room(tmp_path):
    theirs = tmp_path / "data" / store.digest("named as ours are")
    theirs.parent.mkdir()
    theirs.write_bytes(bytes(2 * store.LIMIT_BYTES))
    backdate(theirs, -1)
    for number in range(20):
        store.keep(name(number), CONTENT)
    assert [store.fetch(name(number)) for number in range(20)] == [CONTENT] * 20
    assert store.used_bytes() == 20 * 4096


def test_a_write_that_fails_leaves_nothing_behind(tmp_path):
    (tmp_path / name(0) / "in the way").mkdir(parents=True)
    store.keep(name(0), CONTENT)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
