"""What a user sets or overrides takes effect everywhere, or is refused."""

import pickle
from types import MethodType, SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from playing import CHOICE, COIN, COOKING, GAME, QAIT, WORDS, assert_same, make

import tw_envs
from tw_envs import UsageError, Vocabulary
from tw_envs.coin.env import CoinCollectorEnv
from tw_envs.core.random_play import random_actions
from tw_envs.engines.textworld.cache import cache_folder
from tw_envs.qait.env import LEAK_FLOORS
from tw_envs.wrappers import DiscreteActions

CHANGES = [
    (COIN, "mode", "hard"),
    (COIN, "level", 3),
    (COIN, "split", "test"),
    (COIN, "games", 1),
    (COIN, "max_steps", 3),
    (QAIT, "question", "attribute"),
    (QAIT, "variant", "strict"),
    (CHOICE, "candidates", "sampled"),
    (WORDS, "quest", 0),
    (COOKING, "commands", "gata"),
    (COOKING, "level", 2),
]


def play_alike(envs, expected, steps=8):
    generator, game = np.random.default_rng(0), expected.batch.envs[0]
    result = expected.reset(seed=1)
    assert_same(envs.reset(seed=1), result)
    for _ in range(steps):
        actions = random_actions(game, result[0]["action_mask"], generator)
        result = expected.step(actions)
        assert_same(envs.step(actions)[:4], result[:4])


@pytest.mark.parametrize(("env_id", "name", "value"), CHANGES)
def test_an_argument_that_is_set_holds_from_the_next_reset(env_id, name, value):
    size = 32 if env_id == QAIT else 2  # so that each has its fast batch
    expected = gym.make_vec(env_id, size, **{"games": 2, name: value})
    for envs in (gym.make_vec(env_id, size, games=2), gym.make_vec(env_id, size, "sync", games=2)):
        envs.reset(seed=0)
        envs.step(envs.action_space.sample())
        envs.set_attr(name, value)
        assert envs.get_attr(name) == (value,) * size
        envs.step(envs.action_space.sample())
        play_alike(envs, expected)
        assert envs.get_attr("spec")[0].kwargs[name] == value


@pytest.mark.parametrize(("env_id", "name", "value"), [*CHANGES[:7], CHANGES[-1]])
def test_so_does_one_that_is_assigned(env_id, name, value):
    env, expected = make(env_id, games=2), make(env_id, **{"games": 2, name: value})
    setattr(env, name, value)
    assert_same(env.reset(seed=3), expected.reset(seed=3))
    env.set_state(expected.get_state())  # it would be refused if they differed


def test_envs_that_change_alike_share_their_worlds_and_others_do_not():
    envs = gym.make_vec(COIN, 3, games=1)
    envs.set_attr("level", [2, 2, 5])
    envs.reset(seed=0)
    first, second, third = (env.engine.world for env in envs.batch.envs)
    assert (first is second, len(third.exits)) == (True, 5)


def test_a_value_that_will_not_do_is_refused_at_once(own_games):
    env = make(COIN, backend="textworld")
    for name, value in [("level", 0), ("level", 500), ("mode", "odd"), ("bonus", -1), ("render_mode", "film")]:
        with pytest.raises(UsageError, match=name):
            env.set_wrapper_attr(name, value)
    assert [env.get_wrapper_attr(name) for name in ("level", "mode", "bonus")] == [10, "easy", 1]
    with pytest.raises(UsageError, match="text_length would change the spaces"):
        make(GAME, files=own_games).set_wrapper_attr("text_length", 2_000)


class Tale(tw_envs.TextGameEnv):
    """It has no argument `render_mode` or `split`, and keeps `names` only as what follows from them."""

    lengths = {"goal": 8, "text": 32}  # noqa: RUF012
    WORDS = Vocabulary.from_text('Ask Dr. Moss. Ann McKay says "3.5 NASA" is here and a key')

    def __init__(self, names=("Dr. Moss",)):
        self.lines, self.episodes = [f'{name} says "3.5 NASA".' for name in names], 0
        super().__init__(self.WORDS, tw_envs.WordSpace({"verb": ["ask"], "who": ["Dr. Moss", "Ann"]}), len(self.lines))

    def open_game(self, game):
        self.episodes += 1
        self.goal, self.text = self.WORDS.pack("Ask Dr. Moss."), self.WORDS.pack(self.lines[game])

    def take_turn(self, action):
        self.text = self.WORDS.pack("ask <|> Ann McKay is here") + self.WORDS.phrase("and a key.")
        return 0.0, True

    def outcome(self):
        return {"is_success": False}

    def idle_action(self):
        return np.array([0, 1])


@pytest.fixture
def register(monkeypatch):
    def register(game):
        monkeypatch.setitem(gym.registry, "Me/Game-v0", gym.envs.registration.EnvSpec("Me/Game-v0", game))
        return "Me/Game-v0"

    return register


class Gambler:
    """It draws from the global generator, as SB3's agents do."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.random.randint(0, 2, (len(observation["text"]), 2)) * [0, 1], state


def test_a_game_of_ones_own_follows_its_arguments_and_keeps_its_counts():
    env = Tale()
    env.reset()
    env.set_wrapper_attr("names", ["Ann", "McKay"])
    env.reset(options={"game": 1})
    assert (env.sections()[2], env.episodes) == ('McKay says "3.5 NASA".', 2)


def test_a_game_of_ones_own_reads_as_it_was_written_and_can_be_watched(register):
    frames, row = tw_envs.watch(Gambler(), register(Tale))
    assert frames == ['Ask Dr. Moss.\nDr. Moss says "3.5 NASA".', "> ask\nAnn McKay is here and a key."]
    assert row["steps"] == 1
    assert tw_envs.watch(Gambler(), register(Tale), render_mode="rgb_array").frames[0].ndim == 3
    env = Tale()
    env.reset()
    assert pickle.loads(pickle.dumps(env)).sections()[0] == "Ask Dr. Moss."
    assert env.command_from(env.action_from("ask dr. moss")) == "ask Dr. Moss"


def test_the_episode_that_is_watched_is_the_one_that_was_scored():
    class Guesser:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            return random_actions(game, observation["action_mask"], np.random, may_wait=True), state

    game, arguments = make(QAIT), {"question": "existence", "split": "train", "games": 12, "n_envs": 4, "seed": 3}
    rows = tw_envs.evaluate(Guesser(), QAIT, **arguments)
    assert len({row["steps"] for row in rows}) > 2
    for row in rows[::2]:
        frames, watched = tw_envs.watch(Guesser(), QAIT, row["game"], **arguments)
        assert (watched, len(frames)) == (row, row["steps"] + 1)
        assert (f"Answered: {row['answer']}." in frames[-1]) == row["is_success"]
    assert tw_envs.watch(Guesser(), QAIT, 10**9, split="train").row["game"] == 10**9


def test_an_iterator_serves_every_env(own_games, register):
    for mode in (None, "sync"):
        assert gym.make_vec(GAME, 3, mode, files=own_games.glob("*.z8")).get_attr("games") == (2, 2, 2)
    env = gym.make(GAME, files=map(str, own_games.glob("*.z8")))
    assert pickle.loads(pickle.dumps(env)).games == gym.make(env.spec).unwrapped.games == 2
    for game in (Tale, lambda names: Tale(names)):
        assert len(tw_envs.evaluate(Gambler(), register(game), names=iter(["Ann", "McKay", "Moss"]))) == 3


class NoTaking(CoinCollectorEnv):
    def action_masks(self):
        return super().action_masks() & (np.arange(7) != 1)


def test_a_subclasss_masks_hold_everywhere(register):
    class Spy(Gambler):
        def predict(self, observation, action_masks, **others):
            seen.extend([*action_masks, *observation["action_mask"]])
            return super().predict(observation)

    env_id, seen = register(NoTaking), []
    tw_envs.evaluate(Spy(), env_id, games=2, max_steps=2)
    batch = tw_envs.make_batch(env_id, 2, games=2)
    batch.start([0, 1])
    seen.extend([*batch.ask("action_masks"), *batch.observe()["action_mask"]])
    assert {tuple(map(int, mask)) for mask in seen} == {(1, 0, 1, 1, 1, 1, 1)}
    assert batch.env(0).words_on_offer()["verb"] == ["go"]
    assert tw_envs.references(env_id, games=5, level=1)["random"] == 0


def test_so_do_a_wrappers_masks_and_a_method_that_one_env_is_given():
    class Masked(gym.Wrapper):
        def action_masks(self):
            return np.arange(7) != 1

    def harsher(env):
        env.advance = MethodType(lambda env, action: (-1.0, *type(env).advance(env, action)[1:]), env)
        return env

    assert tw_envs.references(COIN, games=5, level=1, wrappers=[Masked])["random"] == 0
    assert DiscreteActions(Masked(make(COIN))).action_masks().sum() == 5
    batch = tw_envs.make_batch(COIN, 1, games=2, wrappers=[harsher])
    batch.start([0])
    assert batch.step([[0, 0]])[0] == -1


@pytest.mark.parametrize("env_id", [QAIT, COIN])
def test_a_fast_batch_answers_questions_without_slowing(env_id):
    envs, stock = (gym.make_vec(env_id, 32, mode, games=3, max_steps=9) for mode in (None, "sync"))
    generator, observations = np.random.default_rng(0), envs.reset(seed=0)[0]
    stock.reset(seed=0)
    for _ in range(15):
        actions = random_actions(stock.envs[0], observations["action_mask"], generator)
        observations, _ = envs.step(actions)[0], stock.step(actions)
        for method in ["steps_left", "action_masks", *["progress"] * (env_id == QAIT)]:
            np.testing.assert_array_equal(envs.batch.ask(method), stock.call(method))
    assert envs.batch._spared.any() if env_id == QAIT else not envs.batch._lent


def test_games_that_are_not_held_out_are_never_called_so(register):
    assert [tw_envs.split_played(each) for each in (COIN, register(Tale))] == ["test", "train"]
    with pytest.raises(UsageError, match="split='tset'"):
        tw_envs.evaluate(Gambler(), register(Tale), split="tset")


def test_an_agents_sizes_are_passed_on_unless_others_are_given():
    cooking = make(COOKING)
    agent = SimpleNamespace(observation_space=cooking.observation_space, action_space=cooking.action_space)
    sizes = {"text_length": 640, "goal_length": 99, "command_length": 7, "max_commands": 127}
    assert tw_envs.arguments_for(agent, GAME, {"goal_length": 99}) == sizes | {"vocabulary": cooking.vocabulary}
    assert tw_envs.arguments_for(agent, COOKING, {}) == {"text_length": 640, "max_commands": 127}


def test_the_leak_meter_stands_beside_the_scores_of_a_game_that_leaks():
    from tw_agents.evaluation.leaks import leak_floor

    for map, floor in LEAK_FLOORS.items():
        arguments = {"question": "attribute", "map": map, "games": 1}
        assert tw_envs.references(QAIT, **arguments)["leak_meter"] == floor == leak_floor(QAIT, arguments)
    assert "leak_meter" not in tw_envs.references(QAIT, question="attribute", variant="sealed", games=1)


def test_a_batch_that_needs_gigabytes_is_refused_before_it_is_made(own_games):
    with pytest.raises(UsageError, match="take at most 127 envs"):
        gym.make_vec(GAME, 4096, files=own_games, max_commands=4096, command_length=256)


def test_the_cache_may_lie_under_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TW_ENVS_CACHE", "~/games")
    assert cache_folder().parent == tmp_path / "games"
