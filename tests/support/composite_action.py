"""Runs a composite action's steps as GitHub documents them. Other actions are Python functions."""

import os
import re
import subprocess
from pathlib import Path

import yaml


class Runner:
    def __init__(self, action, workspace, temporary, variables, actions):
        self.action, self.workspace, self.actions = Path(action), workspace, actions
        self.temporary = temporary
        self.variables = variables | {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(action),
            "GITHUB_JOB": "gpu",
            "GITHUB_WORKSPACE": str(workspace),
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(temporary),
        }
        self.values, self.log, self.failed = {}, "", False

    def _value(self, expression):
        def python(match):
            return repr(
                self.variables.get(match[2]) if match[1] == "env" else self.values.get(match[0], "")
            )

        code = re.sub(r"\b(inputs|steps|env)\.([\w.-]+)", python, expression)
        return eval(code.replace("!cancelled()", "True").replace("&&", "and"))

    def _expanded(self, text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda match: str(self._value(match[1].strip())), text)

    def _script(self, step):
        assert step["shell"] == "bash" and "${{" not in step["run"]
        files = {
            name: self.temporary / name for name in ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH")
        }
        for file in files.values():
            file.write_text("")
        own = {name: self._expanded(value) for name, value in step.get("env", {}).items()}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.workspace / self._expanded(step.get("working-directory", ".")),
            env=self.variables | own | files,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.log += done.stdout
        self.failed |= bool(done.returncode)
        self.values[f"steps.{step.get('id')}.outcome"] = "failure" if done.returncode else "success"
        variables, outputs, path = (file.read_text().splitlines() for file in files.values())
        self.variables |= dict(line.split("=", 1) for line in variables)
        self.variables["PATH"] = os.pathsep.join([*path, self.variables["PATH"]])
        return dict(line.split("=", 1) for line in outputs)

    def run(self, **inputs):
        """Gives the action's outputs."""
        action = yaml.safe_load((self.action / "action.yml").read_text())
        given = {name: each.get("default") for name, each in action["inputs"].items()} | inputs
        self.values = {f"inputs.{name}": value for name, value in given.items()}
        for step in action["runs"]["steps"]:
            condition = step.get("if", "True")
            if self._expanded(condition) != "True" or (
                self.failed and "cancelled" not in condition
            ):
                continue
            if "uses" in step:
                words = {name: self._expanded(value) for name, value in step["with"].items()}
                outputs = self.actions[step["uses"].partition("@")[0]](words) or {}
            else:
                outputs = self._script(step)
            self.values |= {f"steps.{step.get('id')}.outputs.{k}": v for k, v in outputs.items()}
        return {name: self._expanded(each["value"]) for name, each in action["outputs"].items()}
