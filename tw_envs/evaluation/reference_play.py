"""The two scores that frame an agent's: random play, and the best that can be done without cheating."""

from collections.abc import Callable
from contextlib import closing

import numpy as np

from ..core.base_env import ActionLike, TextGameEnv
from ..core.random_play import random_action
from ..registry import Wrappers
from ..wrappers.actions import outer_action
from .tour import Pool


def references(
    id: str, *, split: str = "test", wrappers: Wrappers | None = (), **arguments: object
) -> dict[str, float]:
    """The shares of a split's games that two players win, to read an agent's score against.

    :param id: Any registered id with our spaces, also as `module:Id`.
    :param split: `train`, `valid` or `test`.
    :param wrappers: As `evaluate` takes them. One that changes the actions needs a method `reverse_action`.
    :param arguments: The game's arguments. `games` sets how many are played, up to a million.
    :return: `random`, for random play within the masks; and, if the game has an oracle, `ceiling`, for the best
        player who knows only what a player can.
    """
    pool, generator = Pool(id, split, wrappers, arguments), np.random.default_rng(0)
    with closing(pool.example) as env:
        game = env.unwrapped
        if not isinstance(game, TextGameEnv):
            game.action_space.seed(0)
            return {
                "random": _share_won(pool, lambda: game.action_space.sample(game.get_wrapper_attr("action_masks")()))
            }
        scores = {"random": _share_won(pool, lambda: random_action(game, generator, may_wait=True))}
        return scores | ({"ceiling": _share_won(pool, game.ceiling_action)} if game.has_oracle else {})


def _share_won(pool: Pool, choose: Callable[[], ActionLike]) -> float:
    env, won = pool.example, 0
    for game in pool.games:
        env.reset(seed=game, options=pool.options(game))
        terminated = truncated = False
        while not (terminated or truncated):
            _, _, terminated, truncated, info = env.step(outer_action(env, choose()))
        won += bool(info.get("is_success"))
    return won / len(pool.games)
