"""What users stored with a release opens whole, and predicts as it did. Never rewrite a sample: add a folder."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from predictions import predictions
from safetensors.torch import load_file

import tw_agents
from tw_agents.cli import main
from tw_agents.runs import run_folder, training

FIRST, SECOND, THIRD = (Path(__file__).parent / f"stored/format-{number}" for number in (1, 2, 3))
PREDICTED = {FIRST: "predictions.json", SECOND: "models.json", THIRD: "models.json"}
PREDICTED = {folder: json.loads((folder / name).read_text()) for folder, name in PREDICTED.items()}


def samples(kind):
    found = [(folder / name, then) for folder, each in PREDICTED.items() for name, then in each.get(kind, {}).items()]
    return pytest.mark.parametrize(("path", "then"), found, ids=["/".join(path.parts[-3:]) for path, _ in found])


@pytest.fixture(autouse=True)
def among_the_samples(monkeypatch):
    """The samples name their games by relative paths."""
    monkeypatch.chdir(FIRST)


def assert_predicts_as(model, then):
    now = predictions(model, then["env"], **then["arguments"])
    assert (now["actions"], now["memory"]) == (then["actions"], pytest.approx(then["memory"], rel=1e-3))


@samples("zips")
def test_an_sb3_zip_predicts_as_it_did_and_learns_on(path, then):
    envs = tw_agents.make_vec_env(then["env"], 2, games=4, **then["arguments"])
    model = resolve_name(then["class"]).load(path, envs)
    assert_predicts_as(model, then)
    before, steps = {name: value.clone() for name, value in model.policy.state_dict().items()}, model.num_timesteps
    assert model.learn(40, reset_num_timesteps=False).num_timesteps > steps
    assert any((value != before[name]).any() for name, value in model.policy.state_dict().items())


@samples("policies")
def test_a_saved_policy_predicts_as_it_did(path, then):
    assert_predicts_as(resolve_name(then["class"]).load(path), then)


@samples("shipped")
def test_a_shipped_model_predicts_as_it_did(path, then):
    assert_predicts_as(tw_agents.load(path.name), then)


def test_a_stock_learner_on_a_game_of_choices_keeps_its_network(tmp_path):
    """Format 1's `TextExtractor` had no weights for the candidates."""
    then = json.loads(Path("stock-choices/predictions.json").read_text())
    zipped = resolve_name("sb3_contrib:MaskablePPO").load("stock-choices/model.zip", gym.make(then["env"]))
    settings = replace(run_folder.read_record(Path("stock-choices/run"))[0], start_from="stock-choices/run")
    for model in (zipped, tw_agents.load("stock-choices/run")):
        assert_predicts_as(model, then)
    training.train(settings, tmp_path)
    assert tw_agents.load(tmp_path).policy.state_dict().keys() == zipped.learn(8).policy.state_dict().keys()


@samples("replays")
def test_a_saved_replay_holds_what_it_held(path, then):
    model = tw_agents.WordDQN.load(SECOND / then["model"])
    model.load_replay_buffer(path)
    numbers = np.array(model.replay.usable.numbers)
    now = model.replay.transitions(numbers, np.ones(len(numbers)), 1.0, 1, None, False).now
    assert len(numbers) == then["transitions"]
    assert (now["return"].sum(), now["text"].long().sum()) == (then["reward"], then["tokens"])
    if model.prioritized:
        assert len(set(model.replay.draw(500, 0)[1])) > 10


@pytest.mark.parametrize(
    ("name", "env_id"),
    [
        (FIRST / "sb3/drqn", "TW/CoinCollector-v0"),
        (SECOND / "sb3/drqn", "TW/QuestChoice-v0"),
        (THIRD / "sb3/drqn", "TW/CoinCollector-v0"),
    ],
    ids=["format 1", "format 2", "format 3"],
)
def test_a_saved_replay_is_learned_from_and_added_to(name, env_id):
    model = tw_agents.WordDQN.load(name, tw_agents.make_vec_env(env_id, 2))
    model.load_replay_buffer(f"{name}.replay.pkl")
    updates, written = model._n_updates, model.steps.written
    assert model.learn(8, reset_num_timesteps=False)._n_updates > updates
    assert model.steps.written == written + 8 > 8


@samples("runs")
def test_a_run_predicts_as_it_did(path, then):
    model = tw_agents.load(path)
    assert_predicts_as(model, then)
    assert model.observation_space["text"].vocabulary.hash == then.get("vocabulary", model.policy.vocabulary.hash)


@pytest.mark.parametrize(
    "source",
    [*FIRST.glob("runs/unfinished*"), *SECOND.glob("unfinished*"), *THIRD.glob("unfinished*")],
    ids=lambda path: "/".join(path.parts[-3:]),
)
def test_an_unfinished_run_goes_on_from_its_weights_moments_and_replay(source, tmp_path, monkeypatch):
    folder = shutil.copytree(source, tmp_path / "run")
    settings, before = run_folder.read_record(folder)
    run, weights = training._run, load_file(folder / run_folder.WEIGHTS)

    def check_and_run(resumed, *arguments):
        model = resumed.model
        assert all(value.equal(weights[name]) for name, value in run_folder.weights_of(model).items())
        assert model.policy.optimizer.state[model.policy.body.shared.weight]["exp_avg"].any()
        assert model.num_timesteps == before["steps_done"] > 0
        assert resumed.episodes > 10
        assert not hasattr(model, "replay") or len(model.replay) > 50
        assert resumed.answerer is None or resumed.answerer.examples.written > 0
        run(resumed, *arguments)

    monkeypatch.setattr(training, "_run", check_and_run)
    training.train(settings, folder)
    _, after = run_folder.read_record(folder)
    assert (before["finished"], after["finished"]) == (False, True)
    assert settings.steps <= after["steps_done"] < settings.steps + before["steps_done"]
    assert after["curve"][: len(before["curve"])] == before["curve"] != []
    assert [path.name for path in folder.glob("checkpoint*")] == []


def test_a_benchmark_of_the_second_format_opens_and_reports(tmp_path):
    (run,) = SECOND.glob("benchmark/runs/*")
    assert_predicts_as(tw_agents.load(run), json.loads((SECOND / "predictions.json").read_text()))
    main(["report", str(SECOND / "benchmark"), "--out", str(tmp_path)])
    now, then = (
        next(csv.DictReader((each / "scores.csv").read_text().splitlines())) for each in (tmp_path, run.parents[1])
    )
    assert then.items() <= now.items()


def test_a_benchmark_of_the_third_format_reports_as_it_did(tmp_path):
    main(["report", str(THIRD / "benchmark"), "--out", str(tmp_path)])
    now, then = (
        next(csv.DictReader((each / "scores.csv").read_text().splitlines())) for each in (tmp_path, THIRD / "benchmark")
    )
    assert then.items() <= now.items()


@samples("specs")
def test_an_env_spec_makes_the_same_game(path, then):
    spec = EnvSpec.from_json(path.read_text())
    env = gym.make(spec)
    assert env.unwrapped.vocabulary.decode(env.reset(seed=0)[0]["text"]) == then
    assert gym.make_vec(spec, 2).reset(seed=0)[0]["text"].shape[0] == 2
