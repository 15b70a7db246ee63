"""A child unpickles only what its own parent posted."""

import os
import shutil

from simwarp.device.mailbox import Mailbox


def post(folder, seed):
    folder.mkdir(exist_ok=True)
    Mailbox(folder).post_settings({"seed": seed})


def test_a_folder_that_was_once_gone_is_not_followed_again(tmp_path):
    child = Mailbox(folder := tmp_path / "box")
    post(folder, 1)
    assert child.settings() == {"seed": 1}
    shutil.rmtree(folder)
    assert child.settings() == {"seed": 1}
    post(folder, 2)
    assert child.settings() == {"seed": 1}


def test_another_users_folder_is_not_followed(tmp_path, monkeypatch):
    post(tmp_path, 1)
    monkeypatch.setattr(os, "geteuid", lambda: tmp_path.stat().st_uid + 1)
    assert Mailbox(tmp_path).settings() == {}


def test_a_link_in_the_folders_place_is_not_followed(tmp_path):
    post(tmp_path / "other", 1)
    (tmp_path / "box").symlink_to("other")
    assert Mailbox(tmp_path / "box").settings() == {}
