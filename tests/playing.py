"""Helpers that the tests share."""

import hashlib
from itertools import product

import gymnasium as gym
import numpy as np

import tw_envs
from tw_envs.cooking.env import DEFAULT_GAMES
from tw_envs.core.random_play import random_action

COIN, QAIT = "TW/CoinCollector-v0", "TW/QAit-v0"
CHOICE, WORDS, GAME = "TW/QuestChoice-v0", "TW/QuestWords-v0", "TW/Game-v0"
COOKING, ALFWORLD = "TW/Cooking-v0", "TW/ALFWorld-v0"
QUESTIONS, MAPS, VARIANTS = (["location", "existence", "attribute"], ["fixed", "random"], ["original", "strict"])

# For each id, arguments that reach all of its games.
SETTINGS = {
    COIN: [{"mode": mode} for mode in ("easy", "medium", "hard")],
    QAIT: [{"question": q, "map": m, "variant": v} for q, m, v in product(QUESTIONS, MAPS, VARIANTS)],
    CHOICE: [{}, {"candidates": "sampled"}, {"quest": 0}],
    WORDS: [{}, {"quest": 0}],
    COOKING: [{}, {"level": 4, "commands": "gata"}, {"recipe": 4, "take": 2, "go": 12, "cook": True, "drop": True}],
}
# Making the full pools would take minutes. Game i is the same in a pool of any size.
FULL_COOKING_POOLS = dict(DEFAULT_GAMES)
DEFAULT_GAMES.update(train=8, valid=8, test=8)
BUILT_IN = list(SETTINGS)
assert [*BUILT_IN, ALFWORLD, GAME] == list(tw_envs.GAMES)


def make(env_id, **arguments):
    return gym.make(env_id, **arguments).unwrapped


def is_offered(env, action):
    masks = env.action_masks()
    return all(
        masks[columns][word] for columns, word in zip(env.action_space.columns, np.atleast_1d(action), strict=True)
    )


def assert_same(one, other):
    """Equal keys, dtypes and values, however deeply nested."""
    if isinstance(one, dict):
        assert one.keys() == other.keys()
        for key in one:
            assert_same(one[key], other[key])
    elif isinstance(one, tuple | list) or getattr(one, "dtype", None) == np.dtype(object):
        for pair in zip(one, other, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(one, other, strict=True)


def transcript_hash(env_id, settings=None):
    """A digest of about 100 episodes of mixed oracle and random play, over all settings and splits."""
    digest, generator = hashlib.sha256(), np.random.default_rng(0)
    cases = list(product(settings or SETTINGS[env_id], ["train", "valid", "test"]))
    for arguments, split in cases:
        env = make(env_id, split=split, **arguments)
        for seed in range(100 // len(cases) + 1):
            observation, *rest = env.reset(seed=seed)
            while True:
                digest.update(b"".join(part.tobytes() for part in observation.values()) + repr(rest).encode())
                if not env.playing:
                    break
                action = env.oracle_action() if generator.random() < 0.3 else random_action(env, generator)
                observation, *rest = env.step(action)
    return digest.hexdigest()[:16]


class Repeater:
    """An agent with one action."""

    def __init__(self, action):
        self.action = action

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.tile(self.action, (len(observation["text"]), 1)), state
