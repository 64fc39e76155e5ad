"""Imports run in one direction."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imports_between_parts(folder, package):
    """For each top-level module or subpackage, the others that it imports; and what it imports from outside."""
    inside, outside = defaultdict(set), set()
    for file in set((ROOT / folder).rglob("*.py")) - {ROOT / folder / "__init__.py"}:
        parts = file.relative_to(ROOT / folder).with_suffix("").parts
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                outside |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                outside.add(node.module)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join([package, *parts[:-1]]))
                inside[parts[0]] |= {f"{module}.{alias.name}".split(".")[1] for alias in node.names} - {parts[0]}
    return inside, outside


@pytest.mark.parametrize(
    ("folder", "package", "lower", "upper"),
    [("tw_envs", "tw_envs", "engines", "qait"), ("agents", "tw_agents", "networks", "benchmark")],
)
def test_no_two_parts_import_each_other(folder, package, lower, upper):
    order = list(TopologicalSorter(imports_between_parts(folder, package)[0]).static_order())
    assert order.index(lower) < order.index(upper)


def test_the_games_know_nothing_of_the_agents_and_the_agents_nothing_of_the_games_insides():
    assert not {name.split(".")[0] for name in imports_between_parts("tw_envs", "tw_envs")[1]} & {"torch", "tw_agents"}
    used = {name for name in imports_between_parts("agents", "tw_agents")[1] if name.startswith("tw_envs.")}
    assert used == {"tw_envs.checks", "tw_envs.command_line", "tw_envs.extras", "tw_envs.files"}
