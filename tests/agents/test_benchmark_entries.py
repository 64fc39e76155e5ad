"""Anybody can enter a suite, and a report joins what follows one protocol."""

import csv
import re
import sys

import pytest
from benchmarking import benchmark, in_this_process, invent, suite_of, tables_of
from own_parts import snapshot

from tw_agents.benchmark import report
from tw_agents.benchmark.comparison import compare, find_folder, frame_of
from tw_agents.benchmark.folder import Folder, other_protocol
from tw_agents.benchmark.scoring import references_of
from tw_agents.benchmark.suite import Selection, load_suite
from tw_agents.benchmark.tuning import chosen_jobs
from tw_agents.cli import main
from tw_agents.runs.settings import digest
from tw_envs import UsageError

SUITE = """
version = "v1"
measure = "success"
env = "TW/CoinCollector-v0"
seeds = 2
steps = 16
n_envs = 2
validations = 1
validation.games = 2
env_arguments = { games = 5, max_steps = 3 }
tasks.near.env_arguments.level = 1
tasks.far.env_arguments.level = 2
agents.reinforce.options.n_episodes = 2
evaluations.test.games = 4
"""
MINE = """
import numpy as np
from gymnasium.spaces import Discrete
from stable_baselines3 import A2C
from tw_envs.llm import Fault

calls = []

class Learner(A2C):
    pass

class Idler:
    action_space = Discrete(10)
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.zeros(len(episode_start), int), None

def player(**arguments):
    calls.append(arguments)
    return lambda histories: ["take coin"] * len(histories)

def idler(task, seed):
    calls.append((task, seed))
    return Idler() if task == "near" else None

def flaky():
    def play(histories):
        calls.append(None)
        return [Fault("The server is down.")] * (len(calls) == 1) + ["take coin"] * (len(histories) - (len(calls) == 1))
    return play

def unwrapped(histories): ...
def nothing(): ...
def number(): return 7
"""
OVERVIEW, MEANS = (
    "Each task in its measure: mean (95% interval)",
    "Scaled score: interquartile mean over tasks and seeds",
)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "entrant.py").write_text(MINE)
    (tmp_path / "suite.toml").write_text(SUITE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    with in_this_process():
        yield
    sys.modules.pop("entrant", None)


def score(factory, *options):
    main(["score", f"entrant:{factory}", "suite.toml", "--out", "scored", *options])


def columns(table):
    return {name: list(cells) for name, *cells in zip(table.header, *table.rows, strict=True)}


def test_a_learner_a_player_and_a_model_enter_one_report(tmp_path, capsys):
    benchmark(SUITE, tmp_path / "trained", "--agent", "entrant:Learner", "--name", "mine", "--seeds", "1")
    score("player")
    score("idler", "--name", "idler")
    game = {"id": "TW/CoinCollector-v0", "games": 5, "max_steps": 3}
    assert sys.modules["entrant"].calls[:4] == [game | {"level": 1}, game | {"level": 2}, ("near", 0), ("near", 1)]
    main(["report", "trained", "scored", "--out", "report"])
    assert "nothing held it to the budget" in capsys.readouterr().out
    shown = columns(tables_of("trained", "scored")[OVERVIEW])
    assert (shown["task"], "missing" in shown["mine"]) == (["near", "far"], False)
    assert shown["entrant:player (trained elsewhere)"] == ["1.000", "0.000"]
    assert shown["idler (trained elsewhere)"] == ["0.000 (0.000, 0.000)", "missing"]
    rows = list(csv.DictReader((tmp_path / "report/scores.csv").read_text().splitlines()))
    assert [row["trained_here"] for row in rows] == ["True"] * 2 + ["False"] * 4
    assert len(list(tmp_path.glob("scored/transcripts/*.jsonl"))) == 2


def test_play_is_reused_only_if_the_user_says_that_the_agent_is_the_same(tmp_path, capsys):
    score("player", "--task", "near")
    before = snapshot(tmp_path / "scored")
    for command in (["player"], ["idler", "--name", "entrant:player", "--resume"]):
        with pytest.raises(SystemExit, match="2"):
            score(*command)
    assert re.search(r"(?s)add --resume.*under other settings \(algorithm\)", capsys.readouterr().err)
    assert snapshot(tmp_path / "scored") == before
    score("player", "--resume")
    assert [call["level"] for call in sys.modules["entrant"].calls] == [1, 2]
    assert len(compare(["scored"]).runs) == 2


def test_a_task_is_not_scored_on_the_games_that_a_fault_left(tmp_path):
    with pytest.raises(SystemExit, match="near: 1 of its 4 games ended in a fault, the first in: The server is down"):
        score("flaky", "--task", "near")
    assert not list(tmp_path.glob("scored/results/near-*"))
    score("flaky", "--task", "near", "--resume")
    assert [run["scores"]["test"]["games"] for run in compare(["scored"]).runs] == [4]


def test_no_learner_gains_steps_by_long_rollouts(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        benchmark(SUITE, tmp_path / "out", "--agent", "entrant:Learner", "--set", "options.n_steps=15000")
    assert "would take it to 30,000, where every agent has 16" in capsys.readouterr().err
    comparison = compare([str(invent(SUITE, tmp_path / "other"))])
    assert report._cautions(comparison) == []
    comparison.runs[0]["steps_done"] = 30_000
    assert report._cautions(comparison)[0].endswith('their budget: "reinforce" on "near".')


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["nobody"], "write module:function"),
        (["unwrapped"], "def make(id, **arguments)"),
        (["nothing"], "gave None for every task"),
        (["number"], "return a model with `predict`"),
        (["player", "--seeds", "3"], "an argument `seed`"),
        (["player", "--name", " "], "--name"),
    ],
)
def test_a_bad_factory_is_refused(command, message, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        score(*command)
    assert message in capsys.readouterr().err
    assert not (tmp_path / "scored/suite.json").exists()


def test_runs_that_were_entered_by_name_stay_in_their_folder(tmp_path):
    out = invent(SUITE, tmp_path / "out", selection=Selection(["a:A"], tasks=["near"]))
    invent(SUITE, out, selection=Selection(["b:B"]))
    invent(SUITE, out)
    assert {run["agent"] for run in compare([str(out)]).runs} == {"a:A", "b:B", "reinforce"}
    for selection in (None, Selection(["c:C"])):
        with pytest.raises(UsageError, match="runs of another protocol"):
            Folder(out).check(suite_of(SUITE.replace("games = 4", "games = 5"), tmp_path, selection))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"v1"', '"v2"', "its version is v2, not v1"),
        ("steps = 16", "steps = 17", "differs in steps"),
        ("games = 4", "games = 3", "differs in evaluations"),
        ("games = 5", "games = 6", "differs in env_arguments"),
        ("games = 5", "games = 5, bonus = 0.5", "differs in env_arguments"),
        ("seeds = 2", "shaping.novelty = 0.1", "differs in shaping"),
        ("seeds = 2", 'start_from = "coin-hard"', "differs in pretrained"),
        ('measure = "success"', "", "differs in measure"),
        ("tasks.", "tasks.other_", "other tasks"),
    ],
)
def test_results_of_different_protocols_are_not_joined(old, new, cause, tmp_path, capsys):
    invent(SUITE, tmp_path / "one")
    invent(SUITE.replace(old, new), tmp_path / "other")
    with pytest.raises(SystemExit, match="2"):
        main(["report", "one", "other", "--out", "report"])
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "report").exists()


def test_folders_share_an_agent_only_if_it_is_the_same(tmp_path):
    invent(SUITE, tmp_path / "one")
    invent(
        SUITE.replace("seeds = 2", "seeds = [1, 2]").replace("games = 5", 'games = 5, mode = "easy"'),
        tmp_path / "alike",
    )
    invent(SUITE.replace("seeds = 2", "seeds = [1, 2]"), tmp_path / "more")
    invent(SUITE, tmp_path / "lucky", lambda job: 0.7)
    assert [len(runs) for runs in compare(["one", "more", "./one"]).groups.values()] == [3, 3]
    for other in ("alike", "lucky"):
        assert {agent for _, agent in compare(["one", other]).groups} == {"reinforce (one)", f"reinforce ({other})"}


def test_summaries_are_scaled_from_floor_to_ceiling_and_leave_out_no_task_in_silence(tmp_path):
    invent(SUITE, tmp_path / "all", lambda job: {"near": 0.9, "far": 0.5}[job.task])
    invent(SUITE, tmp_path / "part", lambda job: 0.3, selection=Selection(["a:A"], tasks=["far"]))
    tables = tables_of("all", "part")
    assert tables[MEANS].rows == [
        ["all 2", "reinforce", "0.750 (0.750, 0.750)"],
        ["all 2", "a:A", "missing: it has 1 of them"],
        ["far", "reinforce", "0.500 (0.500, 0.500)"],
        ["far", "a:A", "0.250 (0.250, 0.250)"],
    ]
    assert tables["Scaled score: probability of improvement"].rows == [
        ["far", "reinforce", "a:A", "1.000 (1.000, 1.000)"]
    ]


def test_a_report_of_kept_results_is_not_written_into_the_package(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["report", "standard"])
    assert "--out" in capsys.readouterr().err
    main(["report", "standard", "--out", "report"])
    assert "cooking-rooms" in capsys.readouterr().out


def test_the_standard_suite_keeps_its_terms_until_its_version_changes():
    suite, kept = load_suite("standard", selection=Selection(["a:A"])), compare(["standard"])
    assert (suite.version, digest(suite.tasks)) == ("standard-1", "8b137705305005e8")
    assert other_protocol(vars(suite), vars(kept)) is None
    assert len(suite.jobs) == 10 * 3
    for task, terms in suite.tasks.items():
        floor, ceiling = frame_of(kept.beside(task, terms["env"], terms["evaluations"]["test"], terms["measure"]))
        assert (floor < 0.6, ceiling > 0.9, terms["shaping"], terms["pretrained"]) == (True, True, None, False)
    terms = suite.tasks["quest-choice"]
    assert (
        references_of(terms["env"], terms["evaluations"]["test"])
        == kept.references["quest-choice"][0]["scores"]["test"]
    )


@pytest.mark.parametrize("name", ["standard", "qait-table", "qait-training"])
def test_every_run_of_the_suite_is_kept_on_todays_settings(name):
    suite, folder = load_suite(name), find_folder(name)
    folder.check(suite)
    assert all(map(folder.is_finished, chosen_jobs(suite, folder, guess=True)))


def test_qaits_training_scores_are_of_runs_like_those_of_its_table():
    of_table = {job.name: job.settings for job in load_suite("qait-table").jobs}
    assert all(job.settings == of_table[job.name] for job in load_suite("qait-training").jobs)


def test_four_tasks_of_the_standard_benchmark_leave_room():
    suite, kept = load_suite("standard"), compare(["standard"])
    best = dict.fromkeys(suite.tasks, 0.0)
    for (task, _), runs in kept.groups.items():
        assert len(runs) == 3
        best[task] = max(best[task], *(run["scores"]["test"][suite.tasks[task]["measure"]] for run in runs))
    assert sum(score < 0.7 for score in best.values()) >= 4


def test_a_game_that_keeps_a_score_has_its_floor_and_ceiling_in_that_measure(own_games):
    found = references_of("TW/Game-v0", {"files": str(own_games / "cooking.z8"), "max_steps": 6})
    assert found["success"]["ceiling"] == 0 < found["normalised_score"]["ceiling"] < 1
