"""The examples, and the snippets and commands of the manual, at a small budget."""

import importlib
import os
import re
import runpy
import shlex
import sys
from contextlib import contextmanager
from functools import partialmethod
from pathlib import Path
from types import ModuleType

import pytest
from own_parts import RightHere
from stable_baselines3.common.base_class import BaseAlgorithm

import tw_agents.cli
import tw_envs.cli
from tw_agents.benchmark import plan, running
from tw_agents.benchmark.suite import load_suite
from tw_envs.core.world_env import WorldEnv

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CLAIMS = runpy.run_path(str(ROOT / "benchmarks/claims.py"))
PROGRAMS = {"tw-envs": tw_envs.cli, "tw-agents": tw_agents.cli}
# The examples of language models, and these commands, are tested on their own.
_ELSEWHERE = ("chat_endpoint", "language_model", "train_language_model", "grpo_alfworld")
EXAMPLES = [file for file in sorted(ROOT.glob("examples/*.py")) if file.stem not in _ELSEWHERE]
_TAKE_GAMES = ("own_games", "textworld_script")
SLOW_COMMANDS = (
    "benchmark",
    "speed",
    "compare-engines",
    "qait-statistics",
    "qait-leaks",
    "alfworld-compare",
    "pick",
    "score",
    "serve",
    "play",
)


def blocks(page, language):
    return [text for kind, text in all_blocks(page) if kind == language]


def all_blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def small(monkeypatch, tmp_path, own_games):
    """An empty folder with some games, where training is short, pools are small, and suites run in this process."""

    def briefly(self, setup, total, *args, **kwargs):
        return setup(self, min(total, 64), *args, **kwargs)

    monkeypatch.setattr(BaseAlgorithm, "_setup_learn", partialmethod(briefly, BaseAlgorithm._setup_learn))
    monkeypatch.setattr(WorldEnv, "every_game", lambda self: range(min(self.games, 3)))
    monkeypatch.setattr(running, "open_executor", contextmanager(lambda *_: (yield RightHere(), 1)))
    monkeypatch.setattr(plan, "show_plan", lambda *_: None)  # it times more steps than `briefly` allows
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "games").symlink_to(own_games)
    (tmp_path / "data").symlink_to(ROOT / "data")


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(example), *(["games"] if example.stem in _TAKE_GAMES else []), "1"])
    runpy.run_path(str(example), run_name="__main__")
    assert re.search(r"Won \d+ of \d+|'is_success': True", capsys.readouterr().out)


def test_the_example_suite(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(plan, "_TRIAL_SECONDS", 0.01)
    tw_agents.cli.main(["benchmark", str(ROOT / "examples/own_suite.toml"), "--out", str(tmp_path), "--plan"])
    assert "stock A2C" in capsys.readouterr().out
    assert len(load_suite(str(ROOT / "examples/own_suite.toml")).jobs) == 2 * 2 * 2 * 3


@pytest.mark.usefixtures("small")
@pytest.mark.filterwarnings("ignore::tw_envs.GameWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_page(page, monkeypatch, capsys):
    """A reader goes through the page in order, and saves each snippet whose first line names a file."""
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists()
    monkeypatch.setitem(sys.modules, "reader", reader := ModuleType("reader"))
    for language, text in all_blocks(page):
        if named := re.match(r"# (\w+\.(py|toml))\n", text):
            Path(named[1]).write_text(re.sub(r"(?m)^seeds = \d+", "seeds = 1", text))
        if named and language == "python":
            importlib.invalidate_caches()
            exec(f"from {Path(named[1]).stem} import *", vars(reader))
        elif language == "python" and "dask_jobqueue" not in text:  # tested on its own
            exec(text, vars(reader))
        elif language == "console":
            replay(text, monkeypatch, capsys)
        elif language == "sh":
            for line in text.splitlines():
                run_command(line, monkeypatch)
    if page.stem == "tutorial":
        assert {"tables.tex", "figure-curves.svg", "figure-pool.pdf"} <= {
            file.name for file in Path("runs/pools").iterdir()
        }


def run_command(line, monkeypatch):
    program, *arguments = shlex.split(line, comments=True) or [""]
    if program not in PROGRAMS:
        return
    is_own_suite = arguments[0] == "benchmark" and arguments[1].endswith(".toml")
    is_slow = arguments[0] in SLOW_COMMANDS and not is_own_suite
    with monkeypatch.context() as patch:
        if is_slow or (arguments[0] == "report" and not Path(arguments[1]).exists()):
            patch.setattr(PROGRAMS[program], "run", lambda parser, argv: parser.parse_args(argv))
        PROGRAMS[program].main(arguments)
    if arguments[0] == "benchmark":
        assert load_suite(arguments[1], "--full" in arguments).jobs


def replay(shown, monkeypatch, capsys):
    """The game prints what the page shows, in which [...] stands for anything."""
    command, _, played = shown.partition("\n")
    typed = iter(re.findall(r"(?m)^(?:\d+/\d+ )?> (.*)", played))

    def type_next(prompt):
        print(prompt + (line := next(typed)))
        return line

    monkeypatch.setattr("builtins.input", type_next)
    tw_envs.cli.main(shlex.split(command)[2:])
    rest = " ".join(capsys.readouterr().out.split())
    for part in (" ".join(each.split()) for each in played.split("[...]")):
        assert part in rest
        rest = rest[rest.index(part) + len(part) :]


@pytest.mark.parametrize("name", CLAIMS["TABLES"])
def test_the_findings_quote_the_kept_results(name):
    findings = ("results", "value-against-policy", "qait-verdicts", "standard")
    pages = " ".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in findings)
    assert " ".join(CLAIMS["in_markdown"](name).split()) in " ".join(pages.split())


def test_the_slurm_snippet(tmp_path, monkeypatch, own_games):
    """Stand-ins for Slurm run the job's script here, in another folder than the suite's relative paths start from."""
    monkeypatch.setattr(plan, "_TRIAL_SECONDS", 0.01)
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
