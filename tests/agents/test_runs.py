"""Run folders and the `tw-agents` command."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import pytest
from playing import BUILT_IN, CHOICE, COIN, QAIT
from safetensors.torch import load_file
from stable_baselines3 import PPO

import tw_agents
import tw_envs
from tw_agents.cli import main
from tw_agents.runs import checkpoint, games, run_folder, training
from tw_agents.runs.presets import _tables, preset_of, settings_for

SMALL = {"n_envs": 4, "validations": 2, "validation": {"games": 4}, "env_arguments": {"max_steps": 6}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "my run é"
    size = ["--n-envs", "16", "--max-steps", "6"]
    main(["train", COIN, "--agent", "reinforce", "--level", "2", "--steps", "2000", *size, "--out", str(folder)])
    return folder


def test_evaluate_and_watch(run, tmp_path, capsys):
    main(["evaluate", str(run), "--level", "1", "--games", "7", "--csv", str(tmp_path / "rows.csv")])
    main(["watch", str(run)])
    main(["watch", str(run), "--gif", str(tmp_path / "play.gif")])
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("split=test", "| 7 ", "sampled", "> restart", "The agent "))
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 8
    assert (tmp_path / "play.gif").read_bytes().startswith(b"GIF")
    assert list(run.glob("tensorboard/events.*"))


@pytest.mark.parametrize(
    ("preset", "env_id"),
    [(preset, env_id) for env_id in BUILT_IN for preset in _tables()[env_id]],
)
def test_every_preset_builds_and_loads_back(env_id, preset, tmp_path):
    for agent in preset_of(env_id, preset)["agents"]:
        prepared = training.build(settings_for(env_id, agent, preset, **SMALL))
        prepared.save(tmp_path, finished=False)
        arguments = games.scoring_arguments({"games": 2, "max_steps": 3}, prepared.scoring_wrappers)
        results = [tw_envs.evaluate(model, env_id, **arguments) for model in (prepared.model, tw_agents.load(tmp_path))]
        assert results[0] == results[1]


@pytest.mark.parametrize(
    ("env_id", "agent", "options"),
    [
        (COIN, "reinforce", {"n_episodes": 4}),
        (COIN, "drqn", {"learning_starts": 50, "batch_size": 4, "target_update_interval": 70}),
        (QAIT, "ppo", {"batch_size": 32}),
        (CHOICE, "cloning", {"batch_size": 4}),
        (COIN, "a2c", {}),
        (COIN, "stock-dqn", {"learning_starts": 50, "batch_size": 4, "target_update_interval": 70}),
        (QAIT, "rainbow", {"learning_starts": 50, "batch_size": 4, "train_freq": 4}),
    ],
)
def test_a_run_that_was_cut_off_ends_as_an_unbroken_one(env_id, agent, options, tmp_path, monkeypatch):
    settings = settings_for(env_id, agent, steps=300, options=options, **SMALL)
    training.train(settings, tmp_path / "whole")
    store = checkpoint.store

    def store_and_die(folder, state):
        if state.model.num_timesteps > 150:
            store(folder, state)
            raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "store", store_and_die)
        with pytest.raises(MemoryError):
            training.train(settings, tmp_path / "broken", checkpoint_seconds=0)
    monkeypatch.setattr(training, "build_from", None)  # no fresh start
    training.train(settings, tmp_path / "broken")
    whole, broken = (load_file(tmp_path / name / run_folder.WEIGHTS) for name in ("whole", "broken"))
    assert all((whole[name] == broken[name]).all() for name in whole)
    curves = [run_folder.read_record(tmp_path / name)[1]["curve"] for name in ("whole", "broken")]
    assert curves[0] == curves[1]


def test_ctrl_c_leaves_a_run_that_loads(tmp_path):
    program = "import signal; signal.signal(2, signal.default_int_handler); from tw_agents.cli import main; main()"
    arguments = ["train", COIN, "--steps", "100000000", "--out", str(tmp_path)]
    with subprocess.Popen([sys.executable, "-c", program, *arguments], stderr=subprocess.PIPE) as process:
        try:
            printed = b""
            while b"step/s]" not in printed.replace(b"?step/s]", b"") and process.poll() is None:
                printed += process.stderr.read1()
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert b"loads as it stands" in process.communicate()[1]
        finally:
            process.kill()
    assert process.returncode == 130
    resumed = training._resume(run_folder.read_record(tmp_path)[0], tmp_path, "cpu")
    assert tw_agents.load(tmp_path).num_timesteps == resumed.model.num_timesteps > 0


def test_a_budget_of_episodes_gets_all_its_validations_and_keeps_the_best(tmp_path, monkeypatch):
    scores = iter([0.1, 0.8, 0.3])
    monkeypatch.setattr("tw_agents.evaluation.callbacks.score", lambda *_, **__: {"success": next(scores, 0.2)})
    small = {"episodes": 100, "max_steps": 2, "validations": 10}
    kept = tw_agents.train(COIN, preset="paper", out=tmp_path, **small)
    record = run_folder.read_record(tmp_path)[1]
    assert ([row["steps"] for row in record["curve"]], record["kept"]["steps"]) == (list(range(20, 201, 20)), 40)
    assert not kept.policy.body.shared.weight.equal(
        tw_agents.load(tmp_path, checkpoint="last").policy.body.shared.weight
    )


def test_watch_shows_the_episode_that_was_scored(run, tmp_path, capsys):
    main(["evaluate", str(run), "--games", "8", "--csv", str(tmp_path / "rows.csv")])
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    assert len({(row["is_success"], row["steps"]) for row in rows}) > 1
    for row in rows:
        capsys.readouterr()
        main(["watch", str(run), "--games", "8", "--game", row["game"]])
        shown = capsys.readouterr().out
        assert (str("The agent won" in shown), shown.count("> ") - 1) == (row["is_success"], int(row["steps"]))


def test_python_trains_what_the_command_trains(run, tmp_path):
    model = tw_agents.train(COIN, agent="reinforce", out=tmp_path, level=2, steps=2000, n_envs=16, max_steps=6)
    assert (model.policy.parameters_to_vector() == tw_agents.load(run).policy.parameters_to_vector()).all()
    with pytest.raises(ValueError, match="'levle'"):
        tw_agents.train(COIN, out=tmp_path / "other", levle=2)


@pytest.mark.parametrize(
    ("env_id", "make"),
    [
        (COIN, partial(tw_agents.REINFORCE, "WordPolicy", auxiliary_losses=[tw_agents.FeatureExpectationLoss])),
        (QAIT, partial(tw_agents.WordPPO, "WordPolicy", n_steps=4, batch_size=8, policy_kwargs={"trail": True})),
        (QAIT, partial(tw_agents.WordDQN, "WordQPolicy", learning_starts=4, recurrent=True, dueling=True, atoms=5)),
        (CHOICE, partial(tw_agents.Cloning, "HistoryPolicy", attention=True, policy_kwargs={"width": 8})),
        (CHOICE, partial(tw_agents.WordCloning, "WordPolicy", policy_kwargs={"encoder": "matching"})),
        (COIN, partial(PPO, tw_agents.WordPolicy, n_steps=4, batch_size=8, **tw_agents.feature_expectations())),
    ],
)
def test_any_model_of_ours_is_saved_as_a_run(env_id, make, tmp_path):
    game = {"games": 2, "max_steps": 12 if env_id == CHOICE else 3}
    model = make(tw_agents.make_vec_env(env_id, 2, **game))
    model.learn(8, callback=tw_agents.Answerer() if env_id == QAIT else None)
    tw_agents.save(model, tmp_path)
    assert tw_envs.evaluate(tw_agents.load(tmp_path), env_id, **game) == tw_envs.evaluate(model, env_id, **game)
    main(["evaluate", str(tmp_path), "--games", "2"])
    with pytest.raises(ValueError, match="not an empty folder"):
        tw_agents.save(model, tmp_path)


def test_the_speed_command(capsys):
    main(["speed", "coin-dqn", "--seconds", "0.01"])
    name, preset, speed = (cell.strip() for cell in capsys.readouterr().out.splitlines()[-1].split("|")[1:4])
    assert (name, preset) == ("coin-dqn", "fast")
    assert int(speed.replace(",", "")) > 0


def edit_record(**changes):
    def damage(folder):
        path = folder / run_folder.RECORD
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return damage


def name_foreign_code(folder):
    settings = json.loads((folder / run_folder.RECORD).read_text())["settings"]
    edit_record(settings=settings | {"algorithm": "os:system"})(folder)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "run.json").unlink(), "run.json is missing"),
        (lambda folder: (folder / "run.json").write_text('{"format": 1, "sett'), "run.json is missing, damaged"),
        (lambda folder: (folder / "run.json").write_text("[]"), "run.json is missing, damaged"),
        (lambda folder: (folder / "weights.safetensors").write_bytes(b"\0" * 99), "weights.safetensors is missing"),
        (edit_record(format=99), "format=99 is not valid: choose from 1, 2, 3"),
        (edit_record(vocabulary="feedface"), "vocabulary feedface, but TW/CoinCollector-v0 has"),
        (name_foreign_code, "names the class 'os:system'"),
    ],
)
def test_a_damaged_run_is_refused_by_name(run, tmp_path, damage, message):
    folder = shutil.copytree(run, tmp_path / "copy")
    damage(folder)
    with pytest.raises(ValueError, match=message):
        tw_agents.load(folder)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--agent", "sarsa"], "agent='sarsa' is not valid: choose from 'quick-ppo'"),
        (["--preset", "slow"], "'fast', 'paper'"),
        (["--steps", "0"], "steps=0"),
        (["--set", "options.gama=0.9"], "option='gama'"),
        (["--set", "options.gamma=2"], "gamma=2"),
        (["--set", "options.policy_kwargs.condition=verb"], "'sample', 'logits', 'probabilities', 'none'"),
        (["--set", "options=0.9"], "options=0.9 is not valid: give a table"),
        (["--set", "gamma"], "NAME=VALUE"),
        (["--device", "tpu"], "device='tpu'"),
        (["--agent", "reinforce", "--steps", "5"], "holds another run (it differs in steps"),
    ],
)
def test_a_mistake_is_named_and_the_run_is_untouched(run, arguments, message, capsys):
    before = (run / run_folder.WEIGHTS).read_bytes()
    with pytest.raises(SystemExit, match="2"):
        main(["train", COIN, "--out", str(run), *arguments])
    assert message in capsys.readouterr().err
    assert (run / run_folder.WEIGHTS).read_bytes() == before


class OwnDQN(tw_agents.WordDQN):
    pass


@pytest.mark.parametrize("algorithm", ["DQN", "QRDQN", "stable_baselines3:DQN", f"{__name__}:OwnDQN"])
def test_any_q_learner_gets_a_policy_that_suits_it_and_plays_greedily(algorithm):
    settings = settings_for(CHOICE, algorithm=algorithm, **SMALL, options={"learning_starts": 8, "batch_size": 4})
    model = training.build(settings).model.learn(64)
    assert model._n_updates > 0
    assert any(isinstance(module, tw_agents.TextExtractor) for module in model.policy.modules())
    assert tw_envs.evaluate(model, CHOICE, games=1, max_steps=2)[0]["deterministic"]
