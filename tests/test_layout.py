import ast
import importlib.metadata
import importlib.util
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = ["envs", "planners", "wrappers", "arena", "training", "cli"]


def imported_folders(path):
    package = ".".join(("planzoo", *path.relative_to(ROOT).parent.parts))
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("planzoo."))


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_imports_only_from_those_above_it(folder):
    allowed = set(FOLDERS[: FOLDERS.index(folder) + 1])
    for path in (ROOT / folder).rglob("*.py"):
        assert set(imported_folders(path)) <= allowed, path


def test_no_dependency_brings_the_other_pygame():
    installed = {each.name.lower() for each in importlib.metadata.distributions()}
    assert installed & {"pygame", "pygame-ce"} == {"pygame-ce"}
