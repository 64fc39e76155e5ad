"""What every registered id must do."""

import copy
import os
import pickle
import random
import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check
from playing import BUILT_IN, CHOICE, COIN, COOKING, QAIT, SETTINGS, WORDS, assert_same, is_offered, make
from stable_baselines3.common.env_checker import check_env as sb3_check

import tw_envs
from tw_envs.core.random_play import random_action

each_id = pytest.mark.parametrize("env_id", BUILT_IN)
whole_registry = pytest.mark.parametrize("env_id", tw_envs.GAMES)
each_backend = pytest.mark.parametrize("backend", ["native", "textworld"])

# A change here means that a released id plays differently: give the change a new id instead.
PINNED = {
    COIN: ("f6db60935a9f1310", "369918cda4b95622"),
    QAIT: ("c5d6528e21ae2ff5", "c03d476930c19207"),
    CHOICE: ("3930c18af0ff9c34", "be18ffd904990fd6"),
    WORDS: ("3930c18af0ff9c34", "4c955467cc0f60ee"),
    COOKING: ("61f3d7d97684d1ad", "a1dffd76f10df30e"),
}


@whole_registry
@each_backend
def test_both_checkers_pass_without_a_warning(env_id, backend, needed):
    env = make(env_id, **needed or {"backend": backend, "games": 1})
    env.reset()  # TextWorld's own imports may warn
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        gymnasium_check(env)
        sb3_check(env)


@each_id
def test_transcripts_are_pinned_whatever_the_hash_seed(env_id):
    for hash_seed in ("1", "2"):
        printed = subprocess.check_output(
            [sys.executable, "-c", f"import playing; print(playing.transcript_hash({env_id!r}))"],
            cwd=Path(__file__).parents[1],
            env={**os.environ, "PYTHONHASHSEED": hash_seed},
            text=True,
        )
        assert (make(env_id).vocabulary.hash, printed.strip()) == PINNED[env_id]


@each_id
def test_global_generators_are_untouched(env_id):
    before = random.getstate(), np.random.get_state()[1].tolist()
    env = make(env_id)
    env.reset(seed=1)
    env.step(env.oracle_action())
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


@each_id
def test_spaces_are_equal_across_arguments(env_id):
    first = make(env_id)
    for arguments in [*SETTINGS[env_id], {"split": "test"}, {"backend": "textworld"}, {"max_steps": 500}]:
        env = make(env_id, **arguments)
        assert (env.observation_space, env.action_space) == (first.observation_space, first.action_space)
        assert env.vocabulary == first.vocabulary


@each_id
def test_the_oracle_keeps_to_the_masks_and_wins(env_id):
    for arguments in SETTINGS[env_id]:
        env = make(env_id, **arguments)
        for seed in range(1000 // len(SETTINGS[env_id]) + 1):
            env.reset(seed=seed)
            while env.playing:
                action = env.oracle_action()
                assert is_offered(env, action)
                assert_same(env.action_from(env.command_from(action)), action)
                observation, _, _, _, info = env.step(action)
                assert env.vocabulary.unknown_id not in observation["text"]
            assert info["is_success"]
            assert info.get("sufficient_information", 1) >= 1


@each_id
def test_after_a_detour_the_oracle_succeeds_or_says_why_not(env_id):
    generator, succeeded = np.random.default_rng(0), []
    for arguments in SETTINGS[env_id]:
        env = make(env_id, **arguments)
        for seed in range(20):
            env.reset(seed=seed)
            for _ in range(generator.integers(1, env.max_steps)):
                if env.playing:
                    info = env.step(random_action(env, generator))[4]
            obstacle = env.oracle_obstacle() if env_id == COOKING else None  # most detours there spoil the meal
            while env.playing:
                obstacle = env.oracle_obstacle()
                assert is_offered(env, env.oracle_action())
                info = env.step(env.oracle_action())[4]
            succeeded.append(info["is_success"] and info.get("sufficient_information", 1) >= 1)
            assert succeeded[-1] == (obstacle is None)
    assert (0.1 if env_id == COOKING else 0.7) < np.mean(succeeded) < 1


@each_id
@pytest.mark.parametrize("split", ["train", "valid", "test"])
def test_random_play_meets_no_unknown_word(env_id, split):
    generator = np.random.default_rng(0)
    for arguments in SETTINGS[env_id]:
        env = make(env_id, split=split, **arguments)
        for seed in range(8):
            observation, _ = env.reset(seed=seed)
            while env.playing:
                assert observation in env.observation_space
                assert env.vocabulary.unknown_id not in [*observation["goal"], *observation["text"][:300]]
                observation = env.step(random_action(env, generator))[0]


@whole_registry
@each_backend
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike_and_apart(env_id, backend, duplicate, needed):
    env, generator = (
        gym.make(env_id, max_steps=12, **needed or {"backend": backend, "games": 1}),
        np.random.default_rng(0),
    )
    env.reset(seed=0)
    for _ in range(2):
        env.step(random_action(env.unwrapped, generator))
    twin, actions, results = duplicate(env), [], []
    while env.unwrapped.playing:
        actions.append(random_action(env.unwrapped, generator))
        results.append(env.step(actions[-1]))
    assert twin.unwrapped.steps == 2
    assert_same([twin.step(action) for action in actions], results)
    assert_same(twin.reset(), env.reset())


@each_id
def test_the_seed_picks_from_the_pool_and_does_not_change_it(env_id):
    env, texts = make(env_id, games=3), {}
    for seed in range(30):
        observation, info = env.reset(seed=seed)
        assert_same(texts.setdefault(info["game"], observation["text"]), observation["text"])
    assert texts.keys() == {0, 1, 2}
    assert_same(make(env_id).reset(options={"game": 2})[0]["text"], texts[2])


@each_id
def test_info_is_small(env_id):
    env = make(env_id, split="test")
    assert env.reset(options={"game": 7})[1] == {"game": 7}
    infos = []
    while env.playing:
        infos.append(env.step(env.oracle_action())[4])
    assert not any(infos[:-1])
    assert infos[-1]["game"] == 7
    assert gym.spec(env_id).max_episode_steps is None


@each_id
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"split": "dev"}, "split='dev'.*'train', 'valid', 'test'"),
        ({"games": 0}, "games=0.*from 1"),
        ({"games": 2.5}, "games=2.5.*whole number"),
        ({"backend": "jericho"}, "backend='jericho'.*'native', 'textworld'"),
        ({"bonus": float("nan")}, "bonus=nan"),
        ({"max_steps": 0}, "max_steps=0.*(1 or more|from 1)"),
    ],
)
def test_a_bad_argument_is_named(env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **arguments)


@each_id
def test_bad_games_and_actions_are_refused_and_cost_nothing(env_id):
    env = make(env_id, games=5)
    env.reset(seed=0)
    good = env.oracle_action()
    with pytest.raises(ValueError, match=r"game=5.*from 0 to 4"):
        env.reset(options={"game": 5})
    with pytest.raises(ValueError, match=r"'gmae'.*'game'"):
        env.reset(options={"gmae": 1})
    for action in ([good], -good - 1, good + 1000, good + 0.5, "go north", None):
        with pytest.raises(ValueError, match=r"outside the action space.* 0 to"):
            env.step(action)
    assert env.steps == 0
    while env.playing:
        env.step(env.oracle_action().tolist())
    with pytest.raises(gym.error.ResetNeeded):
        env.step(good)


@each_id
def test_rendering(env_id):
    text, picture = make(env_id, render_mode="ansi"), make(env_id, render_mode="rgb_array")
    text.reset(seed=0)
    picture.reset(seed=0)
    before, action = picture.render(), text.oracle_action()
    text.step(action)
    picture.step(action)
    assert text.sections()[2] in text.render()
    assert (before.dtype, before.shape[2]) == (np.uint8, 3)
    assert (picture.render() != before).any()


def test_importing_and_playing_load_neither_torch_nor_textworld():
    make(COOKING).reset(options={"game": 0})  # making a game needs TextWorld; playing one from the cache does not
    program = (
        "import sys, gymnasium, tw_envs, tw_envs.cli, tw_agents.cli\n"
        "for id in list(tw_envs.GAMES)[:-1]: gymnasium.make(id).reset(options={'game': 0})\n"
        "print({'torch', 'textworld'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
