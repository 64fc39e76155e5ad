import numpy as np
import pytest
from playing import COIN, QAIT

import tw_agents
from tw_agents.buffers.replay import EpisodeReplay


def episode(tokens, rewards):
    """Each step's text is one token, which tells the steps apart."""
    steps = len(tokens)
    parts = {"text": np.array(tokens)[:, None], "reward": np.array(rewards, np.float32)}
    return {**parts, "action": np.zeros((steps, 2), int), "action_mask": np.ones((steps, 7), np.int8)}


@pytest.fixture
def replay():
    replay = EpisodeReplay(8)
    replay.add(episode([10, 11, 12, 13], [1, 2, 4, 8]), terminated=True)
    replay.add(episode([20, 21, 22], [0, 0, 16]), terminated=False)
    return replay


def test_multi_step_returns_stop_at_the_end_of_an_episode(replay):
    replayed = replay.replay(np.array([0, 2, 3, 5]), gamma=0.5, n_steps=2)
    texts = replayed.steps["text"][:, 0]
    assert texts[replayed.now].tolist() == [10, 12, 13, 21]
    assert replayed.returns.tolist() == [1 + 0.5 * 2, 4 + 0.5 * 8, 8, 0]
    assert replayed.discounts.tolist() == [0.25, 0, 0, 0.5]  # a truncated game still has a future
    assert texts[replayed.later].tolist() == [12, 13, 13, 22]


def test_history_stays_in_its_episode_and_the_last_steps_are_learned(replay):
    replayed = replay.replay(np.array([3, 4]), gamma=1.0, n_steps=1, history=3, learned=2)
    assert replayed.steps["text"][:, 0].tolist() == [11, 12, 13, 20, 21]
    assert replayed.steps["first"].tolist() == [True, False, False, True, False]
    assert replayed.now.tolist() == [1, 2, 3]


def test_overwritten_steps_are_never_drawn_or_replayed(replay):
    replay.add(episode([30, 31, 32], [0, 0, 0]), terminated=True)
    replayed = replay.replay(replay.draw(500, 0), gamma=1.0, n_steps=1, history=8)
    assert set(replayed.steps["text"][replayed.now, 0]) == {12, 13, 20, 21, 30, 31, 32}
    assert replay.replay(np.array([3]), 1.0, 1, history=8).steps["text"][:, 0].tolist() == [12, 13]


@pytest.mark.parametrize(("rewarded_by", "rewarded"), [("step", {1}), ("episode", {0, 1})])
def test_a_share_of_each_batch_is_rewarded(rewarded_by, rewarded):
    np.random.seed(0)
    replay = EpisodeReplay(2000, rewarded_by)
    replay.add(episode([1, 2], [0, 1]), terminated=True)
    replay.add(episode([3] * 1900, [0] * 1900), terminated=True)
    slots = replay.draw(64, 0.25)
    assert set(slots[slots < 2]) == rewarded
    assert 16 <= np.count_nonzero(slots < 2) <= 17


def test_exploration_keeps_to_the_masks_and_half_a_million_steps_fit_in_a_gigabyte():
    envs = tw_agents.make_vec_env(QAIT, 8, question="attribute", map="random")
    options = {"learning_starts": 1500, "exploration_final_eps": 0.5, "batch_size": 4, "buffer_size": 2000}
    replay = tw_agents.WordDQN("WordQPolicy", envs, recurrent=True, **options).learn(2600).replay
    steps = replay.replay(np.arange(2000), 1.0, 1).steps
    for slot, columns in enumerate(envs.action_space.columns):
        assert np.take_along_axis(steps["action_mask"][:, columns], steps["action"][:, slot, None], 1).all()
    assert replay.size_in_bytes() / 2000 * 500_000 < 0.5e9


def test_no_stored_transition_spans_two_games():
    envs = tw_agents.make_vec_env(COIN, 4, level=2, max_steps=5)
    replay = tw_agents.WordDQN("WordQPolicy", envs, learning_starts=999).learn(800).replay
    replayed = replay.replay(replay.draw(2000, 0), 1.0, n_steps=3)
    restart = envs.observation_space["text"].vocabulary.ids["restart"]
    assert (replayed.steps["text"][replayed.now, 0] == restart).any()
    assert (replayed.steps["text"][replayed.later[replayed.discounts > 0], 0] != restart).all()
