"""Settings and options are typed, from Python, `--set` and suites alike."""

import json
import random
from dataclasses import fields

import numpy as np
import pytest
import torch as th
from playing import CHOICE, COIN, QAIT

import tw_envs
from tw_agents.cli import main
from tw_agents.runs import devices, run_folder, training
from tw_agents.runs.learners import LEARNERS
from tw_agents.runs.presets import settings_for
from tw_agents.runs.settings import Settings
from tw_envs import UsageError
from tw_envs.common.checks import parameters_of

ILL_TYPED = ["lots", "", "0,5", -1, 0, 2.5, 5, True, None, [], [1, 2, 3], ["a"], {"a": 1}, float("nan"), 10**13]
TINY = {"n_envs": 2, "steps": 24, "validations": 1, "validation": {"games": 1}}
QUICK = {
    "REINFORCE": {"n_episodes": 2},
    "Cloning": {"batch_size": 1, "policy_kwargs": {"width": 4, "vector_dim": 4}},
    "WordCloning": {"batch_size": 1},
    "A2C": {},
    **{name: {"n_steps": 4, "batch_size": 8, "n_epochs": 1} for name in LEARNERS if name.endswith("PPO")},
    **{name: {"learning_starts": 8, "batch_size": 2, "buffer_size": 50} for name in LEARNERS if name.endswith("DQN")},
}


def test_making_settings_builds_no_env_and_a_run_leaves_the_threads_as_they_were(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(tw_envs.TextGameEnv, "__init__", None)
        settings = settings_for(COIN, **TINY, env_arguments={"level": np.int64(2), "max_steps": 2})
    with devices.one_thread():
        th.set_num_threads(2)
        training.train(settings, tmp_path)
        assert th.get_num_threads() == 2
    assert run_folder.read_record(tmp_path)[0] == settings


@pytest.mark.parametrize(
    ("agent", "assignment", "message"),
    [
        ("ppo", "options.gamma=5", "gamma=5 is not valid: give a number from 0 to 1"),
        ("a2c", "options.gamma=5", "gamma=5 is not valid: give a number from 0 to 1"),
        ("stock-dqn", "options.max_grad_norm=-1", "max_grad_norm=-1"),
        ("stock-dqn", "options.train_freq=0", "train_freq=0"),
        ("stock-dqn", "options.buffer_size=1000000000000", "from 1 to 20000000"),
        ("maskable-ppo", "options.n_steps=1000000000", "from 1 to 10000000"),
        ("maskable-ppo", "options.n_steps=1000000", "with 64 envs: keep their product to 10,000,000"),
        ("maskable-ppo", "options.policy_kwargs.net_arch=[1000000]", "from 1 to 8192"),
        ("maskable-ppo", "options.policy_kwargs.ortho=1", "policy option='ortho'"),
        ("dqn", "options.learning_starts=lots", "learning_starts='lots'"),
        ("dqn", "options.learning_rate=[]", "learning_rate=[] is not valid"),
        ("dqn", "options.learning_rate=[1,2,3]", "two of them"),
        ("dqn", "options.seed=1", "option='seed'"),
        ("dqn", "start_from=5", "start_from=5"),
        ("dqn", "algorithm=5", "algorithm=5"),
        ("dqn", "curves.x=3", "a table for each set"),
        ("dqn", "validation.games=1000000000000", "from 1 to 1000000"),
        ("dqn", "validation.split=train", "has no end"),
        ("dqn", "preset=paper", "setting='preset'"),
        ("dqn", "wrappers=CountBonus", "module:Class"),
        ("dqn", "wrappers=json:loads", "subclass of Gymnasium's Wrapper"),
        ("dqn", 'wrappers={"class": "own_parts:FadingBonus", "weight": "x"}', "FadingBonus: weight='x'"),
        ("dqn", "callbacks=own_parts:StopAfter", "needs `calls`"),
        ("dqn", "callbacks=own_parts:HoldsALock", "cannot be stored in a checkpoint"),
        ("dqn", "start_from=quest-choice", "reads the vocabulary"),
        ("dqn", "start_from=coin-hard", "was made for another network"),
        ("a2c", "auxiliary_losses=tw_agents:FeatureExpectationLoss", "A2C takes no auxiliary_losses"),
    ],
)
def test_a_mistake_is_one_line_and_makes_no_folder(agent, assignment, message, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["train", COIN, "--agent", agent, "--set", assignment, "--out", str(tmp_path / "new/run")])
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("word", ["no", "off", "False", 0])
def test_no_means_no(word):
    options = {"recurrent": word, "policy_kwargs": {"trail": word}}
    policy = training.build(settings_for(COIN, "dqn", **TINY, options=options)).model.policy
    assert (policy.memory, policy.trail) == (0, None)


def test_a_stock_q_learner_on_words_is_told_its_wrapper():
    with pytest.raises(UsageError, match=r'add wrappers = \["tw_envs.wrappers:DiscreteActions"\]'):
        training.build(settings_for(COIN, algorithm="DQN"))


def test_a_presets_wrapper_stays_outside_the_users():
    settings = settings_for(COIN, "stock-dqn", wrappers="own_parts:FadingBonus")
    assert [each["class"] for each in settings.wrappers] == [
        "own_parts:FadingBonus",
        "tw_envs.wrappers:DiscreteActions",
    ]


def is_as_meant(given, taken):
    """No string became True, no fraction was rounded, and nothing was dropped."""
    return callable(taken) or isinstance(given, dict | list) or given is None or taken == given


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_any_option_with_any_value_trains_as_meant_or_is_refused_in_one_line(algorithm):
    env_id = CHOICE if algorithm in ("DQN", "QRDQN", "Cloning") else COIN
    base = {"algorithm": algorithm, **TINY, "env_arguments": {"max_steps": 3, "games": 2}}
    if algorithm == "Cloning":
        base["env_arguments"] = {"games": 1}
    model = training.build(settings_for(env_id, **base, options=QUICK[algorithm])).model
    paths = [[name] for name in parameters_of(type(model)) if name != "compile"]  # which takes a minute
    paths += [["policy_kwargs", name] for name in parameters_of(type(model.policy))]
    generator = random.Random(algorithm)
    for path, value in generator.sample([(path, value) for path in paths for value in ILL_TYPED], 25):
        options = json.loads(json.dumps(QUICK[algorithm]))
        (options.setdefault(path[0], {}) if len(path) > 1 else options)[path[-1]] = value
        print(path, value)
        try:
            model = training.build(settings_for(env_id, **base, options=options)).model.learn(16)
        except (UsageError, OSError) as error:
            assert "\n" not in str(error)  # noqa: PT017
            continue
        assert all(parameter.isfinite().all() for parameter in model.policy.parameters())
        if len(path) == 1 and isinstance(taken := getattr(model, path[0], None), bool | int | float | str):
            assert is_as_meant(value, taken)


def test_any_setting_with_any_value_trains_as_meant_or_is_refused_in_one_line(tmp_path, capsys):
    names = [each.name for each in fields(Settings)]
    names += ["shaping.seen", "answerer.batch_size", "answerer.learning_rate", "validation.games", "curves.x.map"]
    names += ["env_arguments.bonus", "wrappers.0.weight", "wrappers.1.weight"]
    base = "steps=8 n_envs=2 validations=1 validation.games=1 env_arguments.max_steps=2 options.n_steps=4"
    base += " options.batch_size=8 options.policy_kwargs.width=8 wrappers=own_parts:FadingBonus"
    cases = random.Random(0).sample([(name, value) for name in names for value in ILL_TYPED], 90)
    for number, (name, value) in enumerate(cases):
        out, assignments = tmp_path / str(number), [*base.split(), f"{name}={json.dumps(value)}"]
        try:
            main(["train", QAIT, "--out", str(out), *(f"--set={each}" for each in assignments)])
        except SystemExit:
            assert (len(capsys.readouterr().err.splitlines()), out.exists()) == (1, False), (name, value)
            continue
        capsys.readouterr()
        if "." not in name:
            assert is_as_meant(value, getattr(run_folder.read_record(out)[0], name)), (name, value)


def test_workers_keep_to_the_jobs_cores_and_few_share_a_gpu(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda process: {3, 4, 5}, raising=False)
    monkeypatch.setattr(th.cuda, "is_available", lambda: True)
    monkeypatch.setattr(th.cuda, "device_count", lambda: 2)
    assert devices.usable_cores() == 3
    assert devices.device_of_each_worker("auto", 64, 2) == ["cuda:0", "cuda:1", "cuda:0", "cuda:1"]
    assert devices.device_of_each_worker("cuda:1", 64, 3) == ["cuda:1"] * 3
    assert devices.device_of_each_worker("cpu", 5, 2) == ["cpu"] * 5
