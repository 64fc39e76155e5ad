"""What users wrote against release 0.1.0 and stored with it. That release made the files of format 1."""

import csv
import inspect
import json
import shutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import gymnasium as gym
import pytest
from gymnasium.envs.registration import EnvSpec
from predictions import predictions

import tw_agents
import tw_envs
from tw_agents.cli import main
from tw_agents.runs import run_folder, training

STORED = Path(__file__).parent / "stored/format-1"  # never rewrite these: add a folder for a new format
PREDICTED, NAMES = (json.loads((STORED / f"{name}.json").read_text()) for name in ("predictions", "names"))
IN_THE_MANUAL = {"World", "WorldEnv", "Dice", "Remembering", "main"}


@pytest.fixture(autouse=True)
def among_the_samples(monkeypatch):
    """The samples name their games by relative paths."""
    monkeypatch.chdir(STORED)


def assert_predicts_as(model, then):
    now = predictions(model, then["env"], **then["arguments"])
    assert (now["actions"], now["memory"]) == (then["actions"], pytest.approx(then["memory"], rel=1e-3))


@pytest.mark.parametrize("file", PREDICTED["zips"])
def test_an_sb3_zip_predicts_as_it_did_and_learns_on(file):
    then = PREDICTED["zips"][file]
    model = resolve_name(then["class"]).load(file, tw_agents.make_vec_env(then["env"], 2, games=4))
    assert_predicts_as(model, then)
    before, steps = {name: value.clone() for name, value in model.policy.state_dict().items()}, model.num_timesteps
    assert model.learn(120, reset_num_timesteps=False).num_timesteps > steps
    if "reinforce" not in file:  # its rate falls to 0, and one round of episodes may use up the steps
        assert any((value != before[name]).any() for name, value in model.policy.state_dict().items())


@pytest.mark.parametrize("file", PREDICTED["policies"])
def test_a_saved_policy_predicts_as_it_did(file):
    then = PREDICTED["policies"][file]
    assert_predicts_as(resolve_name(then["class"]).load(file), then)


def test_a_stock_learner_on_a_game_of_choices_keeps_its_network(tmp_path):
    """Release 0.1's `TextExtractor` had no weights for the candidates."""
    then = json.loads(Path("stock-choices/predictions.json").read_text())
    zipped = resolve_name("sb3_contrib:MaskablePPO").load("stock-choices/model.zip", gym.make(then["env"]))
    settings = replace(run_folder.read_record(Path("stock-choices/run"))[0], start_from="stock-choices/run")
    for model in (zipped, tw_agents.load("stock-choices/run")):
        assert_predicts_as(model, then)
    training.train(settings, tmp_path)
    assert tw_agents.load(tmp_path).policy.state_dict().keys() == zipped.learn(8).policy.state_dict().keys()


def test_a_saved_replay_is_learned_from():
    model = tw_agents.WordDQN.load("sb3/drqn.zip", tw_agents.make_vec_env("TW/CoinCollector-v0", 2))
    model.load_replay_buffer("sb3/drqn.replay.pkl")
    updates = model._n_updates
    assert model.learn(8, reset_num_timesteps=False)._n_updates > updates  # no new episode has ended by then


@pytest.mark.parametrize("folder", PREDICTED["runs"])
def test_a_run_predicts_as_it_did(folder):
    then = PREDICTED["runs"][folder]
    model = tw_agents.load(folder)
    vocabulary = {"vocabulary": model.observation_space["text"].vocabulary} if "vocabulary" in then else {}
    assert_predicts_as(model, then | {"arguments": then["arguments"] | vocabulary})
    assert [each.hash for each in vocabulary.values()] == [then[key] for key in vocabulary]


@pytest.mark.parametrize("name", ["reinforce", "dqn", "qait"])
def test_an_unfinished_run_goes_on(name, tmp_path):
    folder = shutil.copytree(f"runs/unfinished-{name}", tmp_path / "run")
    settings, before = run_folder.read_record(folder)
    training.train(settings, folder)
    _, after = run_folder.read_record(folder)
    assert (before["finished"], after["finished"]) == (False, True)
    assert 0 < before["steps_done"] < settings.steps <= after["steps_done"] < settings.steps + before["steps_done"]
    assert after["curve"][: len(before["curve"])] == before["curve"] != []


def test_the_second_format_opens_reports_and_goes_on(tmp_path):
    stored = shutil.copytree(STORED.with_name("format-2"), tmp_path / "stored")
    (run,) = stored.glob("benchmark/runs/*")
    assert_predicts_as(tw_agents.load(run), json.loads((stored / "predictions.json").read_text()))
    main(["report", str(stored / "benchmark"), "--out", str(tmp_path)])
    now, then = (
        next(csv.DictReader((each / "scores.csv").read_text().splitlines())) for each in (tmp_path, run.parents[1])
    )
    assert then.items() <= now.items()
    settings, before = run_folder.read_record(stored / "unfinished")
    training.train(settings, stored / "unfinished")
    assert run_folder.read_record(stored / "unfinished")[1]["restarted_at"] == [before["steps_done"]]


@pytest.mark.parametrize("file", PREDICTED["specs"])
def test_an_env_spec_makes_the_same_game(file):
    spec = EnvSpec.from_json(Path(file).read_text())
    env = gym.make(spec)
    assert env.unwrapped.vocabulary.decode(env.reset(seed=0)[0]["text"]) == PREDICTED["specs"][file]
    assert gym.make_vec(spec, 2).reset(seed=0)[0]["text"].shape[0] == 2


def test_every_module_imports_with_its_public_names():
    public = {name.partition(":")[2] for name in NAMES["arguments"]} | IN_THE_MANUAL
    for module, names in NAMES["modules"].items():
        imported = import_module(module)
        assert [name for name in names.split() if name in public and not hasattr(imported, name)] == [], module
    assert "REINFORCE" in import_module("tw_agents.runs.learners").LEARNERS
    assert NAMES["defaults"].keys() <= import_module("tw_envs.registry").GAMES.keys()
    assert callable(tw_agents.feature_expectations)


@pytest.mark.parametrize("name", NAMES["arguments"])
def test_an_exported_name_takes_the_arguments_that_it_took(name):
    """In the listing, `=` marks an argument with a default, and `:` one that is given by keyword alone."""
    exported = resolve_name(name)
    assert name.partition(":")[2] in import_module(name.partition(":")[0]).__all__
    if NAMES["arguments"][name] is not None:
        signature = inspect.signature(exported)
        listed = [each for each in NAMES["arguments"][name].split() if not each.startswith("*")]
        positional = [each.rstrip("=") for each in listed if ":" not in each]
        assert list(signature.parameters)[: len(positional)] == positional
        signature.bind(**{each.rstrip(":="): None for each in listed})
        signature.bind(*(None for each in listed if not each.endswith("=")))


@pytest.mark.parametrize("env_id", NAMES["defaults"])
def test_a_game_keeps_its_arguments_and_their_defaults(env_id):
    then, now = NAMES["defaults"][env_id], tw_envs.default_arguments(env_id)
    assert {name: now[name] for name in then} == then


@pytest.mark.parametrize("command", NAMES["flags"])
def test_a_command_keeps_its_flags(command, capsys):
    program, name = command.split()
    with pytest.raises(SystemExit, match="0"):
        import_module(f"{program.replace('-', '_')}.cli").main([name, "--help"])
    shown = capsys.readouterr().out.replace("[", " ").replace("]", " ").split()
    assert f"{program} {name}" in " ".join(shown)
    assert set(NAMES["flags"][command].split()) <= set(shown)
