"""Imports run in one direction."""

import ast
import pickle
import re
import sys
from collections import defaultdict
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

import tw_envs
from tw_envs.migrate.modules import MOVED, alias_modules

ROOT = Path(__file__).parents[1]
ORDER = ["common", "text", "world", "engines", "core", "vector", "wrappers", "migrate", "registry"]
ORDER += ["coin qait quests alfworld", "own_games", "cooking", "evaluation datasets", "diagnostics llm interop"]
ORDER += ["command_line", "cli"]
AGENTS_ORDER = ["files nn", "rollouts", "losses migrate", "policies", "algorithms", "qait", "wrappers", "evaluation"]
AGENTS_ORDER += ["runs", "benchmark", "cli"]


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


def test_each_part_of_the_games_imports_only_from_those_above_it():
    inside = imports_between_parts("tw_envs", "tw_envs")[0]
    rank = {part: index for index, row in enumerate(ORDER) for part in row.split()}
    upward = {(part, used) for part in inside for used in inside[part] if rank[used] >= rank[part]}
    assert upward == set()


def test_each_part_of_the_agents_imports_only_from_those_above_it():
    inside = imports_between_parts("agents", "tw_agents")[0]
    rank = {part: index for index, row in enumerate(AGENTS_ORDER) for part in row.split()}
    assert {(part, used) for part in inside for used in inside[part] if rank[used] >= rank[part]} == set()


def test_the_games_know_nothing_of_the_agents_and_the_agents_nothing_of_the_games_insides():
    assert not {name.split(".")[0] for name in imports_between_parts("tw_envs", "tw_envs")[1]} & {"torch", "tw_agents"}
    used = {name for name in imports_between_parts("agents", "tw_agents")[1] if name.startswith("tw_envs.")}
    assert {name.split(".")[1] for name in used} <= {"common", "migrate", "command_line", "wrappers"}


@pytest.mark.parametrize(("old", "new"), [*MOVED.items(), ("checks", "common.checks")])
def test_a_second_path_gives_the_same_module(old, new):
    assert import_module(f"tw_envs.{old}") is import_module(f"tw_envs.{new}")
    assert import_module(f"tw_envs.{new}").__spec__.name == f"tw_envs.{new}"


def test_a_split_module_and_a_package_that_is_gone_can_be_aliased(monkeypatch):
    monkeypatch.setattr(sys, "meta_path", sys.meta_path[:])
    alias_modules("tw_envs", {"gone": (), "gone.both": ("common.dice", "core.spaces")})
    from tw_envs.gone import both
    from tw_envs.gone.both import Dice

    assert Dice is tw_envs.common.dice.Dice
    assert pickle.loads(b"ctw_envs.gone.both\nWordSpace\n.") is tw_envs.WordSpace
    assert not hasattr(both, "nothing")


def test_no_general_module_names_a_game():
    """The registry's table lists the games, `speed` times particular ones, and `interop` opens TextWorld's files."""
    games = {"coin", "qait", "quests", "own_games", "cooking", "alfworld"}
    for file in (ROOT / "tw_envs").rglob("*.py"):
        path = file.relative_to(ROOT / "tw_envs")
        if not path.as_posix().startswith((*games, "interop/", "__init__.py", "registry.py", "diagnostics/speed.py")):
            assert not re.findall(rf"TW/\w+|from \.+(?:{'|'.join(games)})\b", file.read_text("utf-8")), path


def test_few_files_lie_loose():
    assert len([*ROOT.glob("tw_envs/*.py"), *ROOT.glob("agents/*.py")]) <= 10
