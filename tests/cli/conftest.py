import numpy as np
import pytest

from simwarp.cli import main
from tests.support.ptx import ADD


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "add.ptx").write_text(ADD)
    np.save("x.npy", np.arange(8, dtype=">f4"))
    return tmp_path


@pytest.fixture
def command(capsys):
    def run(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run
