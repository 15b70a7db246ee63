"""`simwarp cache` prints what CI needs, and nothing else."""

import re

from simwarp.cli import main
from simwarp.native import cache, store


def printed(capsys, *options):
    assert main(["cache", *options]) == 0
    return capsys.readouterr().out


def test_the_folder_and_the_size(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SIMWARP_CACHE_DIR", str(tmp_path))
    store.keep(f"ptxas/{store.digest(1)}", bytes(3 << 20))
    assert printed(capsys, "--folder") == f"{tmp_path}\n"
    assert "3.0 MiB of 256 MiB" in printed(capsys)


def test_the_key_is_one_word_that_follows_the_processor(monkeypatch, capsys):
    monkeypatch.setattr(cache, "source_digest", cache.source_digest.__wrapped__)
    key = printed(capsys, "--key")
    assert re.fullmatch(r"simwarp-[0-9a-f]{32}\n", key) and key == printed(capsys, "--key")
    monkeypatch.setattr(cache, "processor", lambda: ("another", ""))
    assert printed(capsys, "--key") != key
