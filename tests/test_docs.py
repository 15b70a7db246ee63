"""Every code block of the manual is run or checked, and its links lead somewhere.

CONTRIBUTING.md, under "Writing the manual", says how each kind of block is treated.
"""

import doctest
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

from simwarp.cli import _parser
from tests.support.manual import (
    LESSONS,
    PAGES,
    ROOT,
    Block,
    anchors,
    blocks,
    code_spans,
    links,
    name,
)

README = ROOT / "README.md"
# tests/test_notebooks.py runs each solution in its lesson.
EXAMPLES = [page for page in PAGES if page.parent.name != "solutions"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NEEDS = {
    "cuda.bindings": r'\.cu\b|"cuda"|%%cuda',
    "distributed": "distributed",
    "IPython": "%%cuda",
    "torch": "import torch",
    "triton": "import triton",
    "ziglang": r"""[."](hip|asc)\b|simwarp port""",
}
IN_IPYTHON = """\
from IPython import InteractiveShell
InteractiveShell.instance().run_cell("%load_ext simwarp").raise_error()
InteractiveShell.instance().run_cell({!r}).raise_error()
globals().update(InteractiveShell.instance().user_ns)
"""


def check_names(text, pytestconfig):
    """The files, extras, demos and options of pytest that a command or a phrase names exist."""
    for path in re.findall(r"(?<![\w/.~-])(?:benchmarks|isa|tests/recorded)/[\w/.*-]*[\w*]", text):
        assert any(ROOT.glob(path)), f"there is no {path}"
    for listed in re.findall(r"(?:\.|simwarp|\.whl)\[([a-z,]+)\]", text):
        assert set(listed.split(",")) <= PROJECT["optional-dependencies"].keys(), listed
    for demo in re.findall(r"simwarp demo ([a-z]\w+)", text):
        assert (ROOT / "programs" / f"{demo}.py").exists(), f"there is no demo {demo}"
    for option in re.findall(r"--simwarp[\w-]*\w", text):
        pytestconfig.getoption(option)
    for module in re.findall(r"python -m ((?:simwarp|tests|benchmarks)[\w.]*)", text):
        assert find_spec(module), f"there is no module {module}"
    for script, words in re.findall(r"python (benchmarks/\S+\.py)([^#\n]*)", text):
        for option in re.findall(r"--[\w-]+", words):
            assert option in (ROOT / script).read_text(), f"{script} has no {option}"


def check_shell(script):
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    for line in script.replace("\\\n", " ").splitlines():
        for command in re.split(r"&&|\|\|?|;| >", line):
            if re.match(r"\s*(\S*/)?simwarp ", command):
                _parser().parse_args(shlex.split(command, comments=True)[1:])


def check_workflow(text):
    def visit(node):
        if isinstance(node, dict):
            assert not ("run" in node and "uses" in node), "a step has `run` or `uses`"
            for script in filter(None, (node.get("run"), node.get("command"))):
                check_shell(re.sub(r"\$\{\{.*?\}\}", "1", script))
            node = list(node.values())
        for part in node if isinstance(node, list) else ():
            visit(part)

    visit(pytest.importorskip("yaml").safe_load(text))


CHECKS = {
    "console": lambda text: check_shell("\n".join(re.findall(r"(?m)^\$ (.*)", text))),
    "ipython": lambda text: check_shell(re.sub(r"(?m)^[%!]", "", text)),
    "json": json.loads,
    "python": lambda text: compile(text, "block", "exec"),
    "sh": check_shell,
    "toml": tomllib.loads,
    "yaml": check_workflow,
}


def role(block):
    """What is done with a block. There is none for one that would escape."""
    if block.note == "from":
        return "excerpt"
    if block.note == "diagram":
        return "diagram" if block.language == "text" else None
    if block.note == "not run" or (block.language in ("yaml", "json") and not block.file):
        return "checked" if block.language in CHECKS else None
    if block.file:
        return "file"
    if re.search(r"pip install|git clone|docker |jupyter lab|mkdocs |benchmarks/", block.code):
        return None  # a test must not install, fetch or serve, and does not run in the repository
    if block.code.startswith("%%cuda"):
        return "script"
    roles = {"python": "script", "text": "output", "sh": "commands", "console": "commands"}
    return roles.get(block.language)


def having(page, wanted):
    return [block for block in blocks(page) if role(block) == wanted]


def shows(block, wanted, output):
    """Whether the output contains what the block says. A script's name and lines are its own."""
    output = re.sub(r"(?m)^simwarp: compiling .*\n", "", output)
    varying = r"[\w/.-]+\.py:\d+" + r"|\d+([.,]\d+)*" * (block.note == "figures vary")
    wanted, output = (re.sub(varying, "#", text) for text in (f"...{wanted.strip()}...", output))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(wanted, output, flags)


def commands(block):
    """Each command of a block, with the output that it is shown to have."""
    if block.language == "sh":
        return [(block.code, "")]
    before, *parts = re.split(r"(?m)^\$ ((?:.*\\\n)*.*)\n", block.code)
    assert not before, f"{block.place}: a console block starts with `$ `"
    return list(zip(parts[::2], parts[1::2]))


@pytest.fixture
def run(page, tmp_path):
    """Runs a command in a folder that has the page's files."""
    for block in having(page, "file"):
        (tmp_path / block.file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / block.file).write_text(block.code)
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(ROOT),
        "PYTHONUNBUFFERED": "1",
        "IPYTHONDIR": str(tmp_path / ".ipython"),
    }
    for variable in ("PYTEST_ADDOPTS", "GITHUB_ACTIONS"):  # they are for this suite, not a reader's
        environment.pop(variable, None)

    def run(*command, code, **streams):
        for module, sign in NEEDS.items():
            if re.search(sign, code):
                pytest.importorskip(module)
        place = {"cwd": tmp_path, "env": environment, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, text=True, timeout=1200, **place, **streams)

    return run


@pytest.mark.parametrize("page", [page for page in EXAMPLES if having(page, "script")], ids=name)
def test_the_python_examples_run_and_print_what_is_shown(page, run, tmp_path):
    parts = (block.code for block in having(page, "script"))
    script = "\n".join(IN_IPYTHON.format(code) if code[0] == "%" else code for code in parts)
    (tmp_path / "page.py").write_text(script)
    child = run(sys.executable, "page.py", code=script, capture_output=True)
    assert child.returncode == 0, child.stderr
    for block in having(page, "output"):
        assert shows(block, block.code, child.stdout), f"{block.place} is not in\n{child.stdout}"


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[] if page == README else [pytest.mark.slow])
        for page in EXAMPLES
        if having(page, "commands")
    ],
    ids=name,
)
def test_the_commands_run_and_print_what_is_shown(page, run, tmp_path):
    for block in having(page, "commands"):
        for command, shown in commands(block):
            merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            child = run("bash", "-ec", command, code=command, **merged)
            told = f"{block.place}: {command}\n{child.stdout}"
            assert child.returncode in ((0, 1) if shown else (0,)), told  # 1 is for a finding
            assert shows(block, shown, child.stdout.replace(f"{tmp_path}/", "")), told


def is_used(file, page):
    """Whether a block that runs names the file or its folder, or starts the tool that reads it."""
    word = {"Makefile": "make", "CMakeLists.txt": "cmake"}.get(file, file.split("/")[0])
    others = (block for block in blocks(page) if block.is_run and block.file != file)
    return any(word in block.code for block in others if role(block) != "output")


@pytest.mark.parametrize("page", EXAMPLES, ids=name)
def test_no_block_escapes(page, pytestconfig):
    for block in blocks(page):
        assert role(block), f"nothing runs or checks {block.place}: see CONTRIBUTING.md"
        check_names(block.code, pytestconfig)
    for block in having(page, "checked"):
        CHECKS[block.language](block.code)
    for block in having(page, "excerpt"):
        assert block.code in (ROOT / block.detail).read_text(), f"{block.place} has drifted"
    for block in having(page, "file"):
        assert is_used(block.file, page), f"nothing uses the file of {block.place}"
    for block in having(page, "output"):
        assert having(page, "script"), f"no Python prints {block.place}"


def test_a_lesson_has_its_examples_in_cells_where_they_are_run():
    in_prose = [block for lesson in LESSONS for block in blocks(lesson)]
    assert [block.place for block in in_prose if role(block) != "diagram"] == []


@pytest.mark.parametrize(
    "block",
    [
        Block("", "", "simwarp demo\n"),
        Block("", "sh", "pip install .\n"),
        Block("", "cuda", "__global__ void unnamed() {}\n"),
        Block("", "cuda", "__global__ void unchecked() {}\n", "not run", "a reason"),
        Block("", "python", "print(1)\n", "diagram"),
    ],
)
def test_a_block_that_nothing_would_check_has_no_role(block):
    assert role(block) is None


@pytest.mark.parametrize("page", PAGES + LESSONS, ids=name)
def test_the_links_and_the_names_in_the_text_lead_somewhere(page, pytestconfig):
    for link in links(page):
        if not link.startswith("https://"):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link
    check_names("\n".join(code_spans(page)), pytestconfig)


@pytest.mark.parametrize("index", ["README.md", "mkdocs.yml"])
def test_every_page_is_listed(index):
    text = (ROOT / index).read_text()
    assert [name(page) for page in ROOT.glob("docs/*.md") if name(page) not in text] == []
