"""The steps of `action.yml`, in two jobs that share only the cache service."""

import json
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.composite_action import Runner
from tests.support.workflow_commands import places

ROOT = Path(__file__).parents[2]
COMMANDS = """\
simwarp run right.py "it's $(echo one) word"
simwarp run racy.py || status=$?
pytest --simwarp -q -p no:cacheprovider
exit $status
"""


class Services:
    def __init__(self, folder):
        self.folder, self.keys, self.uploads = folder, [], []
        self.actions = {
            "actions/cache/restore": self.restore,
            "actions/cache/save": self.save,
            "github/codeql-action/upload-sarif": self.upload,
        }

    def restore(self, inputs):
        for key in reversed(self.keys):
            if key.startswith(inputs["restore-keys"]):
                shutil.copytree(self.folder / key, inputs["path"])
                return {"cache-matched-key": key}

    def save(self, inputs):
        assert "," not in inputs["key"] and len(inputs["key"]) <= 512
        shutil.copytree(inputs["path"], self.folder / inputs["key"])
        self.keys.append(inputs["key"])

    def upload(self, inputs):
        (run,) = json.loads(Path(inputs["sarif_file"]).read_text())["runs"]
        self.uploads.append([result["ruleId"] for result in run["results"]])


def python_with_our_packages(folder):
    """pip finds the dependencies there already, and installs simwarp alone."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "outer.pth").write_text("\n".join(site.getsitepackages()))
    (folder / "bin/pytest").write_text('#!/bin/sh\nexec python -P -m pytest "$@"')
    (folder / "bin/pytest").chmod(0o755)
    return folder / "bin"


@pytest.mark.slow
def test_the_action_installs_runs_uploads_and_keeps_its_cache(repository, tmp_path_factory):
    outside = tmp_path_factory.mktemp("runner")
    services = Services(outside)
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("PYT", "SIMWARP", "COV"))}
    variables["PATH"] = f"{python_with_our_packages(outside / 'python')}:{os.environ['PATH']}"
    launch = "import numpy as np, kernels\n"
    race = "kernels.rotate[1, 64](np.zeros(64))"
    check = 'import sys, simwarp\nassert sys.argv[1] == "it\'s one word"\nprint(simwarp.__file__)'
    repository.write("right.py", check)
    repository.write("racy.py", launch + race)
    overrun = "kernels.gather[1, 64](np.zeros(1), np.zeros(64))"
    repository.write("test_a.py", f"{launch}def test_a(): {race}\ndef test_b(): {overrun}")

    def job(commands):
        temporary = outside / "temp"
        shutil.rmtree(temporary, ignore_errors=True)
        temporary.mkdir()
        runner = Runner(ROOT, repository.root, temporary, variables, services.actions)
        outputs = runner.run(**{"run": commands, "working-directory": repository.folder.name})
        return runner, outputs["sarif-file"]

    first, sarif = job(COMMANDS)
    assert first.failed and str(outside / "python") in first.log, first.log
    kernels = "gpu, code/kernels.py"
    assert set(places(first.log)) == {("race", kernels, 15), ("out-of-bounds", kernels, 10)}
    assert services.uploads == [["race", "out-of-bounds"]] and Path(sarif).exists()
    assert len(services.keys) == 1

    second, sarif = job("simwarp run --allow race racy.py")
    assert not second.failed, second.log
    assert services.uploads[1:] == [[]] and len(services.keys) == 1

    third, sarif = job("simwarp run --allow race racy.py; simwarp run missing.py")
    assert third.failed and not sarif and len(services.uploads) == 2
