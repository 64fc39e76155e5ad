"""The transcripts that `evaluate` writes for any agent."""

import json

import numpy as np
import pytest
from playing import BUILT_IN, COIN, make

import tw_envs


class Gambler:
    def __init__(self, space):
        self.action_space = space

    def predict(self, observations, state, episode_start, deterministic):
        return np.array([self.action_space.sample(mask=mask) for mask in observations["action_mask"]]), None


@pytest.mark.parametrize("env_id", BUILT_IN)
def test_a_transcript_is_the_episode_that_was_scored(env_id, tmp_path):
    env, file = make(env_id, split="test", max_steps=6), tmp_path / "new/games.jsonl"
    agent, game, arguments = Gambler(env.action_space), env.unwrapped, {"games": 3, "n_envs": 2, "max_steps": 6}
    rows = tw_envs.evaluate(agent, env_id, transcripts=file, **arguments)
    assert rows == tw_envs.evaluate(agent, env_id, **arguments)
    for row, line in zip(rows, file.read_text().splitlines(), strict=True):
        stored = json.loads(line)
        goal, opening, *turns = (message["content"] for message in stored["messages"])
        assert row.items() <= stored.items()
        assert len(turns) == 2 * row["steps"]
        env.reset(options={"game": row["game"]})
        assert (goal, opening) == (game.sections()[0], "\n".join(filter(None, game.sections()[2:])))
        if env_id == COIN:
            for command, reply in zip(turns[::2], turns[1::2], strict=True):
                env.step(game.action_from(command))
                assert reply == "\n".join(filter(None, game.sections()[2:]))


def test_no_file_is_overwritten(tmp_path):
    agent, file = Gambler(make(COIN).action_space), tmp_path / "games.jsonl"
    tw_envs.evaluate(agent, COIN, games=1, transcripts=file)
    before = file.read_bytes()
    with pytest.raises(tw_envs.UsageError, match="is there already"):
        tw_envs.evaluate(agent, COIN, games=2, transcripts=file)
    with pytest.raises(tw_envs.UsageError, match="games of a model"):
        tw_envs.evaluate_player(lambda histories: ["n"] * len(histories), COIN, games=1, transcripts=file)
    assert file.read_bytes() == before
