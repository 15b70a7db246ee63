import os
import subprocess

import pytest

from simwarp.hosts.toolkit import environment
from simwarp.targets import get_target


@pytest.fixture(scope="session")
def shell():
    """Runs a script with the toolkit, and gives what it printed."""
    variables = os.environ | environment(get_target("h100"))

    def run(script, folder=None, status=0):
        done = subprocess.run(
            ["sh", "-ec", script], cwd=folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
