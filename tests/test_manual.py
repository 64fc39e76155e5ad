"""The examples, and the snippets and commands of the manual, at a small budget."""

import os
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
from tw_envs.core.world_env import WorldEnv

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = {"tw-envs": tw_envs.cli, "tw-agents": tw_agents.cli}
# These are tested on their own.
SLOW_COMMANDS = ("benchmark", "speed", "compare-engines", "qait-statistics", "qait-leaks", "pick", "play")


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
    runpy.run_path(str(example), run_name="__main__")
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
        if "dask_jobqueue" not in snippet:  # tested on its own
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


def test_the_verdicts_quote_the_kept_results(capsys):
    runpy.run_path(str(ROOT / "benchmarks/claims.py"))
    tables = capsys.readouterr().out.strip().split("\n\n")
    page = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("value-against-policy", "results"))
    assert len(tables) == 8
    assert [table for table in tables if table not in page] == []


def test_the_slurm_snippet(tmp_path, monkeypatch, own_games):
    """Stand-ins for Slurm run the job's script here, in another folder than the suite's relative paths start from."""
    programs = {
        "sbatch": f'cd /; setsid bash -c "$(cat "$1")" >> "{tmp_path}/job.log" 2>&1 & echo $!',
        "scancel": 'kill -- "-$1"',
    }
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "games").symlink_to(own_games)
    (tmp_path / "tiny.toml").write_text(
        'env = "TW/Game-v0"\nenv_arguments = { files = "games/short.z8", max_steps = 3 }\n'
        "seeds = 1\nsteps = 6\nn_envs = 1\nvalidations = 1\n[agents.reinforce]\n[full]\n"
    )
    (snippet,) = (each for each in blocks(ROOT / "docs/benchmark.md", "python") if "dask_jobqueue" in each)
    on_loopback = {
        'scheduler_options={"': 'scheduler_options={"host": "127.0.0.1", "',
        '"--no-dashboard"': '"--no-dashboard", "--host", "127.0.0.1", "--dashboard-address=127.0.0.1:0"',
    }
    for old, new in on_loopback.items():
        assert old in snippet
        snippet = snippet.replace(old, new)
    exec(re.sub(r"(cores|processes|jobs)=\d+", r"\1=1", snippet).replace("coin-paper", "tiny.toml"), {})
    assert re.search(r"Start worker at: +tls://127\.0\.0\.1", (tmp_path / "job.log").read_text())
    assert len((tmp_path / "runs/coin/scores.csv").read_text().splitlines()) == 2
