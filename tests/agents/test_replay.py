"""The store of steps, and what is replayed from it."""

import numpy as np
import pytest
import torch as th
from playing import COIN, QAIT

import tw_agents
from tw_agents.rollouts.buffer import StepBuffer
from tw_agents.rollouts.replay import Replay

CPU = th.device("cpu")


def play(replay, tokens, rewards, terminated):
    """Each step's text is one token, which tells the steps apart."""
    numbers = [-1]
    for token, reward in zip(tokens, rewards, strict=True):
        added = replay.steps.add({"text": th.tensor([[token]])})
        ends = terminated and len(numbers) == len(tokens)
        replay.link(added, np.array(numbers[-1:]), np.array([reward]), np.array([ends]))
        numbers += added.tolist()
    replay.end_episode(np.array(numbers[1:]))


def replayed(replay, numbers, gamma=1.0, n_steps=1, history=None, fixed_shapes=False):
    return replay.transitions(np.array(numbers), np.ones(len(numbers)), gamma, n_steps, history, fixed_shapes)


def learned_texts(now):
    return now["text"][now["weight"] > 0, 0].tolist()


@pytest.fixture
def replay():
    replay = Replay(CPU, 8)
    play(replay, [10, 11, 12, 13], [1, 2, 4, 8], terminated=True)
    play(replay, [20, 21, 22], [0, 0, 16], terminated=False)
    return replay


def test_the_ring_keeps_what_is_needed_as_it_wraps_grows_and_widens():
    generator, steps, texts = np.random.default_rng(0), StepBuffer(CPU, capacity=20), []
    for turn in range(60):
        steps.needed_from = 100 if turn > 40 and steps.written > 100 and steps.oldest <= 100 else steps.needed_from
        new = th.from_numpy(generator.integers(1, 99, (generator.integers(1, 5), 1 + turn // 7)))
        assert steps.add({"text": new}).tolist() == list(range(len(texts), len(texts) + len(new)))
        texts += new.tolist()
        kept = np.arange(steps.needed_from or steps.oldest, steps.written)
        assert [row[row > 0].tolist() for row in steps.take(kept)["text"]] == texts[kept[0] :]
    assert steps.size > 20


def test_multi_step_returns_stop_at_the_end_of_an_episode(replay):
    now, later = replayed(replay, [0, 2, 3, 5], gamma=0.5, n_steps=2)
    assert learned_texts(now) == [10, 12, 13, 21]
    assert now["return"].tolist() == [1 + 0.5 * 2, 4 + 0.5 * 8, 8, 0]
    assert now["discount"].tolist() == [0.25, 0, 0, 0.5]  # an unfinished game still has a future
    assert later["text"][now["later"], 0].tolist() == [12, 13, 13, 22]


def test_history_stays_in_its_episode_and_the_last_steps_are_learned(replay):
    now = replayed(replay, [3, 4], history=4).now
    assert now["text"][:, 0].tolist() == [10, 11, 12, 13, 20, 21]
    assert now["first"].tolist() == [True, False, False, False, True, False]
    assert learned_texts(now) == [12, 13, 20]


def test_overwritten_steps_are_never_drawn_or_replayed(replay):
    play(replay, [30, 31, 32], [0, 0, 0], terminated=True)
    assert set(learned_texts(replayed(replay, replay.draw(500, 0)[0], history=8).now)) == {12, 13, 20, 21, 30, 31, 32}
    assert replayed(replay, [3], history=8).now["text"][:, 0].tolist() == [12, 13]


@pytest.mark.parametrize(("rewarded_by", "rewarded"), [("step", {1}), ("episode", {0, 1})])
def test_a_share_of_each_batch_is_rewarded(rewarded_by, rewarded):
    np.random.seed(0)
    replay = Replay(CPU, 2000, rewarded_by)
    play(replay, [1, 2], [0, 1], terminated=True)
    play(replay, [3] * 900, [0] * 900, terminated=True)
    numbers = replay.draw(64, 0.25)[0]
    assert set(numbers[numbers < 2]) == rewarded
    assert 16 <= np.count_nonzero(numbers < 2) <= 18


def test_exploration_keeps_to_the_masks_and_half_a_million_steps_fit_in_a_gigabyte():
    envs = tw_agents.make_vec_env(QAIT, 32, question="attribute", map="random")
    options = {"learning_starts": 1500, "exploration_final_eps": 0.5, "batch_size": 4, "buffer_size": 2000}
    steps = tw_agents.WordDQN("WordQPolicy", envs, recurrent=True, **options).learn(2600).steps.columns
    for slot, columns in enumerate(envs.action_space.columns):
        assert steps["action_mask"][:, columns].gather(1, steps["action"][:, slot, None]).all()
    assert sum(column[0].nbytes for column in steps.values()) * 500_000 < 1e9


def test_no_transition_spans_two_games_and_a_truncated_one_keeps_its_last_step():
    envs = tw_agents.make_vec_env(COIN, 4, level=20, max_steps=5)
    replay = tw_agents.WordDQN("WordQPolicy", envs, learning_starts=999).learn(400).replay
    now, later = replayed(replay, replay.draw(2000, 0)[0], n_steps=3)
    restart = envs.observation_space["text"].vocabulary.ids["restart"]
    assert (now["text"][:, 0] == restart).any()
    assert (later["text"][now["later"], 0] != restart).all()
    assert (len(replay), now["discount"].min()) == (400, 1)
