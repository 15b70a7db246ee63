import pytest

from simwarp.cli import main
from simwarp.cli.demo import programs
from tests.support.marks import slow_if

LONG = "cub_sort", "grid_heat", "moe_routing"


@pytest.mark.parametrize("name", [slow_if(name in LONG, name) for name in programs()])
def test_a_bundled_program_verifies_its_own_result(name, capsys):
    status = main(["demo", name])
    said = capsys.readouterr()
    if status and "pip install" in said.err:
        pytest.skip(said.err)
    assert status == 0, said.err
    assert said.out.strip()
