"""No module imports itself by way of others, not even inside a function or for type checking."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = ["envs", "planners", "wrappers", "arena", "training", "cli"]


def imports_by_module(root, folders):
    files = {
        ".".join(("planzoo", *path.relative_to(root).with_suffix("").parts)): path
        for folder in folders
        for path in sorted((root / folder).rglob("*.py"))
    }
    modules = {name.removesuffix(".__init__") for name in files}
    graph = {}
    for name, path in files.items():
        imported = graph[name.removesuffix(".__init__")] = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names} & modules
            elif isinstance(node, ast.ImportFrom):
                written = "." * node.level + (node.module or "")
                source = importlib.util.resolve_name(written, name.rpartition(".")[0])
                names = {f"{source}.{alias.name}" for alias in node.names}
                imported |= {each if each in modules else source for each in names} & modules
    return graph


def find_circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return " imports ".join(reversed(error.args[1]))
    return None


def test_there_is_no_import_circle():
    assert find_circle(imports_by_module(ROOT, FOLDERS)) is None


@pytest.mark.parametrize(
    "way_back",
    [
        "def later():\n    from .view import View",
        "if TYPE_CHECKING:\n    from . import view",
        "import planzoo.game.view",
        "from . import Rules",
    ],
)
def test_a_circle_is_found_however_it_is_written(tmp_path, way_back):
    (game := tmp_path / "game").mkdir()
    (game / "__init__.py").write_text("from .rules import Rules")
    (game / "view.py").write_text("from .rules import Rules")
    (game / "rules.py").write_text("")
    assert find_circle(imports_by_module(tmp_path, ["game"])) is None
    (game / "rules.py").write_text(way_back)
    assert "planzoo.game.rules" in find_circle(imports_by_module(tmp_path, ["game"]))


def test_the_core_of_envs_knows_no_bridge_adapter_view_or_game():
    allowed = ("planzoo.envs.core", "planzoo.envs.compiling")
    for module, imported in imports_by_module(ROOT, ["envs"]).items():
        if module.startswith(allowed):
            assert all(each.startswith(allowed) for each in imported), module
