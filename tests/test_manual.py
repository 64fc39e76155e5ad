"""The examples, and the snippets and commands of the manual, at a small budget."""

import re
import runpy
import shlex
import sys
from functools import partialmethod
from pathlib import Path

import pytest
from stable_baselines3.common.base_class import BaseAlgorithm

import tw_agents.cli
import tw_envs.cli
from tw_agents.benchmark.suite import load_suite
from tw_envs.world_env import WorldEnv

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = {"tw-envs": tw_envs.cli, "tw-agents": tw_agents.cli}
SLOW_COMMANDS = ("benchmark", "speed", "compare-engines", "qait-statistics", "pick", "play")  # tested on their own


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def small(monkeypatch, tmp_path, own_games):
    """An empty folder with some games, where training is short and pools are small."""

    def briefly(self, setup, total, *args, **kwargs):
        return setup(self, min(total, 64), *args, **kwargs)

    monkeypatch.setattr(BaseAlgorithm, "_setup_learn", partialmethod(briefly, BaseAlgorithm._setup_learn))
    monkeypatch.setattr(WorldEnv, "every_game", lambda self: range(min(self.games, 3)))
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "games").symlink_to(own_games)
    (tmp_path / "data").symlink_to(ROOT / "data")


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(example), *(["games"] if example.stem == "own_games" else []), "1"])
    runpy.run_path(str(example))
    assert re.search(r"Won \d+ of \d+|'is_success': True", capsys.readouterr().out)


def test_the_example_suite(tmp_path, capsys):
    tw_agents.cli.main(["benchmark", str(ROOT / "examples/own_suite.toml"), "--out", str(tmp_path), "--plan"])
    assert "stock A2C" in capsys.readouterr().out
    assert len(load_suite(str(ROOT / "examples/own_suite.toml")).jobs) == 2 * 2 * 2 * 3


@pytest.mark.usefixtures("small")
@pytest.mark.filterwarnings("ignore::tw_envs.GameWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_page(page, monkeypatch):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists()
    names = {}
    for snippet in blocks(page, "python"):
        if "dask_jobqueue" not in snippet:  # it needs a Slurm cluster
            exec(snippet, names)
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True) or [""]
        if program in PROGRAMS:
            with monkeypatch.context() as patch:
                if arguments[0] in SLOW_COMMANDS or (arguments[0] == "report" and not Path(arguments[1]).exists()):
                    patch.setattr(PROGRAMS[program], "run", lambda parser, argv: parser.parse_args(argv))
                PROGRAMS[program].main(arguments)
            if arguments[0] == "benchmark" and not arguments[1].endswith(".toml"):
                assert load_suite(arguments[1], "--full" in arguments).jobs
