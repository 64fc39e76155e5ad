import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from playing import CHOICE, COIN, GAME, QAIT, WORDS, assert_same

from tw_envs.coin.table import TableBatch

CASES = [
    (COIN, {"level": 2, "mode": "hard", "max_steps": 9, "games": 7, "bonus": 0.25}),
    (COIN, {"level": 2, "max_steps": 9}),
    (QAIT, {"question": "attribute", "map": "random", "max_steps": 9}),
    (CHOICE, {"candidates": "sampled", "max_steps": 9}),
    (WORDS, {"max_steps": 9}),
    (GAME, {"max_steps": 9}),
]


@pytest.mark.parametrize(("env_id", "arguments"), CASES)
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_ours_gives_what_sync_and_async_give(env_id, arguments, mode, needed):
    arguments = arguments | needed
    ours = gym.make_vec(env_id, 3, autoreset_mode=mode, **arguments)
    stock = [gym.make_vec(env_id, 3, kind, {"autoreset_mode": mode}, **arguments) for kind in ("sync", "async")]
    assert isinstance(ours.batch, TableBatch) == ("games" in arguments)
    assert ours.metadata["autoreset_mode"] is mode
    ours.action_space.seed(0)
    endings = np.zeros(2)
    for step in range(120):
        if step % 60 == 0:
            options = {"game": 1} if step else None
            result, *expected = (envs.reset(seed=5, options=options) for envs in (ours, *stock))
        else:
            actions = ours.action_space.sample()
            result, *expected = (envs.step(actions) for envs in (ours, *stock))
            endings += np.sum(result[2:4], 1)
        assert_same([result, result], expected)
        assert_same(ours.call("sections"), stock[0].call("sections"))
    assert endings[0] > 0 or env_id not in (COIN, QAIT)
    assert endings[1] > 0 or env_id == QAIT
    for envs in (ours, *stock):
        envs.close()


@pytest.mark.parametrize(("env_id", "arguments"), CASES)
def test_bad_actions_are_named(env_id, arguments, needed):
    envs = gym.make_vec(env_id, 2, **arguments, **needed)
    with pytest.raises(gym.error.ResetNeeded):
        envs.step(envs.action_space.sample())
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="a row for each env"):
        envs.step(envs.action_space.sample()[0])
    with pytest.raises(ValueError, match=r"-1.*outside the action space"):
        envs.step(envs.action_space.sample() * 0 - 1)
