"""Imports point one way: a package uses only those on lower layers, or on its own."""

import ast

import pytest

from simwarp.resources import PACKAGE

LAYERS = [
    "source resources",
    "findings",
    "errors",
    "version",
    "ir targets",
    "native",
    "engine",
    "passes",
    "checks timing tracing",
    "runtime",
    "frontend",
    "cuda",
    "lib views",
    "cli pytest_plugin __main__ __init__",
]
LAYER = {name: number for number, names in enumerate(LAYERS) for name in names.split()}
EXCEPTIONS = {"simwarp.__version__", "simwarp.frontend.triton.as_kernel"}
"""Triton's kernels are not ours, so `launch` has to fetch the adapter for them."""


def imports(node):
    """Leaves out what is only for the type checker, and the hooks that Jupyter calls."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.FunctionDef) and node.name.startswith("_repr_"):
        return
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imports(child)


def upward_imports(path):
    own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for name in imports(ast.parse(path.read_text())):
        package, _, rest = name.partition(".")
        used = rest.partition(".")[0]
        if (
            package == "simwarp"
            and name not in EXCEPTIONS
            and LAYER.get(used, len(LAYERS) - 1) > LAYER[own]
        ):
            yield name


@pytest.mark.parametrize("package", LAYER)
def test_a_package_imports_nothing_from_above(package):
    paths = [*PACKAGE.glob(f"{package}/**/*.py"), *PACKAGE.glob(f"{package}.py")]
    assert paths
    assert [(path.name, name) for path in paths for name in upward_imports(path)] == []


def test_every_package_has_a_layer():
    found = {
        path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")
    }
    assert found - {"data"} == set(LAYER)
