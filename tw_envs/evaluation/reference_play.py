"""The two scores that frame an agent's: random play, and the best that can be done without cheating."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.base_env import Action, TextGameEnv
from ..core.random_play import random_action
from ..core.world_env import WorldEnv
from ..registry import env_maker


def references(id: str, *, split: str = "test", **arguments: Any) -> dict[str, float]:
    """The share of the split's games won by `random` play within the masks, and by the game's `ceiling` player."""
    env, generator = env_maker(id, split=split, **arguments)(), np.random.default_rng(0)
    scores = {"random": _share_won(env, lambda: random_action(env, generator, may_wait=True))}
    return scores | ({"ceiling": _share_won(env, env.ceiling_action)} if isinstance(env, WorldEnv) else {})


def _share_won(env: TextGameEnv, choose: Callable[[], Action]) -> float:
    won = 0
    for game in env.every_game():
        env.reset(seed=game, options={"game": game})
        while env.playing:
            env.step(choose())
        won += env.last_info()["is_success"]
    return won / env.games
