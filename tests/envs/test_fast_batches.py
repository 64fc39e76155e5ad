"""The quests' and QAit's own batches give what single envs give."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from playing import CHOICE, QAIT, QUESTIONS, WORDS, assert_same, make

import tw_envs
from tw_envs.core.random_play import random_action
from tw_envs.qait import batch as qait_batch
from tw_envs.qait import env as qait_env
from tw_envs.qait.batch import QAitBatch
from tw_envs.quests.env import QuestWordsEnv
from tw_envs.quests.moves import ALL_MOVES, commands_for, engine_command, is_admissible, spell
from tw_envs.quests.states import NO_MOVE, START, states
from tw_envs.quests.table import ChoiceTable, WordsTable
from tw_envs.vector import Batch, WrappedBatch

ENVS = 8


@pytest.fixture(autouse=True)
def small_batches_too(monkeypatch):
    monkeypatch.setattr(qait_env, "FEWEST_ENVS", 1)
    monkeypatch.setattr(qait_batch, "_IDLE_SHARE", 0.3)


def both(env_id, mode=AutoresetMode.NEXT_STEP, **arguments):
    ours = gym.make_vec(env_id, ENVS, autoreset_mode=mode, **arguments)
    stock = gym.make_vec(env_id, ENVS, "sync", {"autoreset_mode": mode}, **arguments)
    assert_same(ours.reset(seed=3), stock.reset(seed=3))
    return ours, stock


def mixed_actions(stock, generator):
    """From the first env to the last, play goes from random to the oracle's. A few actions ignore the masks."""
    actions = []
    for env, oracle_share in zip(stock.envs, np.linspace(0, 1, ENVS) ** 3, strict=True):
        env = env.unwrapped
        if generator.random() < oracle_share:
            actions.append(env.oracle_action())
        elif generator.random() < 0.05:
            actions.append(generator.integers(env.action_space.sizes).reshape(env.action_space.shape))
        elif isinstance(env, QuestWordsEnv):  # random words seldom make a command
            commands = env.working_commands() if generator.random() < 0.6 else [*commands_for(env.engine.world.names)]
            action = env.action_from(commands[generator.integers(len(commands))])
            action[-1] += generator.integers(2)  # after `<end>` it is not read
            actions.append(action % env.action_space.sizes)
        else:
            actions.append(random_action(env, generator, may_wait=generator.random() < 0.1))
    return np.array(actions)


def play_alike(ours, stock, steps, generator):
    """Returns how many episodes were terminated and truncated."""
    endings = np.zeros(2, int)
    for _ in range(steps):
        actions = mixed_actions(stock, generator)
        result = ours.step(actions)
        assert_same(result, stock.step(actions))
        endings += np.sum(result[2:4], 1)
    return endings


@pytest.mark.parametrize(("env_id", "table"), [(CHOICE, ChoiceTable), (WORDS, WordsTable)])
@pytest.mark.parametrize(
    ("mode", "arguments"),
    [(AutoresetMode.NEXT_STEP, {"bonus": 0.25}), (AutoresetMode.SAME_STEP, {"split": "test", "quest": 0})],
)
def test_the_quests_tables_give_what_single_envs_give(env_id, table, mode, arguments):
    ours, stock = both(env_id, mode, **arguments)
    assert play_alike(ours, stock, 150, np.random.default_rng(0)).all()
    assert (type(ours.batch), ours.batch._is_plain) == (table, False)


def test_every_state_of_the_quests_house_reads_and_offers_as_tabulated():
    env, table, paths = make(CHOICE, split="test"), states(), {START: []}
    for state, row in enumerate(table.after.tolist()):
        env.reset(options={"game": state})
        world = env.engine.world
        for move in paths[state]:
            env.engine.play(engine_command(spell(ALL_MOVES[move], world.names)))
        assert table.scenes[table.sight[state]].in_world(world).describe() == env.engine.description
        assert table.admissible[state][table.admissible[state] != NO_MOVE].tolist() == [
            index for index, move in enumerate(ALL_MOVES) if is_admissible(move, env.engine.state)
        ]
        for move, after in enumerate(row):
            paths.setdefault(after, [*paths[state], move])


@pytest.mark.parametrize("variant", ["original", "strict", "sealed"])
@pytest.mark.parametrize("question", QUESTIONS)
def test_qaits_batch_gives_what_single_envs_give(question, variant):
    mode = AutoresetMode.SAME_STEP if variant == "strict" else AutoresetMode.NEXT_STEP
    ours, stock = both(QAIT, mode, question=question, variant=variant, map="random", games=20, max_steps=30)
    generator, spared = np.random.default_rng(0), 0
    for _ in range(10):
        play_alike(ours, stock, 15, generator)
        spared += ours.batch._spared.sum()
        assert ours.call("progress") == stock.call("progress")
    assert spared > 10


@pytest.mark.parametrize("env_id", [QAIT, CHOICE, WORDS])
@pytest.mark.parametrize(
    "change",
    [
        lambda envs: envs.call("sections"),
        lambda envs: envs.call("reset", seed=1),
        lambda envs: envs.set_attr("bonus", 2.0),
        lambda envs: envs.set_attr("max_steps", 11),
        lambda envs: envs.reset(seed=1, options={"reset_mask": np.arange(ENVS) % 2 == 0}),
    ],
)
def test_what_is_done_to_the_envs_holds(env_id, change):
    ours, stock = both(env_id, games=20, max_steps=16)
    generator = np.random.default_rng(0)
    for _ in range(3):
        play_alike(ours, stock, 6, generator)
        assert_same(change(ours), change(stock))
    play_alike(ours, stock, 6, generator)


@pytest.mark.parametrize("env_id", [QAIT, CHOICE, WORDS])
def test_a_pickled_batch_is_small_and_goes_on(env_id):
    ours, stock = both(env_id)
    generator = np.random.default_rng(0)
    play_alike(ours, stock, 20, generator)
    stored = pickle.dumps(ours)
    assert len(stored) < 5e6
    play_alike(pickle.loads(stored), stock, 20, generator)


@pytest.mark.parametrize("env_id", [QAIT, CHOICE, WORDS])
def test_a_time_limit_goes_as_in_the_plain_batch(env_id):
    ours = tw_envs.vector.BatchVectorEnv(tw_envs.make_batch(env_id, ENVS, games=3, max_episode_steps=7))
    plain = tw_envs.vector.BatchVectorEnv(Batch(tw_envs.env_maker(env_id, games=3, max_episode_steps=7), ENVS))
    plain.envs = plain.batch.envs
    assert_same(ours.reset(seed=0), plain.reset(seed=0))
    assert play_alike(ours, plain, 60, np.random.default_rng(0))[1]


def test_what_a_fast_batch_does_not_know_is_played_by_the_envs(monkeypatch):
    class Harsher(QuestWordsEnv):
        def take_turn(self, action):
            return -1.0, super().take_turn(action)[1]

    monkeypatch.setitem(gym.registry, "Me/Harsher-v0", gym.envs.registration.EnvSpec("Me/Harsher-v0", Harsher))
    assert type(tw_envs.make_batch("Me/Harsher-v0", 2)) is Batch
    assert type(tw_envs.make_batch(CHOICE, 2, candidates="sampled")) is Batch
    assert type(tw_envs.make_batch(QAIT, 2)) is QAitBatch
    for env_id in (QAIT, CHOICE, WORDS):
        assert type(tw_envs.make_batch(env_id, 2, backend="textworld")) is Batch
        assert type(tw_envs.make_batch(env_id, 2, wrappers=[gym.Wrapper])) is WrappedBatch
