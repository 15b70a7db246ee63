import pytest

from simwarp.cli import main
from simwarp.cli.demo import programs


@pytest.mark.parametrize("name", programs())
def test_a_bundled_program_verifies_its_own_result(name, capsys):
    status = main(["demo", name])
    said = capsys.readouterr()
    if status and "pip install" in said.err:
        pytest.skip(said.err)
    assert status == 0, said.err
    assert said.out.strip()
