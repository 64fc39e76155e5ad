"""Plays the same actions on both engines, and reports where they part."""

from contextlib import closing
from typing import Any

import numpy as np

from ..core.random_play import random_action
from ..core.world_env import WorldEnv
from ..registry import world_maker


def first_disagreement(env_id: str, game: int, oracle_share: float, seed: int = 0, **arguments: Any) -> str | None:
    """Play one game, following the oracle on that share of the steps and acting at random on the rest."""
    generator = np.random.default_rng([seed, game])
    with (
        closing(world_maker(env_id, backend="native", **arguments)()) as native,
        closing(world_maker(env_id, backend="textworld", **arguments)()) as real,
    ):
        ours: Any = native.reset(seed=seed, options={"game": game})[1:]
        theirs: Any = real.reset(seed=seed, options={"game": game})[1:]
        while _view(native) == _view(real) and ours == theirs:
            if not native.playing:
                return None
            by_oracle = generator.random() < oracle_share
            action = native.oracle_action() if by_oracle else random_action(native, generator)
            ours, theirs = native.step(action)[1:], real.step(action)[1:]
        return f"{env_id} {arguments}, game {game}, {native.sections()[1]!r} at step {native.steps}:\n" + "\n".join(
            f"  native:    {one!r}\n  textworld: {other!r}"
            for one, other in zip((*_view(native), ours), (*_view(real), theirs), strict=True)
            if one != other
        )


def _view(env: WorldEnv) -> tuple[Any, ...]:
    inventory = env.vocabulary.unpack(env.engine.inventory())
    return *env.sections(), env.mask, env.words_on_offer(), inventory, env.engine.state
