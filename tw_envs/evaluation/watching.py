"""Shows the very episode that `evaluate` scores."""

from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from ..common.checks import one_of, whole_number
from ..core.base_env import Info, game_in
from ..core.pool_sizes import MOST_GAMES
from ..registry import Wrappers
from .scoring import arguments_for, plays_greedily
from .tour import Agent, Pool, Tour, seed_of_game


class Episode(NamedTuple):
    """What `watch` returns.

    :param frames: What the game renders at its start and after each step.
    :param row: The game's row, as `evaluate` gives it.
    """

    frames: list[Any]
    row: Info


def watch(
    agent: Agent,
    id: str,
    game: int = 0,
    *,
    render_mode: str = "ansi",
    split: str = "test",
    n_envs: int = 16,
    seed: int = 0,
    deterministic: bool | None = None,
    wrappers: Wrappers | None = (),
    **arguments: object,
) -> Episode:
    """Renders the episode that `evaluate` scores for one game, given the same arguments.

    An agent that samples shares its draws among the games in play, so the games before this one are played too.

    :param agent: Anything with SB3's `predict`.
    :param id: Any registered id of a `TextGameEnv`. It needs no argument `render_mode`.
    :param game: The game's number in the pool.
    :param render_mode: `ansi` for texts, or `rgb_array` for pictures.
    :param split: `train`, `valid` or `test`.
    :param n_envs: As `evaluate` takes it.
    :param seed: As `evaluate` takes it.
    :param deterministic: As `evaluate` takes it.
    :param wrappers: As `evaluate` takes them.
    :param arguments: The game's arguments.
    """
    one_of("render_mode", render_mode, ["ansi", "rgb_array"])
    greedy = plays_greedily(agent, deterministic)
    pool = Pool(id, split, wrappers, arguments_for(agent, id, arguments))
    size = game_in(pool.example).games
    game = whole_number("game", game, 0, size - 1)
    if greedy or ("games" not in arguments and size > MOST_GAMES) or game not in pool.games:
        pool.games = [game]
    actions, row = _play_until(agent, pool, game, n_envs, seed, greedy)
    with closing(pool.make_env()) as env:
        env.unwrapped.render_mode = one_of("render_mode", render_mode, env.metadata["render_modes"])
        env.reset(seed=seed_of_game(seed, game), options=pool.options(game))
        frames = [env.render()]
        for action in actions:
            env.step(action)
            frames.append(env.render())
    return Episode(frames, {"game": game, **row, "deterministic": greedy})


def _play_until(agent: Agent, pool: Pool, game: int, n_envs: int, seed: int, greedy: bool) -> tuple[list[Any], Info]:
    played = []
    with Tour(agent, pool, n_envs, seed) as tour:
        while tour.start_games():
            actions = tour.ask(greedy)
            played += list(actions[(np.array(tour.games) == game) & ~tour.idle])
            for row in tour.step(actions):
                if row["game"] == game:
                    return played, row
    raise AssertionError("The tour plays every game of its pool.")
