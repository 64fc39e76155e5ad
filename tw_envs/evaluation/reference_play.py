"""The two scores that frame an agent's: random play, and the best that can be done without cheating."""

from collections.abc import Callable
from contextlib import closing

import numpy as np

from ..common.checks import one_of
from ..core.base_env import ActionLike, TextGameEnv
from ..core.random_play import random_actions
from ..registry import Wrappers, game_info
from ..wrappers.actions import outer_action
from .tour import Pool


def references(
    id: str, *, split: str = "test", measure: str = "success", wrappers: Wrappers | None = (), **arguments: object
) -> dict[str, float]:
    """The scores of two players on a split's games, to read an agent's score against.

    :param id: Any registered id with our spaces, also as `module:Id`.
    :param split: `train`, `valid` or `test`.
    :param measure: `success`, the share of games won; or `normalised_score`, the mean of `score / max_score`.
    :param wrappers: As `evaluate` takes them. One that changes the actions needs a method `reverse_action`.
    :param arguments: The game's arguments. `games` sets how many are played, up to a million.
    :return: `random`, for random play within the masks; and, if the game has an oracle, `ceiling`, for the best
        player who knows only what a player can. Where the game is known to leak its answers, `leak_meter` has what
        a player wins by the leak alone.
    """
    one_of("measure", measure, ["success", *["normalised_score"] * game_info(id, **arguments).score])
    pool, generator = Pool(id, split, wrappers, arguments), np.random.default_rng(0)
    with closing(pool.example) as env:
        game = env.unwrapped
        if not isinstance(game, TextGameEnv):
            game.action_space.seed(0)
            masks = game.get_wrapper_attr("action_masks")
            return {"random": _mean_score(pool, measure, lambda: game.action_space.sample(masks()))}
        masks = env.get_wrapper_attr("action_masks") if env.action_space == game.action_space else game.action_masks
        scores = {"random": _mean_score(pool, measure, lambda: random_actions(game, masks(), generator, may_wait=True))}
        if game.has_oracle:
            scores["ceiling"] = _mean_score(pool, measure, game.ceiling_action)
        return scores if game.leak_floor is None else scores | {"leak_meter": game.leak_floor}


def _mean_score(pool: Pool, measure: str, choose: Callable[[], ActionLike]) -> float:
    env, total = pool.example, 0.0
    for game in pool.games:
        env.reset(seed=game, options=pool.options(game))
        terminated = truncated = False
        while not (terminated or truncated):
            _, _, terminated, truncated, info = env.step(outer_action(env, choose()))
        total += bool(info.get("is_success")) if measure == "success" else info["score"] / (info["max_score"] or 1)
    return total / len(pool.games)
