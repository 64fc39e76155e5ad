"""What a run stores, what it refuses, and how it goes on."""

import errno
import json
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
import torch as th
from own_parts import snapshot
from playing import COIN, GAME, QAIT
from safetensors.torch import load_file, save_file
from stable_baselines3.common.logger import configure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tw_agents
import tw_envs
from tw_agents.cli import main
from tw_agents.runs import checkpoint, run_folder, training
from tw_agents.runs.presets import settings_for
from tw_envs import UsageError

STORED = Path(__file__).parents[1] / "stored/format-1"
SMALL = {"n_envs": 4, "validations": 2, "validation": {"games": 2}, "env_arguments": {"max_steps": 5, "level": 2}}
DQN = settings_for(COIN, "dqn", steps=300, options={"learning_starts": 40, "batch_size": 4}, **SMALL)


def cut_off(settings, folder, monkeypatch):
    store = checkpoint.store

    def store_and_die(folder, state):
        if state.model.num_timesteps > 150:
            store(folder, state)
            raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "store", store_and_die)
        with pytest.raises(MemoryError):
            training.train(settings, folder, checkpoint_seconds=0)
    return folder


@pytest.fixture(scope="module")
def cut_dqn(tmp_path_factory):
    return cut_off(DQN, tmp_path_factory.mktemp("cut"), pytest.MonkeyPatch())


@pytest.fixture
def unfinished(cut_dqn, tmp_path):
    return shutil.copytree(cut_dqn, tmp_path / "run")


def zero_a_stretch(file):
    content = bytearray(file.read_bytes())
    start = next(at for at in range(len(content) // 2, len(content), 4096) if any(content[at : at + 4096]))
    content[start : start + 4096] = bytes(4096)
    file.write_bytes(content)


def name_another_run(folder):
    record = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(record | {"run": "0" * 16}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "run.json").unlink(), "a checkpoint but no run.json"),
        (lambda folder: zero_a_stretch(folder / checkpoint.FILE), "checkpoint-v3.zip is damaged"),
        (lambda folder: (folder / checkpoint.FILE).write_bytes(b"PK"), "checkpoint-v3.zip is damaged"),
        (name_another_run, "belongs to another run"),
        (lambda folder: (shutil.rmtree(folder / "tensorboard"), (folder / "tensorboard").symlink_to("..")), "a link"),
    ],
)
def test_a_damaged_unfinished_run_is_refused_and_left_as_it_is(unfinished, damage, message):
    damage(unfinished)
    before = snapshot(unfinished)
    with pytest.raises(UsageError, match=message):
        training.train(DQN, unfinished)
    assert snapshot(unfinished) == before


def fill_with_nan(folder):
    weights = load_file(folder / run_folder.WEIGHTS)
    save_file({name: value * th.nan for name, value in weights.items()}, folder / run_folder.WEIGHTS)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (fill_with_nan, "holds NaN"),
        (lambda folder: zero_a_stretch(folder / run_folder.WEIGHTS), "checksum is wrong"),
        (name_another_run, "belongs to another run"),
    ],
)
def test_damaged_weights_do_not_load(unfinished, damage, message):
    damage(unfinished)
    with pytest.raises(UsageError, match=message):
        tw_agents.load(unfinished)


@pytest.mark.parametrize(
    ("agent", "changes"),
    [("a2c", {"callbacks": "own_parts:Diverge"}), ("maskable-ppo", {"options": {"learning_rate": 1e30, "n_steps": 2}})],
)
@pytest.mark.filterwarnings("ignore:You have specified a mini-batch")
def test_a_diverged_run_is_not_stored_and_blocks_no_retry(agent, changes, tmp_path):
    with pytest.raises(UsageError, match="Training diverged"):
        training.train(settings_for(COIN, agent, steps=20, **changes, **SMALL), tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_after_a_change_of_the_games_code_only_the_episodes_in_play_start_anew(unfinished, monkeypatch, capsys):
    resumed = [training._resume(DQN, unfinished, "cpu")]
    monkeypatch.setattr(checkpoint, "_code_digest", lambda: "changed")
    monkeypatch.setattr(training, "_run", lambda state, *_: resumed.append(state))
    training.train(DQN, unfinished)
    exact, model = (each.model for each in resumed)
    assert f"goes on from its weights, optimiser and replay at step {exact.num_timesteps}" in capsys.readouterr().err
    assert resumed[1].notes["restarted_at"] == [model.num_timesteps] == [exact.num_timesteps]
    th.testing.assert_close(*[(each.policy.state_dict(), each.steps.columns) for each in (model, exact)])
    th.testing.assert_close(*[each.policy.optimizer.state_dict()["state"] for each in (model, exact)])
    assert len(model.replay) == len(exact.replay) > 50


def test_our_part_of_a_checkpoint_names_no_class_of_ours(cut_dqn):
    with zipfile.ZipFile(cut_dqn / checkpoint.FILE) as archive:
        assert not re.search(b"tw_agents|tw_envs|stable_baselines3", archive.read("state.pt"))


def test_a_run_whose_own_class_has_moved_goes_on(tmp_path, monkeypatch, capsys):
    (tmp_path / "mine.py").write_text(
        "import gymnasium\nclass Tally: pass\nclass Wrapper(gymnasium.Wrapper):\n"
        "    def __init__(self, env): super().__init__(env); self.tally = globals().get('Tally', dict)()"
    )
    monkeypatch.syspath_prepend(tmp_path)
    settings = settings_for(COIN, "reinforce", steps=300, options={"n_episodes": 4}, wrappers="mine:Wrapper", **SMALL)
    cut_off(settings, tmp_path / "run", monkeypatch)
    monkeypatch.delattr(sys.modules["mine"], "Tally")
    training.train(settings, tmp_path / "run")
    assert "goes on from its weights" in capsys.readouterr().err
    assert run_folder.read_record(tmp_path / "run")[1]["finished"]


def test_a_gpus_checkpoint_goes_on_exactly_on_the_cpu_that_is_asked_for(unfinished, tmp_path, monkeypatch):
    """Torch tags each stored tensor with its device, and cannot put one on a GPU that is not there."""
    training.train(DQN, tmp_path / "whole")
    state = training._resume(DQN, unfinished, "cpu")
    with monkeypatch.context() as patch:
        patch.setattr(th.serialization, "location_tag", lambda storage: "cuda:0")
        patch.setattr(th.cuda, "get_rng_state", lambda: th.zeros(8, dtype=th.uint8))
        state.model.device = th.device("cuda")
        checkpoint.store(unfinished, state)
    with zipfile.ZipFile(unfinished / checkpoint.FILE) as archive:
        assert b"cuda:0" in archive.read("state.pt")
    training.train(DQN, unfinished, device="cpu")
    assert (unfinished / run_folder.WEIGHTS).read_bytes() == (tmp_path / "whole" / run_folder.WEIGHTS).read_bytes()


def test_scoring_on_the_cpu_leaves_cuda_alone(cut_dqn, monkeypatch):
    monkeypatch.setattr(th.cuda, "is_available", lambda: True)
    monkeypatch.setattr(th.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(th.cuda, "_lazy_init", lambda: pytest.fail("CUDA was initialised"))
    main(["evaluate", str(cut_dqn), "--games", "2", "--device", "cpu"])


def test_wrappers_callbacks_and_losses_are_recorded_and_go_on_with_the_run(tmp_path, monkeypatch):
    parts = {
        "wrappers": [{"class": "own_parts:FadingBonus", "weight": 2.0}],
        "callbacks": [{"class": "own_parts:StopAfter", "calls": 60}],
        "auxiliary_losses": [{"class": "tw_agents:FeatureExpectationLoss", "weight": 0.5}],
    }
    settings = settings_for(COIN, "reinforce", steps=400, options={"n_episodes": 4}, **parts, **SMALL)
    training.train(settings, tmp_path / "whole")
    training.train(settings, cut_off(settings, tmp_path / "broken", monkeypatch))
    whole, broken = ((tmp_path / name / run_folder.WEIGHTS).read_bytes() for name in ("whole", "broken"))
    assert whole == broken
    assert b"policy.auxiliary_losses." in whole
    record = run_folder.read_record(tmp_path / "broken")[1]
    assert parts.items() <= record["settings"].items()
    assert record["steps_done"] == 60 * 4
    assert record["curve"][-1]["training_reward"] > 0  # the bonus is paid in training
    assert record["curve"][-1]["return"] * 2 % 1 == 0  # and not on validation

    model = tw_agents.load(tmp_path / "whole")  # neither the wrapper nor the callback is needed to play
    with pytest.raises(UsageError, match="names the class 'own_parts:FadingBonus'"):
        model.learn(8)
    assert tw_agents.load(tmp_path / "whole", trusted=True).learn(8, reset_num_timesteps=False).num_timesteps > 240
    plain = settings_for(
        COIN, "reinforce", steps=8, options={"n_episodes": 1}, start_from=str(tmp_path / "whole"), **SMALL
    )
    training.train(plain, tmp_path / "plain")


@pytest.mark.parametrize("agent", ["stock-dqn", "stock-qrdqn"])
def test_a_wrapper_that_changes_the_spaces_stays_on_and_ours_needs_no_trust(agent, tmp_path, capsys):
    options = {"learning_starts": 8, "batch_size": 4}
    training.train(
        settings_for(COIN, agent, steps=40, options=options, wrappers="own_parts:FadingBonus", **SMALL), tmp_path
    )
    assert run_folder.read_record(tmp_path)[1]["scoring_wrappers"] == [{"class": "tw_envs.wrappers:DiscreteActions"}]
    main(["evaluate", str(tmp_path), "--games", "3"])
    main(["watch", str(tmp_path)])
    assert "greedy" in capsys.readouterr().out


def test_a_strangers_wrapper_that_changes_the_spaces_needs_trust_to_score(tmp_path, capsys):
    training.train(settings_for(COIN, "a2c", steps=8, wrappers="own_parts:Clock", **SMALL), tmp_path)
    assert tw_agents.load(tmp_path).observation_space["clock"].high == th.inf
    with pytest.raises(SystemExit):
        main(["evaluate", str(tmp_path)])
    assert "names the class 'own_parts:Clock'" in capsys.readouterr().err
    main(["evaluate", str(tmp_path), "--games", "2", "--trusted"])


def test_any_registered_game_trains_scores_and_shows(tmp_path, capsys):
    main(["train", "own_parts:Own/Corridor-v0", "--steps", "6000", "--max-steps", "2", "--out", str(tmp_path)])
    assert "On 2 training games: success 1.000. The agent trained on these" in capsys.readouterr().out
    with pytest.raises(SystemExit):
        main(["evaluate", str(tmp_path)])
    assert "names the game 'own_parts:Own/Corridor-v0'" in capsys.readouterr().err
    main(["evaluate", str(tmp_path), "--trusted", "--play", "greedy"])
    main(["watch", str(tmp_path), "--trusted", "--play", "greedy", "--game", "1"])
    assert "The agent won." in capsys.readouterr().out
    loss = {"class": "tw_agents:FeatureExpectationLoss", "source": "demonstrations"}
    with pytest.raises(UsageError, match="has no oracle"):
        training.train(settings_for("own_parts:Own/Corridor-v0", auxiliary_losses=[loss], n_envs=1), tmp_path / "shown")
    assert not (tmp_path / "shown").exists()
    with pytest.raises(UsageError, match="preset='paper' is not valid: choose from 'fast'"):
        settings_for("own_parts:Own/Corridor-v0", preset="paper")


def test_a_run_loads_without_its_games_and_says_which_it_scored(own_games, tmp_path, capsys):
    games, run = shutil.copytree(STORED / "games", tmp_path / "games"), str(tmp_path / "run")
    train = ["train", GAME, "--files", str(games), "--max-steps", "3", "--n-envs", "1", "--steps", "8"]
    train += ["--agent", "reinforce", "--set", "options.n_episodes=1", "--set", "validations=1"]
    main([*train, "--out", run])
    assert "On 1 training game: " in capsys.readouterr().out
    held_out = ["--valid-files", str(own_games / "short.z8"), "--test-files", str(own_games / "cooking.z8")]
    main([*train, *held_out, "--out", run + "2"])
    lines = capsys.readouterr().out.splitlines()
    assert [line.partition(":")[0] for line in lines[:2]] == ["On 1 validation game", "On 1 test game"]
    assert "normalised score" in lines[1]
    shutil.rmtree(games)
    for folder in (run, run + "2"):
        assert tw_agents.load(folder).num_timesteps >= 8
        main(["evaluate", folder, "--files", str(own_games)])
        assert [cell.strip() for cell in capsys.readouterr().out.splitlines()[-1].split("|")[1:4]] == [
            "2",
            "given",
            "3",
        ]


def test_a_run_stores_the_spaces_that_it_was_trained_with(tmp_path):
    prepared = training.build(settings_for(QAIT, n_envs=2))
    prepared.save(tmp_path, finished=False)
    then, now = prepared.model, tw_agents.load(tmp_path)
    assert (now.observation_space, now.action_space) == (then.observation_space, then.action_space)
    assert (now.action_space.reads == then.action_space.reads).all()
    assert now.policy.vocabulary.groups == then.policy.vocabulary.groups
    assert tw_envs.evaluate(now, QAIT, games=2) == tw_envs.evaluate(then, QAIT, games=2)


def test_a_full_disk_leaves_no_half_file(cut_dqn, tmp_path, monkeypatch, capsys):
    def full(descriptor):
        raise OSError(errno.EFBIG, "File too large")

    state = training._resume(DQN, cut_dqn, "cpu")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(SystemExit):
        main(["evaluate", str(cut_dqn), "--games", "2", "--csv", str(tmp_path / "rows.csv")])
    assert "rows.csv" in capsys.readouterr().err
    with pytest.raises(OSError, match=r"File too large.*checkpoint-v3\.zip"):
        checkpoint.store(tmp_path, state)
    assert not list(tmp_path.iterdir())


def test_the_curve_reaches_tensorboard_at_its_own_steps(tmp_path):
    model = tw_agents.WordDQN("WordQPolicy", tw_agents.make_vec_env(COIN, 4), learning_starts=10**4)
    model.set_logger(configure(str(tmp_path), ["tensorboard"]))
    model.learn(400, tw_agents.EvalCurve(COIN, {"few": {"games": 1, "max_steps": 2}}, every=100), log_interval=100)
    assert {point.step for point in EventAccumulator(str(tmp_path)).Reload().Scalars("eval/few")} == {
        100,
        200,
        300,
        400,
    }
