"""Plays the same actions on both engines, and reports where they part."""

from contextlib import closing

import numpy as np

from ..common.checks import UsageError
from ..core.base_env import TextGameEnv
from ..core.random_play import random_action
from ..registry import env_maker, game_info


def first_disagreement(env_id: str, game: int, oracle_share: float, seed: int = 0, **arguments: object) -> str | None:
    """Play one game, following the oracle on that share of the steps and acting at random on the rest."""
    if not game_info(env_id, **arguments).second_engine:
        raise UsageError(f"{env_id} has one engine only: this needs a game with an argument `backend`.")
    generator = np.random.default_rng([seed, game])
    with (
        closing(env_maker(env_id, backend="native", **arguments)()) as native,
        closing(env_maker(env_id, backend="textworld", **arguments)()) as real,
    ):
        ours: tuple[object, ...] = native.reset(seed=seed, options={"game": game})[1:]
        theirs: tuple[object, ...] = real.reset(seed=seed, options={"game": game})[1:]
        while _view(native) == _view(real) and ours == theirs:
            if not native.playing:
                return None
            by_oracle = generator.random() < oracle_share and native.has_oracle
            action = native.oracle_action() if by_oracle else random_action(native, generator)
            ours, theirs = native.step(action)[1:], real.step(action)[1:]
        return f"{env_id} {arguments}, game {game}, {native.sections()[1]!r} at step {native.steps}:\n" + "\n".join(
            f"  native:    {one!r}\n  textworld: {other!r}"
            for one, other in zip((*_view(native), ours), (*_view(real), theirs), strict=True)
            if one != other
        )


def _view(env: TextGameEnv) -> tuple[object, ...]:
    return *env.sections(), env.mask, env.words_on_offer(), *env.engine_state()
