"""Run folders and the `tw-agents` command."""

import json
import shutil
import signal
import subprocess
import sys
import time

import pytest
from playing import BUILT_IN, CHOICE, COIN, QAIT
from safetensors.torch import load_file

import tw_agents
import tw_envs
from tw_agents.cli import main
from tw_agents.runs import checkpoint, games, run_folder, training
from tw_agents.runs.presets import PRESETS, _tables, agents_for, settings_for

SMALL = {"n_envs": 4, "validations": 2, "validation": {"games": 4}, "env_arguments": {"max_steps": 6}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "my run é"
    main(["train", COIN, "--level", "2", "--steps", "2000", "--n-envs", "16", "--max-steps", "6", "--out", str(folder)])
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
    [(preset, env_id) for preset in PRESETS for env_id in BUILT_IN if preset in _tables().get(env_id, ["fast"])],
)
def test_every_preset_builds_and_loads_back(env_id, preset, tmp_path):
    for agent in agents_for(env_id, preset):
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
    monkeypatch.setattr(training, "build", None)  # no fresh start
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
            assert b"loads as it stands" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert tw_agents.load(tmp_path).num_timesteps == checkpoint.restore(tmp_path).model.num_timesteps > 0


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
        (edit_record(format=99), "format=99 is not valid: choose from 1, 2"),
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
        (["--agent", "sarsa"], "agent='sarsa' is not valid: choose from 'reinforce'"),
        (["--preset", "slow"], "'fast', 'paper'"),
        (["--steps", "0"], "steps=0"),
        (["--set", "options.gama=0.9"], "option='gama'"),
        (["--set", "options.gamma=2"], "gamma=2"),
        (["--set", "options.policy_kwargs.condition=verb"], "'sample', 'logits', 'none'"),
        (["--set", "options=0.9"], "options=0.9 is not valid: give a table"),
        (["--set", "gamma"], "NAME=VALUE"),
        (["--device", "tpu"], "device='tpu'"),
        (["--steps", "5"], "holds another run (it differs in steps"),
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
