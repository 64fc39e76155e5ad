"""Saved states, groups of episodes with one start, and the cost of copies."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from playing import BUILT_IN, CHOICE, COIN, GAME, QAIT, SETTINGS, WORDS, assert_same, make

import tw_envs
from tw_envs import UsageError
from tw_envs.coin.env import CoinCollectorEnv
from tw_envs.core.random_play import random_action

CASES = [(env_id, SETTINGS[env_id][-1]) for env_id in BUILT_IN if env_id in (COIN, WORDS)]
CASES += [(CHOICE, {"candidates": "sampled"}), (COIN, {"backend": "textworld", "level": 2, "games": 1})]
CASES += [(QAIT, {"question": "attribute", "variant": each}) for each in ("original", "strict", "sealed")]
CASES += [(QAIT, {"question": "existence"}), (GAME, {}), (GAME, {"backend": "textworld"})]


def play_on(env, seed, steps=25):
    generator, results = np.random.default_rng(seed), [env.observation()]
    while env.playing and len(results) <= steps:
        results.append(env.step(env.oracle_action() if generator.random() < 0.4 else random_action(env, generator)))
    return results, env.sections(), env.last_info()


@pytest.mark.parametrize(("env_id", "arguments"), CASES)
def test_a_state_goes_on_as_the_episode_did_in_any_env_and_any_number_of_times(env_id, arguments, needed):
    env, other = (make(env_id, **arguments, **needed) for _ in range(2))
    for seed in range(2 if "backend" in arguments else 6):
        env.reset(seed=seed)
        play_on(env, seed, steps=seed)
        state = env.get_state()
        expected = play_on(env, 0)
        for player, saved in ((env, state), (other, pickle.loads(pickle.dumps(state))), (other, state)):
            player.set_state(saved)
            play_on(player, 1, steps=5)
            player.set_state(saved)
            assert_same(play_on(player, 0), expected)


class Tiring(CoinCollectorEnv):
    """It keeps more than its parent saves, draws as it plays, and has a part that points back at it."""

    def begin_episode(self):
        super().begin_episode()
        self.costs = {"paid": [], "env": self}

    def take_turn(self, action):
        self.costs["paid"].append(self.np_random.random())
        self.has_moved = True
        return -sum(self.costs["env"].costs["paid"]), super().take_turn(action)[1]


def test_a_subclass_is_saved_whole_without_a_word_from_it():
    env, other = Tiring(level=9), Tiring(level=9)
    env.reset(seed=0)
    state = env.get_state()
    expected = play_on(env, 0)
    for player in (env, other):
        player.set_state(pickle.loads(pickle.dumps(state)))
        assert not hasattr(player, "has_moved")
        assert player.costs["env"] is player
        assert_same(play_on(player, 0), expected)


@pytest.mark.parametrize(
    ("make_other", "message"),
    [
        (lambda: make(QAIT), "one of CoinCollectorEnv"),
        (lambda: Tiring(level=3), "one of CoinCollectorEnv"),
        (lambda: make(COIN, level=4), "differs in level"),
        (lambda: make(COIN, level=3, split="test"), "differs in split"),
    ],
)
def test_a_state_from_another_game_is_refused_and_nothing_is_lost(make_other, message):
    env, other = make(COIN, level=3), make_other()
    with pytest.raises(gym.error.ResetNeeded):
        env.get_state()
    env.reset(seed=0)
    before, _ = other.reset(seed=0)
    with pytest.raises(UsageError, match=message):
        other.set_state(env.get_state())
    with pytest.raises(UsageError, match="what the game's get_state returned"):
        other.set_state({"game": 0})
    assert_same(other.observation(), before)
    CoinCollectorEnv("easy", 3, render_mode="ansi").set_state(env.get_state())


@pytest.mark.parametrize("env_id", [COIN, WORDS, QAIT])
def test_a_state_set_in_a_vector_env_holds(env_id):
    envs, env = gym.make_vec(env_id, 32, games=4), make(env_id, games=4)
    envs.reset(seed=0)
    env.reset(seed=1)
    envs.call("set_state", env.get_state())
    for _ in range(2):
        action = env.idle_action()
        assert_same(envs.step([action] * 32)[0]["text"][31], env.step(action)[0]["text"])


@pytest.mark.parametrize("env_id", [COIN, WORDS, QAIT])
def test_copies_and_states_do_not_grow_with_the_games_that_were_seen(env_id):
    def sizes():
        batch.start([0], {"game": 0}, [0])
        env = batch.env(0)
        return np.array([len(pickle.dumps(each)) for each in (batch, env, env.get_state())])

    batch = tw_envs.make_batch(env_id, 1, games=60)
    fresh = sizes()
    for game in range(60):
        batch.start([0], {"game": game})
    assert (sizes() < 1.05 * fresh).all()
    assert copy.deepcopy(batch.env(0)).world(7) is batch.env(0).world(7)
    action = batch.env(0).oracle_action()
    twin = pickle.loads(pickle.dumps(batch))
    assert_same(*((each.step([action]), each.observe()) for each in (batch, twin)))


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [(QAIT, {}), (QAIT, {"wrappers": [gym.Wrapper]}), (COIN, {"games": 500}), (CHOICE, {"candidates": "sampled"})],
)
def test_envs_with_one_game_form_a_group_with_one_start(env_id, arguments):
    envs, games = tw_envs.vector.BatchVectorEnv(tw_envs.make_batch(env_id, 4, max_steps=1, **arguments)), [3, 3, 5, 5]
    single = make(env_id, **{name: value for name, value in arguments.items() if name != "wrappers"})
    observations, infos = envs.reset(seed=7, options={"game": games})
    assert infos["game"].tolist() == games
    for index, game in enumerate(games):
        row = {key: part[index] for key, part in observations.items()}
        assert_same(row, single.reset(seed=7, options={"game": game})[0])
    envs.step(envs.action_space.sample())
    assert len(set(envs.step(envs.action_space.sample())[4]["game"])) > 2  # afterwards each env draws its own
    goals = set()
    for _ in range(5):
        observations, _ = envs.reset(options={"game": np.array(games)})
        assert all((part[0::2] == part[1::2]).all() for part in observations.values())
        goals.add(observations["goal"][0].tobytes())
    assert (len(goals) > 1) == (env_id == QAIT)


def test_a_list_of_games_goes_with_a_mask_and_is_checked_before_any_reset():
    envs = gym.make_vec(COIN, 3, games=9)
    envs.reset(options={"game": [1, 2, 3]})
    envs.reset(options={"game": [4, 5, 6], "reset_mask": np.array([False, True, False])})
    for games in ([1, 2], [1, 2, 9], [1, 2, 2.5], [[1], [2], [3]]):
        with pytest.raises(UsageError, match=r"^game="):
            envs.reset(options={"game": games})
    assert envs.get_attr("game") == (1, 5, 3)
